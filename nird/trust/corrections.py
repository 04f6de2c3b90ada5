"""Accepting and withdrawing corrections, and what has become of each."""

from datetime import datetime
from typing import Literal

from nird.data.findings import INSTRUMENT_CHANGED, LABORATORY_ALARM
from nird.errors import DataError, UsageError, listed, unknown
from nird.monitoring.archive import Archive
from nird.monitoring.series import Series, series
from nird.monitoring.statistics import FEWEST
from nird.prediction.changes import MATERIAL_BIAS
from nird.prediction.pipeline import timestamp
from nird.store import Ledger, StoreReader
from nird.store.decisions import NO_CHANGE, Correction, insert_correction, note_correction_scans, stored_corrections
from nird.store.doubts import Doubt, open_doubts, save_doubt
from nird.store.series import series_setups
from nird.store.watches import watched_scans
from nird.trust.baselines import add_baseline
from nird.trust.doubts import end_doubt
from nird.trust.routine_scans import rewatch
from nird.trust.stored_scans import compare
from nird.trust.succession import effect_of
from nird.trust.uses import uses_of

Fate = Literal["in force", "replaced", "ended", "withdrawal"]


def correction_fates(store: StoreReader) -> dict[Correction, Fate]:
    """Every correction, oldest first, and what has become of it."""
    corrections = stored_corrections(store)
    latest = {correction.scope(): correction for correction in corrections}
    in_use = {(*key, setup.model, setup.transfer) for key, setup in series_setups(store).items()}

    def fate_of(correction: Correction) -> Fate:
        if correction.line() == NO_CHANGE:
            return "withdrawal"
        if latest[correction.scope()] != correction:
            return "replaced"
        return "in force" if correction.scope() in in_use else "ended"

    return {correction: fate_of(correction) for correction in corrections}


def accept_proposal(store: Ledger, archive: Archive, chart: Series, note: str) -> Correction:
    """Put a chart's proposal in force, with the scans behind it as the property's baseline. Within a transaction."""
    if not chart.proposal:
        reason = "see nird monitor"
        if chart.n < FEWEST:
            reason = f"it takes {FEWEST} values since the last event, model or correction, and has {chart.n}"
        raise DataError(f"no correction is proposed for {chart.property} on {chart.instrument}; {reason}")
    correction = _add_correction(store, chart, (chart.proposal.slope, chart.proposal.bias), note)
    scans = chart.tested_scans()
    note_correction_scans(store, correction.id, scans)
    use = chart.use()
    pipeline = archive.pipeline(use.model, use.transfer)
    spectra = compare(archive, scans, chart.property, pipeline).spectra
    add_baseline(store, "correction", use, chart.property, str(correction.id), spectra)
    if use in uses_of(store, use.instrument):
        for doubt in _doubts_of(store, chart):
            end_doubt(store, doubt, "corrected", correction.id)
        # The instrument may have moved on since the scans that the laboratory analysed.
        later_scans = [scan for scan in watched_scans(store, use) if scan.measurement > max(scans)]
        rewatch(store, pipeline, use, chart.property, later_scans)
    return correction


def withdraw_correction(store: Ledger, archive: Archive, chart: Series, note: str) -> Correction:
    """End the correction in force, by adding one that changes nothing. Within a transaction."""
    if not chart.correction:
        raise DataError(f"no correction is in force for {chart.property} on {chart.instrument}")
    [withdrawn] = [correction for correction in stored_corrections(store) if str(correction.id) == chart.correction]
    withdrawal = _add_correction(store, chart, NO_CHANGE, note)
    use = chart.use()
    if use not in uses_of(store, use.instrument):
        return withdrawal
    pipeline = archive.pipeline(use.model, use.transfer)
    for doubt in _doubts_of(store, chart):
        if doubt.code == INSTRUMENT_CHANGED.code:
            end_doubt(store, doubt, "replaced")
        elif doubt.code == LABORATORY_ALARM.code:
            # The alarm goes if the correction was its cause.
            bias = (doubt.bias or 0) + effect_of(withdrawn, pipeline)
            if abs(bias) < MATERIAL_BIAS * (doubt.half_width or 0):
                end_doubt(store, doubt, "replaced")
            else:
                save_doubt(store, doubt._replace(bias=bias))
    rewatch(store, pipeline, use, chart.property, watched_scans(store, use))
    return withdrawal


def find_chart(store: StoreReader, instrument: str, product: str | None, name: str) -> Series:
    """That of the property `name`. `product` may be None if there is only one."""
    charts = _charts_with(series(store), "instrument", instrument)
    if product is not None:
        charts = _charts_with(charts, "product", product)
    charts = _charts_with(charts, "property", name)
    if len(charts) > 1:
        products = listed([chart.product for chart in charts])
        raise UsageError(f"{instrument} has {name} for {products}; give --product")
    return charts[0]


def _charts_with(charts: list[Series], field: str, wanted: str) -> list[Series]:
    """Those whose `field` is `wanted`. Letter case may differ, if that leaves only one name."""
    names = {getattr(chart, field) for chart in charts}
    matches = [wanted] if wanted in names else [name for name in names if name.casefold() == wanted.casefold()]
    if len(matches) != 1:
        raise UsageError(unknown(field, wanted, names))
    return [chart for chart in charts if getattr(chart, field) == matches[0]]


def _doubts_of(store: StoreReader, chart: Series) -> list[Doubt]:
    doubts = open_doubts(store, chart.instrument)
    return [doubt for doubt in doubts if doubt.is_against(chart.product, chart.property)]


def _add_correction(store: Ledger, chart: Series, line: tuple[float, float], note: str) -> Correction:
    correction = Correction(
        id=0,
        **chart.use()._asdict(),
        property=chart.property,
        slope=line[0],
        bias=line[1],
        accepted_at=timestamp(datetime.now().astimezone()),
        note=note,
    )
    return insert_correction(store, correction)
