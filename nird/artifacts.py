"""Model and transfer files: a zip of NumPy arrays and a JSON manifest, with no pickle."""

import io
import json
import os
import zipfile
from contextlib import nullcontext
from datetime import datetime
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from nird import __version__
from nird.errors import DataError, NirdError, about
from nird.model import Model
from nird.options import restore
from nird.plugin import TransferMethod
from nird.records import Artifact, Probes, digest, flatten, rebuild
from nird.registry import Registry
from nird.signatures import type_checked
from nird.spectra import Matrix, read_only
from nird.transfer import Transfer

A = TypeVar("A", bound=Artifact)
PathOrBytes = str | os.PathLike[str] | bytes

FORMAT_VERSION = 1
MAX_BYTES = 4 * 2**30
MANIFEST = "manifest.json"


@type_checked
def save(artifact: Model | Transfer, path: str | os.PathLike[str]) -> None:
    """Write a model or a transfer. A reader sees the old file or the new one, never a part."""
    with about(path):
        write_atomically(Path(path), dumps(artifact))


@type_checked
def load_model(file: PathOrBytes) -> Model:
    with _naming(file):
        model = load(file, Model)
        _replay(model, model.probes, model.predict(model.probes.spectra))
        return model


@type_checked
def load_transfer(file: PathOrBytes, model: Model, registry: Registry | None = None) -> Transfer:
    """Read a transfer that was fitted for `model`, and find its plugin."""
    with _naming(file):
        transfer = load(file, Transfer)
        transfer.require_model(model)
        try:
            method = (registry or Registry()).get(TransferMethod, transfer.method)
            vars(transfer)["plugin"] = restore(method, transfer.options)
        except NirdError as error:
            raise DataError(f"its plugin is missing or has changed: {error}") from error
        _replay(model, transfer.probes, transfer.apply(model, transfer.probes.spectra).predictions)
        return transfer


def dumps(artifact: Artifact) -> bytes:
    arrays: dict[str, NDArray[Any]] = {}
    manifest = {
        "format_version": FORMAT_VERSION,
        "nird_version": __version__,
        "created_at": artifact.created_at.isoformat(),
        "fingerprint": artifact.fingerprint,
        "content": flatten(artifact, arrays),
    }
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(MANIFEST, json.dumps(manifest, indent=1))
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)
    return buffer.getvalue()


def load(file: PathOrBytes, expected: type[A]) -> A:
    """Read a file whole and check its fingerprint, without replaying its probes."""
    kind = "model or transfer" if expected is Artifact else expected.__name__.lower()
    try:
        with zipfile.ZipFile(io.BytesIO(file) if isinstance(file, bytes) else file) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise DataError(f"it unpacks to more than the limit of {MAX_BYTES // 2**30} GiB")
            manifest = json.loads(archive.read(MANIFEST))
            if manifest["format_version"] > FORMAT_VERSION:
                raise DataError(f"it was written by nird {manifest['nird_version']}, in a newer format; upgrade nird")
            arrays = {
                name.removesuffix(".npy"): read_only(np.load(archive.open(name), allow_pickle=False))
                for name in archive.namelist()
                if name != MANIFEST
            }
        if digest(manifest["content"], arrays) != manifest["fingerprint"]:
            raise DataError("it was changed or damaged: its content does not match its fingerprint")
        artifact = rebuild(manifest["content"], arrays)
        created_at = datetime.fromisoformat(manifest["created_at"])
    except (OSError, NirdError):
        raise
    except Exception as error:
        raise DataError(f"it is not a nird {kind} file, or it is cut short or damaged") from error
    if not isinstance(artifact, expected):
        raise DataError(f"it is a {type(artifact).__name__.lower()}, not a {kind}")
    vars(artifact).update(created_at=created_at, fingerprint=manifest["fingerprint"])
    return artifact


def write_atomically(path: Path, data: bytes) -> None:
    if path.is_dir():
        raise DataError("it is a folder; give the name of a file")
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        with temporary.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


def _naming(file: PathOrBytes) -> Any:
    return nullcontext() if isinstance(file, bytes) else about(file)


def _replay(model: Model, probes: Probes, predictions: Matrix) -> None:
    tolerance = [1e-4 * each.error + 1e-9 * abs(each.intercept) for each in model.properties]
    if not (np.abs(predictions - probes.predictions) <= tolerance).all():
        raise DataError("it no longer predicts what it did when it was made: a plugin or a library has changed")
