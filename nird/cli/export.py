"""nird export"""

import shlex
from pathlib import Path

import click

from nird.cli import arguments as arg
from nird.cli.terminal import printable, tell


@click.command()
@arg.config
@click.option("--out", "-o", required=True, type=arg.PATH, metavar="DIR", help="For spectra.csv and reference.csv.")
@click.option("--instrument", metavar="NAME", help="Where there are several.")
@click.option("--product", metavar="NAME", help="Where the instrument has several.")
@click.option("--include-invalid", is_flag=True, help="Also scans whose results were all invalid.")
@arg.plugin_dirs
def command(
    config: Path,
    out: Path,
    instrument: str | None,
    product: str | None,
    include_invalid: bool,
    plugin_dirs: tuple[Path, ...],
) -> None:
    """Write the stored spectra that have laboratory values, and those values, for `nird calibrate`."""
    from nird.audit.export import REFERENCE_FILE, SPECTRA_FILE, gather, write
    from nird.config import load_config
    from nird.lab.plugins import registry_of
    from nird.store import StoreReader

    loaded = load_config(config)
    registry = registry_of(loaded, plugin_dirs)
    with StoreReader(loaded.state_dir) as store:
        exported = gather(store, registry, instrument, product, with_invalid=include_invalid)
    write(exported, out)
    words = [str(out / SPECTRA_FILE), "--reference", str(out / REFERENCE_FILE)]
    words += arg.unit_flags(exported.spectra)
    tell(*map(printable, exported.notes))
    print(f"Wrote {len(exported.spectra)} spectra of {len(exported.values)} samples. To build a model from them:")
    print(f"nird calibrate {shlex.join(words)} --out MODEL")
