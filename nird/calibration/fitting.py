"""Fitting a transfer from standards scanned on both instruments."""

from collections.abc import Mapping
from typing import Any

from nird.calibration.search import search
from nird.calibration.standards import pair_standards, signal_kind
from nird.model import Model
from nird.options import options_of
from nird.plugin import TransferMethod
from nird.records import Probes
from nird.registry import Registry
from nird.spectra import References, Spectra
from nird.transfer import Transfer, apply_method, fit_method

DEFAULT_METHOD = "ds"


def fit_transfer(
    model: Model,
    *,
    master: Spectra,
    slave: Spectra,
    method: str = DEFAULT_METHOD,
    options: Mapping[str, Any] | None = None,
    reference: References | None = None,
    registry: Registry | None = None,
) -> Transfer:
    """Fit `method` to the samples found in both `master` and `slave`. Unset options are cross-validated."""
    plugin = (registry or Registry()).get(TransferMethod, method)
    standards, notes = pair_standards(model, master, slave, reference)
    chosen = search(plugin, options or {}, standards, model)
    fitted = fit_method(chosen.method, standards, model)
    probes = standards.slave[:3]
    return Transfer(
        method=plugin.name,
        options=options_of(chosen.method),
        fitted=fitted,
        model=model.fingerprint,
        y_kind=signal_kind(model, master, slave),
        standards=tuple(standards.ids),
        trials=(chosen.trial(),),
        probes=Probes(probes, apply_method(chosen.method, fitted, model, probes).predictions),
        notes=tuple(notes),
        plugin=chosen.method,
    )
