"""What the watch measures at present, whether or not it raises a doubt."""

from collections.abc import Sequence
from dataclasses import dataclass

from nird.monitoring.archive import Archive
from nird.plugin_api.registry import Registry
from nird.prediction.changes import FEWEST_SCANS
from nird.prediction.watch import Estimate
from nird.store import StoreReader
from nird.store.watches import adopted_uses, watched_scans
from nird.trust.routine_scans import spectra_in
from nird.trust.uses import pipeline_or_none


@dataclass(frozen=True)
class Reading:
    """The last run of one product's scans, against the transfer's standards or the master's calibration."""

    instrument: str
    product: str
    scans: int
    since: str
    estimates: list[Estimate]


def watch_readings(store: StoreReader, registry: Registry, instruments: Sequence[str]) -> list[Reading]:
    """For each of these instruments' products that has a watch and enough scans."""
    archive = Archive(store, registry)
    readings = []
    for instrument in instruments:
        for use in adopted_uses(store, instrument):
            scans = watched_scans(store, use)
            pipeline = pipeline_or_none(archive, use) if len(scans) >= FEWEST_SCANS else None
            if pipeline and pipeline.watch:
                estimates = pipeline.watch.estimates(pipeline.watch.observe(spectra_in(scans)))
                readings.append(Reading(instrument, use.product, len(scans), scans[0].measured_at, estimates))
    return readings
