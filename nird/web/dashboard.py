"""What the dashboard looks at. Each question opens the store anew, since a daemon may make it at any time."""

from collections.abc import Sequence
from pathlib import Path

from nird.audit.trace import stored_spectrum
from nird.config import Config, load_config
from nird.daemon.status import Status, read_status
from nird.data.spectra import Spectra
from nird.errors import NirdError
from nird.lab.plugins import registry_of
from nird.store import StoreReader
from nird.web.charts import Chart, ChartReader


class Lab:
    def __init__(self, path: Path, plugin_dirs: Sequence[Path] = ()) -> None:
        self._path, self._changed = path, self._last_change(path)
        self._config = load_config(path)
        self._extra_plugin_dirs = plugin_dirs
        self._registry = registry_of(self._config, plugin_dirs)
        self.config_problem = ""
        self._charts = ChartReader()

    def config(self) -> Config:
        """The file as it now is or, while it is wrong, as it last was."""
        if (changed := self._last_change(self._path)) != self._changed:
            try:
                config = load_config(self._path)
                if config.plugin_dirs != self._config.plugin_dirs:
                    self._registry = registry_of(config, self._extra_plugin_dirs)
                self._config = config
                self.config_problem = ""
            except NirdError:
                # Its words may quote the file, and so a secret.
                self.config_problem = f"{self._path} can no longer be used; nird check tells why"
            self._changed = changed
        return self._config

    def decimals(self) -> dict[tuple[str, str, str], int | None]:
        """By instrument, product and property."""
        return {
            (name, product.name, key): each.decimals
            for name, instrument in self.config().instruments.items()
            for product in instrument.products_by_key().values()
            for key, each in product.properties.items()
        }

    def store(self) -> StoreReader:
        return StoreReader(self.config().state_dir)

    def status(self) -> Status:
        return read_status(self.config())

    def charts(self, instrument: str = "") -> list[Chart]:
        with self.store() as store:
            return [each for each in self._charts.read(store, self.config()) if instrument in ("", each.instrument)]

    def spectrum(self, store: StoreReader, result_id: str) -> Spectra:
        return stored_spectrum(store, self._registry, result_id)

    @staticmethod
    def _last_change(path: Path) -> int | None:
        try:
            return path.stat().st_ctime_ns
        except OSError:
            return None
