"""nird plugins"""

from dataclasses import MISSING

from typer import Context, Typer

import nird
from nird.cli import arguments as arg
from nird.cli.printing import print_table, tell

command = Typer(rich_markup_mode=None)


@command.callback(invoke_without_command=True)
def list_plugins(context: Context, plugin_dirs: arg.PluginDirs = None) -> None:
    """List every plugin with its origin and its options."""
    from nird.options import describe_options, option_fields
    from nird.registry import KINDS

    if context.invoked_subcommand:
        return
    registry = nird.Registry(plugin_dirs or ())
    rows = []
    for contract, entries in registry.entries.items():
        for name, (plugin, origin) in sorted(entries.items()):
            fields = option_fields(plugin)
            defaults = {
                key: "..." if each.default is MISSING else each.default for key, each in fields.items()
            }
            rows.append([KINDS[contract].label, name, origin, describe_options(defaults)])
    print_table(["kind", "name", "origin", "options"], rows)
    tell(*(f"{origin} did not load: {error}" for origin, error in registry.broken.items()))
