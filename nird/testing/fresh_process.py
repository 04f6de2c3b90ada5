"""Loading transfer files in a new process, where nothing that `fit` left in memory exists."""

import json
import subprocess
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from nird.errors import NirdError, PluginError
from nird.files.artifacts import load_model, load_transfer, save
from nird.model.model import Model
from nird.plugin_api.contracts import TransferMethod
from nird.plugin_api.registry import FILE_MODULE_PREFIX, load_file, provided_by
from nird.testing.bench import registry_with

PATIENCE_SECONDS = 120
_SCRIPT = """
import json, sys
sys.path[:] = json.loads(sys.argv[1])
from nird.testing.fresh_process import main
main(*sys.argv[2:])
"""


def reload_elsewhere(method: type[TransferMethod], model: Model, files: Sequence[bytes]) -> str | None:
    """Why the transfers do not load and repeat their probes, if they do not."""
    module = sys.modules[method.__module__]
    # A file from a plugin folder, or a script, cannot be imported by its name.
    by_path = module.__name__.startswith((FILE_MODULE_PREFIX, "__main__"))
    source = str(getattr(module, "__file__", "")) if by_path else module.__name__
    with TemporaryDirectory() as folder:
        save(model, Path(folder, "model"))
        for number, data in enumerate(files):
            Path(folder, f"{number}.nird").write_bytes(data)
        import_path = json.dumps([str(entry) for entry in sys.path])
        arguments = [import_path, folder, source, method.__name__, method.name]
        done = subprocess.run(
            [sys.executable, "-P", "-c", _SCRIPT, *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=PATIENCE_SECONDS,
        )
    if done.returncode:
        last_line = done.stderr.strip().rpartition("\n")[2]
        return f"in a new process, {last_line or f'it ended with status {done.returncode}'}"
    return None


def main(folder: str, source: str, class_name: str, name: str) -> None:
    """In the new process: load each transfer in the `folder`. `source` is the method's file or module."""
    try:
        module = load_file(Path(source)) if source.endswith(".py") else import_module(source)
        provided = {plugin.name: plugin for contract, plugin in provided_by(module) if contract is TransferMethod}
        method = getattr(module, class_name, None) or provided.get(name)
        if method is None:
            raise PluginError(f"{class_name} cannot be found; define it at the top level of its module")
        model = load_model(Path(folder, "model"))
        registry = registry_with(method)
        for path in sorted(Path(folder).glob("*.nird")):
            load_transfer(path.read_bytes(), model, registry)
    except NirdError as error:
        sys.exit(" ".join(str(error).split()))
