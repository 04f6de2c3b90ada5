"""Run benchmarks by name, and print their tables as Markdown."""

import os
import time
from importlib import import_module

import click

# Each is a module of this package, with `_` for `-`, that has a `run()`.
NAMES = (
    "accuracy",
    "fresh-splits",
    "tcads",
    "sugarcane",
    "watch",
    "transfer-speed",
    "predict",
    "classes",
    "selection",
    "model-speed",
    "formats",
    "calls",
    "commands",
    "outputs",
    "daemon",
    "memory",
    "web",
    "soak",
)


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(NAMES))
def main(names: tuple[str, ...]) -> None:
    """Run the named benchmarks, or all of them."""
    # OpenBLAS reads these when NumPy loads, and they keep it from choosing this processor's best kernels.
    for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(variable, None)
    from threadpoolctl import threadpool_limits

    from benchmarks.printing import hardware
    from nird import NirdError

    print(hardware())
    for name in names or NAMES:
        start, module = time.perf_counter(), import_module(f"benchmarks.{name.replace('-', '_')}")
        print(f"\n## {name}", flush=True)
        try:
            with threadpool_limits(1):
                module.run()
        except NirdError as error:
            raise click.ClickException(str(error)) from error
        print(f"\n{name} took {time.perf_counter() - start:.0f} s.", flush=True)


if __name__ == "__main__":
    main()
