"""Reading the configuration file, and wording all that is wrong with it at once."""

from collections.abc import Iterator, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any, ClassVar

import yaml
from pydantic import TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from nird.config.schema import (
    TRANSFER_FORMS,
    Checks,
    Config,
    Identity,
    Instrument,
    Product,
    Property,
    Recipe,
    Replicates,
    absolute,
)
from nird.errors import ConfigError, unknown

MERGE = "tag:yaml.org,2002:merge"
SECTIONS: dict[object, type[Any]] = {
    "instruments": Instrument,
    "products": Product,
    "<recipe>": Recipe,
    "properties": Property,
    "checks": Checks,
    "identity": Identity,
    "replicates": Replicates,
}
FORM_TAGS = ("<none>", "<file>", "<recipe>", "[key]")


class TextLoader(yaml.SafeLoader):
    """Leaves every value as text for the schema to convert, so 0123 and no stay as written."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.tag != MERGE:
                if key.value in seen:
                    raise yaml.MarkedYAMLError(None, None, f'"{key.value}" is given twice', key.start_mark)
                seen.add(key.value)
        return node


def load_config(path: Path) -> Config:
    """The configuration, with absolute paths. No file that it names is opened."""
    content = _parse(path)
    # A heading whose entries are all commented out is as good as absent.
    content = {key: value for key, value in content.items() if value or key not in ("outputs", "plugin_dirs")}
    problems = list(_missing_choices(content.get("instruments")))
    try:
        config = TypeAdapter(Config).validate_python(content, context=folder_of(path))
    except ValidationError as error:
        raise refusal(path, [*map(_worded, error.errors()), *problems]) from None
    if problems:
        raise refusal(path, problems)
    return config


def load_state_dir(path: Path) -> Path:
    """Where the daemon is to be found, even if the rest of the configuration is wrong."""
    given = _parse(path).get("state_dir")
    if isinstance(given, str) and given.isprintable() and given.strip():
        return absolute(Path(given), folder_of(path))
    return load_config(path).state_dir


def folder_of(path: Path) -> Path:
    return absolute(path, Path.cwd()).parent


def refusal(path: Path, problems: Sequence[str]) -> ConfigError:
    return ConfigError("\n".join(f"{path}: {problem}" for problem in dict.fromkeys(problems)))


def _parse(path: Path) -> dict[Any, Any]:
    try:
        content = yaml.load(path.read_bytes(), TextLoader)
    except OSError as error:
        raise refusal(path, [str(error.strerror)]) from None
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        raise refusal(path, [f"{line}{error.problem}"]) from None
    except (yaml.YAMLError, ValueError, RecursionError):
        raise refusal(path, ["it is not YAML text in UTF-8"]) from None
    if not isinstance(content, dict):
        raise refusal(path, ["it should hold the keys state_dir and instruments"])
    return content


def _missing_choices(instruments: object) -> Iterator[str]:
    """Checked on the raw content, so that these are reported along with the schema's errors."""
    for name, given in instruments.items() if isinstance(instruments, dict) else ():
        if not isinstance(given, dict):
            continue
        key, products = f"instruments.{name}", given.get("products")
        if products is None:
            if given.get("model") is None:
                yield f"{key}.model: is required, unless there is a products list"
            if given.get("transfer") is None:
                yield f"{key}.transfer: is required; {TRANSFER_FORMS}"
        elif "model" in given or "transfer" in given:
            yield f"{key}: with a products list, model and transfer belong to each product"
        elif given.keys() & {"properties", "replicates", "material"}:
            yield f"{key}: with a products list, properties, replicates and material belong to each product"
        for index, product in enumerate(products if isinstance(products, list) else ()):
            if isinstance(product, dict) and not any(
                map(product.get, ("pattern", "subfolder", "metadata", "material"))
            ):
                yield f'{key}.products.{index}: needs a pattern ("*" for all), subfolder, metadata or material'
        entries = [each for each in products if isinstance(each, dict)] if isinstance(products, list) else [given]
        if bool(given.get("identity")) != any(each.get("material") for each in entries):
            yield f"{key}: identity names a class model, and material the class that a product must be; give both"


def _worded(error: ErrorDetails) -> str:
    location, kind = error["loc"], error["type"]
    keys = [str(part) for part in location if part not in FORM_TAGS]
    if kind == "unexpected_keyword_argument":
        section = next((SECTIONS[part] for part in reversed(location[:-1]) if part in SECTIONS), Config)
        problem = unknown("key", keys.pop(), (each.name for each in fields(section)))
    elif kind == "missing":
        problem = "is required" + (f"; {TRANSFER_FORMS}" if keys[-1] == "transfer" else "")
    elif kind in ("dataclass_type", "dict_type"):
        problem = "should hold keys with values"
    elif kind == "too_short" or error["input"] is None:
        problem = "is empty" + (f"; {TRANSFER_FORMS}" if kind == "transfer" else "")
    else:
        problem = error["msg"].removeprefix("Value error, ").removeprefix("Input ")
        problem += f'; got "{error["input"]}"' if isinstance(error["input"], str) else ""
    return f"{'.'.join(keys)}: {problem}" if keys else problem
