"""Fitting a transfer from standards scanned on both instruments."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from nird.calibration.threads import on_one_thread
from nird.calibration.transfer.comparison import Candidate, harm, ranked, try_method, winner
from nird.calibration.transfer.faulty_standards import faulty_standards
from nird.calibration.transfer.limits import slave_limits
from nird.calibration.transfer.requirements import gauged, require_usable_method
from nird.calibration.transfer.standards import MIN_STANDARDS, pair_standards, signal_kind
from nird.data.signatures import type_checked
from nird.data.spectra import References, Spectra
from nird.errors import DataError, NirdError, UsageError, listed
from nird.model.artifact import Probes
from nird.model.model import Model
from nird.model.transfer import AUTO, Transfer, apply_method
from nird.plugin_api.contracts import Standards, TransferMethod
from nird.plugin_api.options import options_of
from nird.plugin_api.registry import Registry

MOST_FAULTY = 1 / 5


@type_checked
@on_one_thread
def fit_transfer(
    model: Model,
    *,
    master: Spectra,
    slave: Spectra,
    method: str = AUTO,
    options: Mapping[str, Any] | None = None,
    reference: References | None = None,
    force: bool = False,
    registry: Registry | None = None,
) -> Transfer:
    """Fit `method` to the samples found in both `master` and `slave`. Unset options are cross-validated.

    `auto` compares every registered method. Raises `DataError` if too many standards are faulty or the transfer
    is clearly worse than none, unless `force` is set.
    """
    registry = registry or Registry()
    named = None if method.lower() == AUTO else registry.get(TransferMethod, method)
    if options and not named:
        raise UsageError(f"options ({listed(list(options))}) belong to one method; name it, since auto compares all")
    paired, notes = pair_standards(model, master, slave, reference)
    fingerprint, model = model.fingerprint, gauged(model, paired.master)
    excluded = faulty_standards(paired, model)
    standards = paired.take(np.flatnonzero([each not in excluded for each in paired.ids]))
    notes += [f'left out standard "{sample_id}": {reason}' for sample_id, reason in excluded.items()]
    objections = []
    if len(excluded) > MOST_FAULTY * len(paired) or len(standards) < MIN_STANDARDS:
        objections.append(
            f"{len(excluded)} of the {len(paired)} standards have swapped labels or a bad scan"
            f" ({listed(list(excluded), 20)}), which is more than a fifth"
        )
        if not force or len(standards) < MIN_STANDARDS:
            raise DataError(f"{objections[0]}; check the labels and scan them again")

    none = try_method(registry.baseline, {}, standards, model)
    if named:
        require_usable_method(named, model)
        chosen = try_method(named, options or {}, standards, model)
        candidates = {each.name: each for each in (none, chosen)}
    else:
        candidates = {each.name: each for each in _try_all(registry, standards, model, notes)}
        chosen = winner([each for each in candidates.values() if not harm(each, none, model)])
    if reason := harm(chosen, none, model):
        objections.append(reason)
        if not force:
            raise DataError(f"{reason}; use the method auto or more standards, or --force to keep it anyway")

    plugin, probes = chosen.held_out.method, standards.slave[:3]
    return Transfer(
        method=chosen.name,
        options=options_of(plugin),
        fitted=chosen.fitted,
        model=fingerprint,
        y_kind=signal_kind(model, master, slave),
        standards=tuple(standards.ids),
        trials=tuple(each.trial() for each in candidates.values()),
        limits=slave_limits(chosen, standards, model),
        probes=Probes(probes, apply_method(plugin, chosen.fitted, model, probes).predictions),
        forced=bool(objections),
        excluded=excluded,
        notes=(*notes, *(f"forced, though {each}" for each in objections)),
        properties=model.names,
        plugin=plugin,
    )


def _try_all(registry: Registry, standards: Standards, model: Model, notes: list[str]) -> list[Candidate]:
    candidates = []
    for method in registry.all(TransferMethod):
        try:
            require_usable_method(method, model)
            candidates.append(try_method(method, {}, standards, model))
        except NirdError as error:
            notes.append(f"{method.name} was not compared: {error}")
    notes += [f"{origin} did not load: {error}" for origin, error in registry.broken.items()]
    return ranked(candidates)
