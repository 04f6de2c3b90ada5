"""Whether the scans given as the master's are from the instrument that the model was built on.

A transfer makes the slave read like those scans, so whatever sets them off from the true master's biases every result.
"""

import numpy as np

from nird.calibration.transfer.signature import SignatureTest
from nird.calibration.transfer.standards import archived_scans, usable_standards
from nird.chemometrics.validation import rms
from nird.data.copies import are_copies
from nird.data.pairing import pair
from nird.data.spectra import Matrix, Spectra, usable_rows
from nird.model.model import Model
from nird.plugin_api.contracts import Standards

# Measured on the public sets: another instrument of the master's make mostly has a strength from 8, and the master's
# own later scans reach 4.5. New samples share traits of their season and reach 6.5, so their limits are wider.
FOREIGN_STRENGTH = 6
FOREIGN_STRENGTH_OF_NEW = 7
FOREIGN_COHERENCE = 1.5
FOREIGN_COHERENCE_OF_NEW = 3
# New samples far from the calibration's centre are explained less well, and are allowed up to this multiple.
MOST_ALLOWANCE = 4
# A baseline or a scale leaves no signature. It is foreign from this many times the spread of the calibration spectra.
FOREIGN_LEVEL = 3
FOREIGN_LEVEL_OF_NEW = 8
# A difference is harmless if, in units of the model's error, it moves the predictions by under the first, or leaves
# them within the second of the reference values.
HARMLESS_SHIFT = 0.5
HARMLESS_ERROR = 1.2
_FEWEST_TO_COMPARE = 3
_FEWEST_TO_VOUCH = 5
_MAIN_COMPONENTS = 3
_ORDINARY_LEVERAGE = 4


def reason_to_doubt_master(standards: Standards, model: Model, master: Spectra, slave: Spectra) -> str | None:
    """Why the master's standards cannot be the model's master's, if they cannot. `master` and `slave` are as read."""
    standards = usable_standards(standards)
    if len(standards) < _FEWEST_TO_COMPARE:
        return None
    archived = archived_scans(standards, model)
    if _mostly_copies(standards.master, archived):
        return None
    if _mostly_copies(standards.master, standards.slave) or _mostly_copies(*_as_read(master, slave)):
        return "the master's and the slave's standards are the same scans, so one instrument's file was given for both"
    if not model.calibration_ids:
        return None
    if _mostly_copies(standards.slave, archived):
        return "the slave's standards are the model's own calibration spectra, so master and slave are swapped"

    test = SignatureTest(model)
    evidence = _foreignness(standards.master, archived, model, test)
    if not evidence or _is_harmless(standards, archived, model):
        return None
    if not _foreignness(standards.slave, archived, model, test):
        return (
            f"master and slave seem swapped: the slave's standards fit the model's master, and the master's {evidence}"
        )
    harm = _harm(standards, archived, model)
    return f"the master's standards are not from the model's master, or it has changed: they {evidence}{harm}"


def notes_on_slave(standards: Standards) -> list[str]:
    """A note if the master's scans were given for the slave too. That is a true transfer, but for the master alone."""
    if not _mostly_copies(standards.master, standards.slave):
        return []
    return [
        "the slave's standards are the master's own scans, so this transfer corrects nothing and suits no other"
        " instrument; check the file given as slave"
    ]


def _mostly_copies(one: Matrix, other: Matrix) -> bool:
    compared = usable_rows(one) & usable_rows(other)
    return bool(compared.any() and are_copies(one[compared], other[compared]).sum() > len(one) / 2)


def _as_read(master: Spectra, slave: Spectra) -> tuple[Matrix, Matrix]:
    """Paired scans at the points that both have. Resampling and conversion would hide how they were rounded."""
    _, master_columns, slave_columns = np.intersect1d(master.x.round(2), slave.x.round(2), return_indices=True)
    if len(master_columns) < min(len(master.x), len(slave.x)) / 2:
        return np.empty((0, 2)), np.empty((0, 2))
    matches = pair(slave, master, "slave's standards", "master's standards").rows
    slave_rows = [row for row, found in enumerate(matches) if found]
    master_rows = [found[0] for found in matches if found]
    return master.y[master_rows][:, master_columns], slave.y[slave_rows][:, slave_columns]


def _foreignness(scans: Matrix, archived: Matrix, model: Model, test: SignatureTest) -> str | None:
    """What shows that the scans are another instrument's, as the end of a sentence about them."""
    known = usable_rows(archived)
    components = model.principal_components
    if known.sum() > len(scans) / 2:
        offset = np.median(scans[known] - archived[known], axis=0)
        level_limit = FOREIGN_LEVEL
        coherence_limit = FOREIGN_COHERENCE
        strength_limit = float(FOREIGN_STRENGTH)
    else:
        offset = np.median(scans, axis=0) - components.mean
        level_limit = FOREIGN_LEVEL_OF_NEW
        coherence_limit = FOREIGN_COHERENCE_OF_NEW
        leverage = np.mean(
            (components.basis @ offset)[:_MAIN_COMPONENTS] ** 2 / components.variances[:_MAIN_COMPONENTS]
        )
        strength_limit = FOREIGN_STRENGTH_OF_NEW * float(np.clip(leverage / _ORDINARY_LEVERAGE, 1, MOST_ALLOWANCE))

    signature = test.signature(scans)
    strength = signature.strength[signature.coherence > coherence_limit].max(initial=0)
    if strength > strength_limit:
        return (
            f"share a pattern that the calibration spectra lack ({strength:.3g} times their residual;"
            f" the limit is {strength_limit:.3g})"
        )
    level = np.sqrt(offset @ offset / components.variances.sum())
    if level > level_limit:
        return f"lie far from the calibration spectra ({level:.3g} times their spread; the limit is {level_limit})"
    return None


def _is_harmless(standards: Standards, archived: Matrix, model: Model) -> bool:
    """Whether the model reads the master's standards as it reads their archived scans, or as the laboratory does."""
    predicted = model.predict(standards.master)
    known = usable_rows(archived)
    if known.sum() >= _FEWEST_TO_VOUCH:
        shifts = predicted[known] - model.predict(archived[known])
        return bool((rms(shifts, axis=0) < HARMLESS_SHIFT * model.errors).all())
    errors = (predicted - standards.reference)[usable_rows(standards.reference)]
    return len(errors) >= _FEWEST_TO_VOUCH and bool((rms(errors, axis=0) < HARMLESS_ERROR * model.errors).all())


def _harm(standards: Standards, archived: Matrix, model: Model) -> str:
    """The shift that the transfer would pass on, where archived scans show it."""
    known = usable_rows(archived)
    if known.sum() < _FEWEST_TO_COMPARE:
        return ", which samples of another kind can also do"
    shifts = rms(model.predict(standards.master[known]) - model.predict(archived[known]), axis=0)
    worst = int(np.argmax(shifts / model.errors))
    return f", and would put {model.names[worst]} off by about {shifts[worst]:.3g}"
