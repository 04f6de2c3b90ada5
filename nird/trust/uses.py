"""The models and transfers that are in use on an instrument."""

from collections.abc import Callable, Mapping
from contextlib import suppress

import numpy as np

from nird.errors import NirdError
from nird.monitoring.archive import Archive
from nird.prediction.pipeline import Pipeline
from nird.store import StoreReader
from nird.store.decisions import latest_corrections
from nird.store.results import latest_scans
from nird.store.series import series_setups
from nird.store.watches import Use, adopted_uses

SAME_SCAN = 1e-6  # as a share of the signal. No scan repeats so closely

TakesFile = Callable[[str], bool]  # whether a product takes a file, named as in results


def uses_of(store: StoreReader, instrument: str) -> list[Use]:
    """Those that the daemon last adopted or, in a store from before that was recorded, those of the last results."""
    return list(adopted_uses(store, instrument)) or last_uses(store, instrument)


def last_uses(store: StoreReader, instrument: str) -> list[Use]:
    """For each product that an instrument has ever had, what was last applied to it."""
    uses = [Use(*key[:2], setup.model, setup.transfer) for key, setup in series_setups(store).items()]
    return list(dict.fromkeys(use for use in uses if use.instrument == instrument))


def predecessor(archive: Archive, use: Use, uses: Mapping[Use, TakesFile]) -> Use | None:
    """What was applied to this use's scans before, which may be the use itself."""
    store = archive.store
    before = uses_of(store, use.instrument)
    if use in before:
        return use
    leaving = [old for old in before if old not in uses]
    for old in (*leaving, *last_uses(store, use.instrument)):
        if old.product == use.product:
            return old
    # A product without a name is called after its model's file, so a new model may have renamed it.
    products = {new.product for new in uses}
    for old in leaving:
        key = (old.instrument, old.product, archive.model(old.model).predictors[0].name)
        if old.product not in products and any(uses[use](entry.result.file) for entry in latest_scans(store, key, 1)):
            return old
    return None


def pipeline_or_none(archive: Archive, use: Use) -> Pipeline | None:
    """None if it no longer loads, as when its transfer's plugin has been removed."""
    with suppress(NirdError):
        return archive.pipeline(use.model, use.transfer)
    return None


def corrections_in_force(store: StoreReader, use: Use) -> dict[str, str]:
    """By property, the number of its correction. An uncorrected property is absent or empty."""
    return {
        correction.property: correction.number_in_force()
        for correction in latest_corrections(store, use.instrument).values()
        if (correction.product, correction.model, correction.transfer) == (use.product, use.model, use.transfer)
    }


def has_new_standards(old: Pipeline, new: Pipeline) -> bool:
    """Whether the new transfer knows the instrument from later scans. A refit for another model does not."""
    if not new.transfer:
        return False
    if not old.transfer:
        return True
    if new.transfer.created_at <= old.transfer.created_at:
        return False
    # A transfer keeps the slave's scans of its first few standards, for its self-test.
    _, old_columns, new_columns = np.intersect1d(old.model.x, new.model.x, return_indices=True)
    if not len(old_columns):
        return False
    old_scans = old.transfer.probes.spectra[:, old_columns]
    new_scans = new.transfer.probes.spectra[:, new_columns]
    differences = np.abs(old_scans[:, None] - new_scans).max(axis=2)
    return bool(differences.min() > SAME_SCAN * np.abs(old_scans).max())
