"""Fitting a transfer from standards scanned on both instruments."""

from collections.abc import Mapping
from typing import Any

from nird.calibration.threads import on_one_thread
from nird.calibration.transfer.aged_standards import ageing_notes
from nird.calibration.transfer.comparison import (
    choose,
    reason_to_distrust,
    reason_to_refuse,
    try_every_method,
    try_method,
)
from nird.calibration.transfer.faulty_standards import faulty_standards
from nird.calibration.transfer.limits import slave_limits
from nird.calibration.transfer.requirements import require_usable_method, with_stand_in_errors
from nird.calibration.transfer.standards import MIN_STANDARDS, pair_standards, signal_kind, without
from nird.calibration.transfer.wrong_master import notes_on_slave, reason_to_doubt_master
from nird.data.signatures import type_checked
from nird.data.spectra import References, Spectra
from nird.errors import DataError, UsageError, listed
from nird.model.artifact import Probes
from nird.model.model import PROBE_COUNT, Model
from nird.model.transfer import AUTO, Transfer, apply_method
from nird.plugin_api.contracts import TransferMethod
from nird.plugin_api.options import options_of
from nird.plugin_api.registry import Registry

MOST_FAULTY_SHARE = 1 / 5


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
    """Fit a transfer that lets a model predict from a slave's spectra.

    The standards are the samples whose ID is in both `master` and `slave`. Replicates are averaged, and standards
    with swapped labels or a bad scan are named and left out.

    Parameters
    ----------
    model : Model
        The master's model.
    master : Spectra
        The master's scans of the standards, best made at the same time as the slave's. It may hold other samples too.
    slave : Spectra
        The slave's scans of at least 3 standards, on any axis that covers the model's.
    method : str, default "auto"
        The name of a transfer method, such as "wiener" or "pds". "auto" compares every registered one.
    options : dict, optional
        Options of a named method. Those left unset are cross-validated on the standards.
    reference : References, optional
        The standards' laboratory values. Errors are measured against these, or else the master's predictions.
    force : bool, default False
        Keep a transfer that would be refused. Each of its results then carries a warning.
    registry : Registry, optional
        Where to find the methods. By default, among the shipped and installed plugins.

    Returns
    -------
    Transfer
        For `predict` and `validate`. `summary()` gives the comparison of methods.

    Raises
    ------
    UsageError
        If an argument is wrong.
    DataError
        If there are too few standards, or `reference` is in another unit than the model. Unless `force` is set, also
        if `master` is not from the model's master, more than a fifth of the standards are faulty, or the transfer is
        likely to be worse than none.
    """
    registry = registry or Registry()
    named_method = None if method.lower() == AUTO else registry.get(TransferMethod, method)
    if options and not named_method:
        raise UsageError(f"options ({listed(list(options))}) belong to one method; name it, since auto compares all")

    # Step 1: pair the scans. The transfer belongs to the model as given, whatever stands in for its errors.
    paired, notes = pair_standards(model, master, slave, reference)
    model_fingerprint = model.fingerprint
    model = with_stand_in_errors(model, paired.master)

    # Step 2: refuse scans that are not the master's.
    overruled = []
    doubt = reason_to_doubt_master(paired, model, master, slave)
    if doubt:
        if not force:
            raise DataError(f"{doubt}; check the files given as master and slave, or --force to keep it anyway")
        overruled.append(doubt)

    # Step 3: leave out faulty standards, and look for ageing in the rest.
    excluded = faulty_standards(paired, model)
    standards = without(paired, excluded)
    notes += [f'left out standard "{sample_id}": {reason}' for sample_id, reason in excluded.items()]
    too_few_left = len(standards) < MIN_STANDARDS
    if too_few_left or len(excluded) > MOST_FAULTY_SHARE * len(paired):
        too_many_faults = (
            f"{len(excluded)} of the {len(paired)} standards have swapped labels or a bad scan"
            f" ({listed(list(excluded), 20)}), which is more than a fifth"
        )
        if too_few_left or not force:
            raise DataError(f"{too_many_faults}; check the labels and scan them again")
        overruled.append(too_many_faults)
    if not doubt:
        notes += notes_on_slave(standards)
        notes += ageing_notes(standards, model, master, slave)

    # Step 4: cross-validate the named method, or choose among all.
    no_transfer = try_method(registry.baseline, {}, standards, model)
    if named_method:
        require_usable_method(named_method, model)
        chosen = try_method(named_method, options or {}, standards, model)
        candidates = [chosen] if chosen.name == no_transfer.name else [no_transfer, chosen]
    else:
        candidates, method_notes = try_every_method(registry, standards, model)
        notes += method_notes
        chosen = choose(candidates, no_transfer, standards, model)

    # Step 5: refuse a transfer that makes things worse.
    refusal = reason_to_refuse(chosen, no_transfer, standards, model)
    if named_method and not refusal:
        refusal = reason_to_distrust(chosen, no_transfer, standards, model, registry)
    if refusal:
        if not force:
            raise DataError(f"{refusal}; use the method auto or more standards, or --force to keep it anyway")
        overruled.append(refusal)
    notes += [f"forced, though {reason}" for reason in overruled]

    plugin = chosen.held_out.method
    probe_spectra = standards.slave[:PROBE_COUNT]
    return Transfer(
        method=chosen.name,
        options=options_of(plugin),
        fitted=chosen.fitted,
        model=model_fingerprint,
        y_kind=signal_kind(model, master, slave),
        standards=tuple(standards.ids),
        trials=tuple(candidate.trial() for candidate in candidates),
        limits=slave_limits(chosen, standards, model),
        probes=Probes(probe_spectra, apply_method(plugin, chosen.fitted, model, probe_spectra).predictions),
        forced=bool(overruled),
        excluded=excluded,
        notes=tuple(notes),
        properties=model.names,
        plugin=plugin,
    )
