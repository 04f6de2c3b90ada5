from typing import Annotated

from typer import Option

from nird.cli.arguments import ConfigFile, PluginDirs


def command(
    config: ConfigFile,
    once: Annotated[bool, Option("--once", help="Work off the files that are there, then exit.")] = False,
    plugin_dirs: PluginDirs = None,
) -> None:
    """Watch the instruments' folders and store a result for each spectrum."""
    from nird.daemon.journal import configure_logging
    from nird.daemon.preparing import prepare
    from nird.daemon.supervisor import Daemon

    configure_logging()
    Daemon(prepare(config, plugin_dirs or ()), once=once).run()
