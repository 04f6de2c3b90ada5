"""The checks of a transfer method. Each returns what is wrong, or None."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from nird.chemometrics.validation import rms
from nird.errors import UsageError, about
from nird.files.artifacts import dumps, load
from nird.model.artifact import Probes
from nird.model.transfer import Arrays, Transfer, Transferred, apply_method
from nird.plugin_api.contracts import TransferMethod
from nird.plugin_api.options import checked_options, options_of, restore
from nird.plugin_api.registry import Registry
from nird.testing.bench import NEW, OTHER_STANDARDS, Bench, label
from nird.testing.fresh_process import reload_elsewhere
from nird.testing.report import Finding, Report, outcome

# Predictions within this share of RMSECV are the same: it leaves room for rounding alone.
SAME_PREDICTION = 1e-4
SAME_ABSORBANCE = 1e-6
# A transfer must bring the difference from the master below this share of what it was.
IMPROVED_RATIO = 0.9


def shapes_and_values(bench: Bench) -> str | None:
    """The method gives finite arrays of the right shape, with or without reference values."""
    bench.runs = list(bench.run_candidates(bench.standards))
    if not bench.runs:
        return f"it refuses {len(bench.standards)} good standards with every candidate"
    for known, which in ((0, "no"), (5, "only some")):
        reference = bench.standards.reference.copy()
        reference[known:] = np.nan
        with about(f"when {which} standards have reference values"):
            list(bench.run_candidates(replace(bench.standards, reference=reference)))
    return None


def inputs_unchanged(bench: Bench) -> str | None:
    """The standards, the spectra and the model are as they were."""
    changed = [name for name, digest in bench.input_digests().items() if digest != bench.digests_before[name]]
    return f"it changed {' and '.join(changed)}" if changed else None


def determinism(bench: Bench) -> str | None:
    """A second fit to the same standards gives the same, whatever was fitted in between."""
    for first in bench.runs:
        plugin = restore(bench.method, options_of(first.plugin))
        # Cross-validation uses one instance for fit after fit.
        bench.run(plugin, bench.standards_at(OTHER_STANDARDS))
        again = bench.run(plugin, bench.standards)
        if not _same_arrays(first.fitted, again.fitted):
            return f"{label(plugin)}, a second fit to the same standards gives other arrays"
        change = _change(bench, first.output, again.output)
        if change:
            return f"{label(plugin)}, a second run on the same spectra {change}"
    return None


def alone_equals_batch(bench: Bench) -> str | None:
    """A spectrum's result does not depend on those that come with it."""
    for plugin, fitted, _ in bench.runs:
        together = apply_method(plugin, fitted, bench.model, bench.spectra)
        with about(f"{label(plugin)}, on one spectrum"):
            singly = [apply_method(plugin, fitted, bench.model, spectrum[None]) for spectrum in bench.spectra]
        stacked = Transferred(
            spectra=np.vstack([output.spectra for output in singly]),
            predictions=np.vstack([output.predictions for output in singly]),
        )
        change = _change(bench, together, stacked)
        if change:
            return f"{label(plugin)}, taking spectra one at a time {change}"
    return None


def round_trip(bench: Bench) -> str | None:
    """A saved transfer gives the same predictions in a new process."""
    template = bench.fit_transfer(Registry().baseline.name, {})
    files = []
    for plugin, fitted, output in bench.runs:
        options = options_of(plugin)
        probes = Probes(bench.spectra, output.predictions)
        transfer = replace(template, method=plugin.name, options=options, fitted=fitted, probes=probes)
        try:
            files.append(dumps(transfer))
        except TypeError as error:
            return f"{label(plugin)}, the options cannot be stored: {error}"
        for name, stored in load(files[-1], Transfer).options.items():
            if repr(stored) != repr(options[name]):
                return f"the option {name} is {options[name]!r}, but comes back from a file as {stored!r}"
    return reload_elsewhere(bench.method, bench.model, files)


def few_standards(bench: Bench) -> str | None:
    """With few standards the method works or refuses, but does not crash."""
    # Three are the fewest that nird takes, and holding one out leaves two.
    for count in (5, 3, 2):
        with about(f"on {count} standards"):
            list(bench.run_candidates(bench.standards_at(range(count))))
    return None


def improvement(bench: Bench) -> str | None:
    """On new samples, the transfer brings the slave's predictions closer to the master's."""
    model = bench.model
    transfer = bench.fit_transfer(bench.method.name, bench.options)
    on_master = model.predict(bench.lab.master.y[NEW])
    before = rms(model.predict(bench.spectra) - on_master, axis=0)
    after = rms(transfer.apply(model, bench.spectra).predictions - on_master, axis=0)
    for name, old, new in zip(model.names, before, after, strict=True):
        if not new < IMPROVED_RATIO * old:
            return f"{name} on new samples is {new:.3g} from the master's, against {old:.3g} with no transfer"
    return None


def _same_arrays(one: Arrays, other: Arrays) -> bool:
    if one.keys() != other.keys():
        return False
    return all(np.array_equal(one[name], other[name], equal_nan=True) for name in one)


def _change(bench: Bench, one: Transferred, other: Transferred) -> str | None:
    moved = np.abs(one.predictions - other.predictions)
    if not (moved <= SAME_PREDICTION * bench.model.errors).all():
        return f"moves a prediction by {moved.max():.3g}"
    if not np.allclose(one.spectra, other.spectra, rtol=0, atol=SAME_ABSORBANCE):
        return "changes the transformed spectra"
    return None


class Check(NamedTuple):
    """A call that says what is wrong, and what to tell the author then."""

    problem: Callable[[Bench], str | None]
    remedy: str


SHAPES = "shapes and values"
INPUTS = "inputs unchanged"
DETERMINISM = "determinism"
IMPROVEMENT = "improvement"
BATCH = "alone equals in a batch"
CHECKS = {
    SHAPES: Check(
        shapes_and_values,
        "Return all that is learnt from fit, as a dict of numeric arrays and not on self, and finite arrays of the"
        " shape given from transform and correct.",
    ),
    INPUTS: Check(inputs_unchanged, "Make new arrays: write x = x - y, not x -= y."),
    DETERMINISM: Check(determinism, "Seed any random generator inside fit, and keep nothing between calls."),
    BATCH: Check(alone_equals_batch, "Treat each row by itself, and compute means and scales in fit."),
    "round trip": Check(
        round_trip,
        "Return all that is learnt from fit, not in a global, and make options numbers, text, booleans,"
        " None or tuples of these.",
    ),
    "few standards": Check(
        few_standards, "Offer candidates that suit len(standards), or raise nird.DataError with the number needed."
    ),
    IMPROVEMENT: Check(improvement, "Check the direction: transform maps the slave to the master."),
}


def check_transfer(method: type[TransferMethod], /, **options: Any) -> Report:
    """Check a transfer method on a simulated pair of instruments, at every combination of its candidates.

    It must return finite arrays of the right shape, leave its inputs alone, repeat itself, treat each spectrum by
    itself, survive saving and loading, cope with few standards, and bring the slave closer to the master.

    Parameters
    ----------
    method : subclass of nird.TransferMethod
        The class, not an instance. It must stand at the top level of its module.
    **options
        Options to hold fixed, as `--set` does.

    Returns
    -------
    Report
        A finding for each check. Call its `require` in a test.

    Raises
    ------
    UsageError
        If `method` is no such class, or an option is wrong.
    """
    if not (isinstance(method, type) and issubclass(method, TransferMethod) and hasattr(method, "name")):
        raise UsageError(f"check_transfer takes a subclass of nird.TransferMethod with a name; got {method!r}")
    bench = Bench(method, checked_options(method, options))
    findings: dict[str, Finding] = {}
    for name, check in CHECKS.items():
        reason = _reason_to_skip(name, method, findings)
        if reason:
            findings[name] = Finding(method.name, name, "skipped", reason)
            continue
        try:
            problem = check.problem(bench)
        except Exception as error:
            problem = str(error) or type(error).__name__
            # NumPy stops a write to a read-only input at once, in the first run.
            if name == SHAPES and "read-only" in problem:
                name = INPUTS
        findings[name] = outcome(method.name, name, problem, CHECKS[name].remedy)
        if problem and name in (SHAPES, INPUTS):
            for unreached in CHECKS.keys() - findings.keys():
                findings[unreached] = Finding(method.name, unreached, "skipped", f'fix "{name}" first')
            break
    return Report(tuple(findings[name] for name in CHECKS))


def _reason_to_skip(name: str, method: type[TransferMethod], earlier: dict[str, Finding]) -> str | None:
    if name != IMPROVEMENT:
        return None
    if method.is_baseline:
        return "it is the baseline"
    if "FAILED" in (earlier[DETERMINISM].status, earlier[BATCH].status):
        return "nird does not fit a method that fails the above"
    return None
