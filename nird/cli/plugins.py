"""nird plugins"""

from dataclasses import MISSING
from pathlib import Path

import click

import nird
from nird.cli import arguments as arg
from nird.cli.terminal import print_table, tell
from nird.errors import PluginError


@click.group(invoke_without_command=True)
@arg.plugin_dirs
@click.pass_context
def command(context: click.Context, plugin_dirs: tuple[Path, ...]) -> None:
    """List every plugin with its origin and its options."""
    from nird.plugin_api.options import describe_options, option_fields
    from nird.plugin_api.registry import KINDS

    if context.invoked_subcommand:
        return
    registry = nird.Registry(plugin_dirs)
    rows = []
    for contract, entries in registry.entries.items():
        for name, (plugin, origin) in sorted(entries.items()):
            fields = option_fields(plugin)
            defaults = {key: "..." if field.default is MISSING else field.default for key, field in fields.items()}
            rows.append([KINDS[contract].label, name, origin, describe_options(defaults)])
    print_table(["kind", "name", "origin", "options"], rows)
    for origin, error in registry.broken.items():
        tell(f"{origin} did not load: {error}")


@command.command()
@click.argument("file", type=arg.PATH)
# An option takes one value, so the rest of `--sample *.dat` arrives here.
@click.argument("more", nargs=-1, type=arg.PATH, metavar="")
@click.option("--set", "options", multiple=True, metavar="KEY=VALUE", help="Fix an option of the method.")
@click.option("--sample", multiple=True, type=arg.PATH, metavar="DATA...", help="Files of a reader's format.")
@arg.plugin_dirs
@click.pass_context
def check(
    context: click.Context,
    file: Path,
    more: tuple[Path, ...],
    options: tuple[str, ...],
    sample: tuple[Path, ...],
    plugin_dirs: tuple[Path, ...],
) -> None:
    """Run the conformance checks on the plugins in a file."""
    from nird.testing import check_file

    if more and not sample:
        raise click.UsageError("give one plugin file, and any files of its format after --sample")
    before_subcommand = context.parent.params["plugin_dirs"] if context.parent else ()
    registry = nird.Registry((*before_subcommand, *plugin_dirs))
    report = check_file(file, arg.method_options(options), registry, (*sample, *more))
    print(report)
    if report.failed:
        raise PluginError(f"{file} failed {len(report.failed)} of {len(report.findings)} checks")
