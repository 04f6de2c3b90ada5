"""Fuzz the readers with atheris, from the public vendor files: readers.py SECONDS [FORMAT...].

A finding is any exception but DataError, a hang or a memory blow-up. Its input is kept in build/fuzz.
"""

import re
import subprocess
import sys
import warnings
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parents[2]
FORMATS = ROOT.parent / "shared" / "formats"
FINDINGS = ROOT / "build" / "fuzz"
HEADER_BYTES = 2048


def fuzz(arguments):
    import atheris

    with atheris.instrument_imports(include=["nird"], enable_loader_override=False):
        import nird
        from nird.files.content import read_source

        registry = nird.Registry()
    warnings.simplefilter("error", RuntimeWarning)

    def read(data):
        with suppress(nird.DataError):
            read_source(nird.Source("fuzzed", data), registry)

    def mutate(data, most, seed):
        # Most of a file is values, so half the effort goes to its header, with the offsets after it kept.
        if seed % 2 or len(data) <= HEADER_BYTES:
            return atheris.Mutate(data, most)
        head = atheris.Mutate(data[:HEADER_BYTES], HEADER_BYTES)
        return head + data[len(head) :]

    atheris.Setup([sys.argv[0], *arguments], read, custom_mutator=mutate)
    atheris.Fuzz()


def main(seconds, *names):
    names = names or sorted(path.name for path in FORMATS.iterdir() if path.is_dir())
    FINDINGS.mkdir(parents=True, exist_ok=True)
    limits = [f"-max_total_time={max(1, int(seconds) // len(names))}", "-timeout=10", "-rss_limit_mb=1500"]
    failed = False
    for name in names:
        # New inputs go to the first folder, so the public files stay as they are.
        with TemporaryDirectory() as corpus:
            options = [*limits, "-max_len=3000000", "-print_final_stats=1", f"-artifact_prefix={FINDINGS}/{name}-"]
            command = [sys.executable, __file__, *options, corpus, FORMATS / name]
            done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace")
        runs = re.search(r"number_of_executed_units: (\d+)", done.stdout)
        print(f"{name}: {runs[1] if runs else 'no'} inputs, {'FAILED' if done.returncode else 'ok'}", flush=True)
        if done.returncode:
            failed = True
            print(done.stdout[-3000:], flush=True)
    return failed


if __name__ == "__main__":
    sys.exit(fuzz(sys.argv[1:]) if sys.argv[1].startswith("-") else main(*sys.argv[1:]))
