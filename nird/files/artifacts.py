"""Model and transfer files: a zip of NumPy arrays and a JSON manifest, with no pickle. See docs/file-format.md."""

import io
import json
import os
import zipfile
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from nird import __version__
from nird.data.signatures import type_checked
from nird.errors import DataError, NirdError, about
from nird.files.atomic import write_atomically
from nird.files.self_test import self_test_model, self_test_transfer
from nird.files.upgrades import upgrade_format_1
from nird.model import file_format
from nird.model.artifact import Artifact
from nird.model.format_types import Arrays, Document, digest
from nird.model.model import Model
from nird.model.transfer import Transfer
from nird.plugin_api.contracts import TransferMethod
from nird.plugin_api.options import restore
from nird.plugin_api.registry import Registry

A = TypeVar("A", bound=Artifact)
PathOrBytes = str | os.PathLike[str] | bytes

MAX_BYTES = 4 * 2**30
MANIFEST = "manifest.json"
_KINDS = {Model.kind: (Model, file_format.MODEL), Transfer.kind: (Transfer, file_format.TRANSFER)}


@type_checked
def save(artifact: Model | Transfer, path: str | os.PathLike[str]) -> None:
    """Write a model or a transfer. A reader sees the old file or the new one, never a part.

    Parameters
    ----------
    artifact
        The model or the transfer.
    path
        The file, by convention ending in `.nird`. Its folder is made if need be.
    """
    with about(path):
        write_atomically(Path(path), dumps(artifact))


@type_checked
def load_model(file: PathOrBytes) -> Model:
    """Read a model that any version of nird wrote.

    Parameters
    ----------
    file
        Its path, or its content.

    Raises
    ------
    DataError
        If the file is damaged, is no model, or no longer predicts what it did when it was made.
    """
    with _naming(file):
        model = load(file, Model)
        self_test_model(model)
        return model


@type_checked
def load_transfer(file: PathOrBytes, model: Model, registry: Registry | None = None) -> Transfer:
    """Read a transfer that any version of nird wrote, and find its plugin.

    Parameters
    ----------
    file
        Its path, or its content.
    model
        The model that it was fitted for.
    registry
        The plugins, where its method lies in a folder of your own.

    Raises
    ------
    DataError
        If the file is damaged or belongs to another model, or its plugin is missing or now predicts otherwise.
    """
    with _naming(file):
        transfer = load(file, Transfer)
        transfer.require_model(model)
        try:
            method = (registry or Registry()).get(TransferMethod, transfer.method)
            plugin = restore(method, transfer.options)
        except NirdError as error:
            raise DataError(f"its plugin is missing or has changed: {error}") from error
        transfer = replace(transfer, plugin=plugin, stored_fingerprint=transfer.fingerprint)
        self_test_transfer(transfer, model)
        return transfer


def dumps(artifact: Artifact) -> bytes:
    """The content of the file, in the current format."""
    content, arrays = artifact.document()
    manifest = {
        "format_version": file_format.VERSION,
        "kind": artifact.kind,
        "nird_version": __version__,
        "created_at": artifact.created_at.isoformat(),
        "fingerprint": artifact.fingerprint,
        "notes": list(artifact.notes),
        "content": content,
    }
    manifest["checksum"] = digest(Document(manifest, arrays))
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(MANIFEST, json.dumps(manifest, indent=1))
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)
    return buffer.getvalue()


def load(file: PathOrBytes, expected: type[A]) -> A:
    """Read a file whole and check that it is intact, without its self-test."""
    wanted = "model or transfer" if expected is Artifact else expected.kind
    try:
        manifest, arrays = _unpack(file)
        _require_intact(manifest, arrays)
        if manifest["format_version"] == 1:
            manifest = upgrade_format_1(manifest, arrays)
        make, record = _KINDS[manifest["kind"]]
        artifact = make(
            **record.decode(manifest["content"], arrays),
            created_at=datetime.fromisoformat(manifest["created_at"]),
            notes=tuple(manifest["notes"]),
            stored_fingerprint=manifest["fingerprint"],
        )
    except (OSError, NirdError):
        raise
    except Exception as error:
        raise DataError(f"it is not a nird {wanted} file, or it is cut short or damaged") from error
    if not isinstance(artifact, expected):
        raise DataError(f"it is a {artifact.kind}, not a {wanted}")
    return artifact


def _unpack(file: PathOrBytes) -> tuple[dict[str, Any], Arrays]:
    with zipfile.ZipFile(io.BytesIO(file) if isinstance(file, bytes) else file) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
            raise DataError(f"it unpacks to more than the limit of {MAX_BYTES // 2**30} GiB")
        manifest = json.loads(archive.read(MANIFEST))
        if manifest["format_version"] > file_format.VERSION:
            raise DataError(f"it was written by nird {manifest['nird_version']}, in a newer format; upgrade nird")
        names = [name for name in archive.namelist() if name != MANIFEST]
        arrays = {name.removesuffix(".npy"): np.load(archive.open(name), allow_pickle=False) for name in names}
    return manifest, arrays


def _require_intact(manifest: dict[str, Any], arrays: Arrays) -> None:
    if manifest["format_version"] == 1:
        intact = digest(Document(manifest["content"], arrays)) == manifest["fingerprint"]
    else:
        checked = {key: value for key, value in manifest.items() if key != "checksum"}
        intact = digest(Document(checked, arrays)) == manifest["checksum"]
    if not intact:
        raise DataError("it was changed or damaged: its content does not match its fingerprint")


def _naming(file: PathOrBytes) -> AbstractContextManager[None]:
    return nullcontext() if isinstance(file, bytes) else about(file)
