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


class Dashboard:
    """The lab as the pages, the API and the metrics see it. It follows changes to the configuration file."""

    def __init__(self, path: Path, plugin_dirs: Sequence[Path] = ()) -> None:
        self._path = path
        self._changed_ns = self._last_change_ns(path)
        self._config = load_config(path)
        self._extra_plugin_dirs = plugin_dirs
        self._registry = registry_of(self._config, plugin_dirs)
        self.config_problem = ""
        self._charts = ChartReader()

    def config(self) -> Config:
        """The file as it now is or, while it is wrong, as it last was."""
        changed_ns = self._last_change_ns(self._path)
        if changed_ns != self._changed_ns:
            self._reload()
            self._changed_ns = changed_ns
        return self._config

    def decimals(self) -> dict[tuple[str, str, str], int | None]:
        """The configured decimals, by instrument, product and property."""
        return {
            (instrument_name, product.name, property_name): settings.decimals
            for instrument_name, instrument in self.config().instruments.items()
            for product in instrument.products_by_key().values()
            for property_name, settings in product.properties.items()
        }

    def store(self) -> StoreReader:
        """A new reader of the store, for the caller to close."""
        return StoreReader(self.config().state_dir)

    def status(self) -> Status:
        """How the daemon, its instruments and its outputs are doing now."""
        return read_status(self.config())

    def charts(self, instrument: str = "") -> list[Chart]:
        """The control charts of one instrument, or of all."""
        with self.store() as store:
            charts = self._charts.read(store, self.config())
            return [chart for chart in charts if not instrument or chart.instrument == instrument]

    def spectrum(self, store: StoreReader, result_id: str) -> Spectra:
        """The spectrum behind a result, read again from the stored file."""
        return stored_spectrum(store, self._registry, result_id)

    def _reload(self) -> None:
        try:
            config = load_config(self._path)
            if config.plugin_dirs != self._config.plugin_dirs:
                self._registry = registry_of(config, self._extra_plugin_dirs)
        except NirdError:
            # Its words may quote the file, and so a secret.
            self.config_problem = f"{self._path} can no longer be used; nird check tells why"
        else:
            self._config = config
            self.config_problem = ""

    @staticmethod
    def _last_change_ns(path: Path) -> int | None:
        try:
            return path.stat().st_ctime_ns
        except OSError:
            return None
