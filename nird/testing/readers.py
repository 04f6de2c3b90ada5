"""The checks of a reader. Each returns what is wrong, or None."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from nird.data.source import Source
from nird.data.spectra import Spectra
from nird.errors import DataError, NirdError, UsageError, about, blaming
from nird.files.content import read_source
from nird.files.paths import AnyPath, escaped_name
from nird.plugin_api.contracts import Reader
from nird.plugin_api.registry import Registry
from nird.testing.report import Finding, Report, outcome

DAMAGED_PLACES = 12
_OTHER_NAME = "renamed.bin"
_FOREIGN = {
    "an empty file": b"",
    "one byte": b"#",
    "zero bytes": bytes(4096),
    "random bytes": random.Random(0).randbytes(4096),
    "a note": b"The lamp was changed on Monday.\r\n",
    "a CSV table": b"sample_id,1100,1102,1104\nA1,0.51,0.52,0.53\n",
    "two columns of numbers": b"1100\t0.51\n1102\t0.52\n1104\t0.53\n",
    "a PDF file": b"%PDF-1.7\n%\xe2\xe3\xcf\xd3\n1 0 obj\n<< /Type /Catalog >>\nendobj\n",
    "a PNG image": b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)) * 4,
}


def check_reader(reader: type[Reader], *files: AnyPath) -> Report:
    """Check a reader on whole, cut and zero-filled copies of files of its format, and on foreign files.

    Parameters
    ----------
    reader : subclass of nird.Reader
        The class, not an instance.
    *files : path
        At least one sound file of its format. The files are not changed.

    Returns
    -------
    Report
        A finding for each check. Call its `require` in a test.

    Raises
    ------
    UsageError
        If no file is given.
    DataError
        If a file cannot be opened.
    """
    if not files:
        raise UsageError("a reader is checked on at least one file of its format")
    samples = [_sample(file) for file in files]
    registry = Registry()
    registry.readers = [reader()]
    findings: list[Finding] = []
    for name, (check, remedy) in CHECKS.items():
        if findings and findings[0].status == "FAILED":
            findings.append(Finding(reader.name, name, "skipped", "the samples are not read"))
            continue
        try:
            problem = check(registry, samples)
        except NirdError as error:
            problem = str(error)
        findings.append(outcome(reader.name, name, problem, remedy))
    return Report(tuple(findings))


def samples_of(readers: Sequence[type[Reader]], files: Sequence[AnyPath]) -> dict[type[Reader], list[AnyPath]]:
    """Each file goes to the first reader that claims it, or else to the first of all, which then fails."""
    samples: dict[type[Reader], list[AnyPath]] = {}
    for file in files:
        owner = readers[0]
        if len(readers) > 1:
            sample = _sample(file)
            owner = next((reader for reader in readers if _claims(reader(), sample)), readers[0])
        samples.setdefault(owner, []).append(file)
    return samples


def same_spectra(one: Spectra, other: Spectra) -> bool:
    """Whether the axes, values and units are equal. IDs and scans do not count."""
    return (
        np.array_equal(one.x, other.x)
        and np.array_equal(one.y, other.y, equal_nan=True)
        and (one.x_unit, one.y_kind) == (other.x_unit, other.y_kind)
    )


def damaged_places(data: bytes, count: int = DAMAGED_PLACES) -> list[int]:
    """Where to cut: in the header, then evenly. Not at a line end, where a file without a count looks whole."""
    in_header = {3, 17, 101}
    evenly = {len(data) * step // count + 1 for step in range(1, count)}
    return sorted(at for at in in_header | evenly if at < len(data) and not _at_line_end(data, at))


def _at_line_end(data: bytes, at: int) -> bool:
    return data[at - 1] in b"\r\n" or data[at] in b"\r\n"


def reads_samples(registry: Registry, samples: Sequence[Source]) -> str | None:
    """Each sample is read, and is recognised under any name."""
    reader = registry.readers[0]
    for sample in samples:
        if not _claims(reader, sample):
            return f"it does not recognise {sample.name}"
        if not _claims(reader, replace(sample, name=_OTHER_NAME)):
            return f"it does not recognise {sample.name} under the name {_OTHER_NAME}"
        with about(sample.name):
            read_source(sample, registry)
    return None


def determinism(registry: Registry, samples: Sequence[Source]) -> str | None:
    """A file reads the same whatever was read before it."""
    # nird uses one instance for file after file.
    firsts = [read_source(sample, registry) for sample in samples]
    for sample, first in reversed(list(zip(samples, firsts, strict=True))):
        # Copied, since a reader may fill the same arrays again.
        first = replace(first, x=first.x.copy(), y=first.y.copy())
        again = read_source(sample, registry)
        if not same_spectra(first, again) or (first.ids, first.scans) != (again.ids, again.scans):
            return f"a second reading of {sample.name} differs from the first"
    return None


def foreign_files(registry: Registry, samples: Sequence[Source]) -> str | None:
    """Files of other formats are neither claimed nor crashed on."""
    reader = registry.readers[0]
    for what, data in _FOREIGN.items():
        with about(what):
            if _claims(reader, replace(samples[0], data=data)) and not reader.generic:
                return f"it claims {what}"
    return None


def cut_copies(registry: Registry, samples: Sequence[Source]) -> str | None:
    """A copy that ends early is refused, or gives the whole spectrum."""
    return next(_misread(registry, samples, zero_filled=False), None)


def zero_filled_copies(registry: Registry, samples: Sequence[Source]) -> str | None:
    """A copy whose end is still zeros is refused, or gives the whole spectrum."""
    return next(_misread(registry, samples, zero_filled=True), None)


def _misread(registry: Registry, samples: Sequence[Source], *, zero_filled: bool) -> Iterator[str]:
    for sample in samples:
        whole = read_source(sample, registry)
        for at in damaged_places(sample.data):
            what = f"{sample.name}, {'zero-filled' if zero_filled else 'cut'} from byte {at}"
            data = sample.data[:at]
            if zero_filled:
                data = data.ljust(len(sample.data), b"\0")
            try:
                with about(what):
                    found = read_source(replace(sample, data=data), registry)
            except DataError:
                continue
            if not same_spectra(found, whole):
                yield f"{what}, gives a short or wrong spectrum"


def _claims(reader: Reader, source: Source) -> bool:
    with blaming(reader.name):
        return reader.recognises(source)


def _sample(file: AnyPath) -> Source:
    with about(escaped_name(file)):
        return Source(escaped_name(file), Path(file).read_bytes())


CHECKS = {
    "reads the samples": (reads_samples, "Recognise a file by its content, and return Spectra from read."),
    "determinism": (determinism, "Keep no state between files, and read no clock."),
    "foreign files": (foreign_files, "Look for the format's own signature, and allow for short files."),
    "cut copies": (cut_copies, "Compare the length with the header's count, and raise DataError."),
    "zero-filled copies": (zero_filled_copies, "Check the header and any end mark, and raise DataError."),
}
