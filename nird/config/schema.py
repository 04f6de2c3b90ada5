"""What the configuration may say. Every key is described in docs/configuration.md."""

import os
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Discriminator, Field, Tag, ValidationInfo

from nird.data.source import MAX_FILE_BYTES, ReadSettings
from nird.errors import UsageError, unknown

IDENTITY = "identity"  # the product of spectra that only the identity model answers for
MOST_MB = min(MAX_FILE_BYTES, 10**9) // 2**20  # SQLite holds no larger value
MOST_DECIMALS = 10
TRANSFER_FORMS = "give a transfer file, a recipe, or none for the master itself"

# pydantic puts the form of a transfer setting into an error's location, so these must not look like keys.
NONE_TAG = "<none>"
FILE_TAG = "<file>"
RECIPE_TAG = "<recipe>"


def absolute(path: Path, folder: Path) -> Path:
    """The `path` as seen from the `folder`, with ~ expanded."""
    # Links stay unresolved: one may be repointed while the daemon runs, or lead to a share that hangs.
    return Path(os.path.normpath(folder / os.path.expanduser(path)))  # noqa: PTH111


def _from_folder(value: object, info: ValidationInfo) -> Path:
    if not isinstance(value, str) or not value.strip() or "\0" in value:
        raise ValueError("should be a path")
    return absolute(Path(value), Path(str(info.context)))


def _transfer_form(value: object) -> str | None:
    if isinstance(value, str):
        return NONE_TAG if value.lower() == "none" else FILE_TAG
    return RECIPE_TAG if isinstance(value, dict) else None


def _printable(text: str) -> str:
    if not text.strip() or not text.isprintable():
        raise ValueError("should be printable text")
    return text


Location = Annotated[Path, BeforeValidator(_from_folder)]
Name = Annotated[str, AfterValidator(_printable)]
Positive = Annotated[float, Field(gt=0)]


class Section:
    """A part of the configuration. It refuses unknown keys, and numbers that are not finite."""

    __pydantic_config__ = ConfigDict(extra="forbid", allow_inf_nan=False)


@dataclass(frozen=True, kw_only=True)
class Recipe(Section):
    """The standards from which the daemon fits a transfer itself."""

    master: Location
    slave: Location
    method: Name | None = None
    options: dict[str, Any] = field(default_factory=dict)
    reference: Location | None = None


TransferSetting = Annotated[
    Annotated[Literal["none"], BeforeValidator(str.lower), Tag(NONE_TAG)]
    | Annotated[Location, Tag(FILE_TAG)]
    | Annotated[Recipe, Tag(RECIPE_TAG)],
    Discriminator(_transfer_form, custom_error_type="transfer", custom_error_message=TRANSFER_FORMS),
]


@dataclass(frozen=True, kw_only=True)
class Property(Section):
    """The specification, rounding and tolerances of one predicted property."""

    lower: float | None = None
    upper: float | None = None
    decimals: Annotated[int, Field(ge=0, le=MOST_DECIMALS)] | None = None
    check_tolerance: Positive | None = None
    replicate_tolerance: Positive | None = None

    def __post_init__(self) -> None:
        if self.lower is not None and self.upper is not None and self.lower > self.upper:
            raise ValueError("lower is above upper")


@dataclass(frozen=True, kw_only=True)
class Checks(Section):
    """Which scans are of check samples, and how often one is due."""

    pattern: Name
    every_hours: Positive | None = None


@dataclass(frozen=True, kw_only=True)
class Replicates(Section):
    """How many scans of a sample are averaged, and how close in time they must be."""

    count: Annotated[int, Field(ge=2, le=100)]
    within_minutes: Annotated[float, Field(gt=0, le=720)] = 15


@dataclass(frozen=True, kw_only=True)
class Product(Section):
    """Which of an instrument's spectra go to one model, and through which transfer."""

    model: Location
    transfer: TransferSetting
    name: str = ""
    pattern: Name | None = None
    subfolder: Name | None = None
    metadata: dict[str, str] = field(default_factory=dict)
    material: Name | None = None
    properties: dict[str, Property] = field(default_factory=dict)
    replicates: Replicates | None = None


@dataclass(frozen=True, kw_only=True)
class Identity(Section):
    """The class model that says which material a spectrum is of."""

    model: Location
    transfer: TransferSetting


@dataclass(frozen=True, kw_only=True)
class Instrument(ReadSettings, Section):
    """A watched folder: how its files are read, and what is predicted from them."""

    watch: Location
    model: Location | None = None
    transfer: TransferSetting | None = None
    products: Annotated[list[Product], Field(min_length=1)] | None = None
    properties: dict[str, Property] = field(default_factory=dict)
    replicates: Replicates | None = None
    checks: Checks | None = None
    identity: Identity | None = None
    material: Name | None = None
    serial: Name | None = None
    ignore: list[Name] = field(default_factory=list)
    settle_seconds: Annotated[float, Field(ge=0, le=86400)] = 5
    timeout_seconds: Annotated[float, Field(gt=0, le=86400)] = 30
    silent_after_minutes: Positive | None = None
    max_file_mb: Annotated[float, Field(gt=0, le=MOST_MB)] = min(256, MOST_MB)

    def __post_init__(self) -> None:
        try:
            super().__post_init__()
        except UsageError as error:
            raise ValueError(str(error)) from None

    @property
    def settings(self) -> ReadSettings:
        """Only the keys that say how to read a file."""
        return ReadSettings(**{key.name: getattr(self, key.name) for key in fields(ReadSettings)})

    def products_by_key(self) -> dict[str, Product]:
        """Each product by its key path. Without a list there is one, which takes every file.

        The identity model comes last, as the product of spectra that no other takes.
        """
        products = {
            f".products.{index}": replace(product, name=product.name or product.model.stem)
            for index, product in enumerate(self.products or ())
        }
        if self.model and self.transfer:
            only_product = Product(
                model=self.model,
                transfer=self.transfer,
                pattern="*" if self.material else None,
                material=self.material,
                properties=self.properties,
                replicates=self.replicates,
            )
            products = {"": only_product}
        if self.identity:
            products[".identity"] = Product(model=self.identity.model, transfer=self.identity.transfer, name=IDENTITY)
        return products


@dataclass(frozen=True, kw_only=True)
class Config(Section):
    """The whole file."""

    state_dir: Location
    instruments: Annotated[dict[Name, Instrument], Field(min_length=1)]
    plugin_dirs: list[Location] = field(default_factory=list)
    outputs: list[dict[str, Any]] = field(default_factory=list)

    def require_instrument(self, name: str) -> None:
        """Raise `UsageError` unless an instrument has this name."""
        if name not in self.instruments:
            raise UsageError(unknown("instrument", name, self.instruments))
