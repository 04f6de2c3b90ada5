"""Reading the configuration file."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

import yaml
from pydantic import TypeAdapter, ValidationError

from nird.config.mistakes import describe_error, instrument_mistakes
from nird.config.schema import Config, absolute
from nird.errors import ConfigError

MERGE_TAG = "tag:yaml.org,2002:merge"
OPTIONAL_LISTS = ("outputs", "plugin_dirs")


class TextLoader(yaml.SafeLoader):
    """Leaves every value as text for the schema to convert, so 0123 and no stay as written."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        """Refuse a key that is given twice, where PyYAML would keep the last."""
        node = super().compose_mapping_node(anchor)
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.tag != MERGE_TAG:
                if key.value in seen:
                    raise yaml.MarkedYAMLError(problem=f'"{key.value}" is given twice', problem_mark=key.start_mark)
                seen.add(key.value)
        return node


def load_config(path: Path) -> Config:
    """The configuration, with absolute paths. No file that it names is opened.

    One `ConfigError` gives all the mistakes.
    """
    content = _parse(path)
    # A heading whose entries are all commented out is as good as absent.
    content = {key: value for key, value in content.items() if value or key not in OPTIONAL_LISTS}
    problems = list(instrument_mistakes(content.get("instruments")))
    try:
        config = TypeAdapter(Config).validate_python(content, context=folder_of(path))
    except ValidationError as error:
        raise refusal(path, [*map(describe_error, error.errors()), *problems]) from None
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
    """The folder at which a configuration file's relative paths start."""
    return absolute(path, Path.cwd()).parent


def refusal(path: Path, problems: Sequence[str]) -> ConfigError:
    """The error for a configuration file, with a line for each distinct problem."""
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
