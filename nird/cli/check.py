from nird.cli.arguments import ConfigFile, PluginDirs
from nird.errors import DataError


def command(config: ConfigFile, plugin_dirs: PluginDirs = None) -> None:
    """Check a configuration, with its models, transfers and plugins. Nothing is written."""
    from nird.daemon.checking import check
    from nird.daemon.preparing import prepare

    refusals = []
    for finding in check(prepare(config, plugin_dirs or ())):
        if finding.refused:
            refusals.append(finding.text)
        else:
            print(finding.text)
    if refusals:
        raise DataError("\n".join(refusals))
    print(f"{config} is valid")
