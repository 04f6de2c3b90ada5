"""The checks of a transfer method. Each returns what is wrong, or None."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from nird.chemometrics.validation import rms
from nird.errors import UsageError, about
from nird.files.artifacts import dumps, load
from nird.model.artifact import Probes
from nird.model.transfer import Transfer, Transferred, apply_method
from nird.plugin_api.contracts import TransferMethod
from nird.plugin_api.options import checked_options, options_of, restore
from nird.plugin_api.registry import Registry
from nird.testing.bench import NEW, OTHER_STANDARDS, Bench, label
from nird.testing.fresh_process import reload_elsewhere
from nird.testing.report import Finding, Report, outcome

# Predictions within this share of RMSECV are the same: it leaves room for rounding alone.
SAME_PREDICTION, SAME_ABSORBANCE = 1e-4, 1e-6
IMPROVED_RATIO = 0.9


def shapes_and_values(bench: Bench) -> str | None:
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
    changed = [name for name, digest in bench.inputs().items() if digest != bench.before[name]]
    return f"it changed {' and '.join(changed)}" if changed else None


def determinism(bench: Bench) -> str | None:
    for first in bench.runs:
        plugin = restore(bench.method, options_of(first.plugin))
        # Cross-validation uses one instance for fit after fit.
        bench.run(plugin, bench.pair(OTHER_STANDARDS))
        again = bench.run(plugin, bench.standards)
        if again.fitted.keys() != first.fitted.keys() or not all(
            np.array_equal(array, again.fitted[name], equal_nan=True) for name, array in first.fitted.items()
        ):
            return f"{label(plugin)}, a second fit to the same standards gives other arrays"
        if change := _change(bench, first.output, again.output):
            return f"{label(plugin)}, a second run on the same spectra {change}"
    return None


def alone_equals_batch(bench: Bench) -> str | None:
    for plugin, fitted, _ in bench.runs:
        together = apply_method(plugin, fitted, bench.model, bench.spectra)
        with about(f"{label(plugin)}, on one spectrum"):
            singly = [apply_method(plugin, fitted, bench.model, each[None]) for each in bench.spectra]
        if change := _change(bench, together, Transferred(*map(np.vstack, zip(*singly, strict=True)))):
            return f"{label(plugin)}, taking spectra one at a time {change}"
    return None


def round_trip(bench: Bench) -> str | None:
    template, files = bench.fit_transfer(Registry().baseline.name, {}), []
    for plugin, fitted, output in bench.runs:
        options, probes = options_of(plugin), Probes(bench.spectra, output.predictions)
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
    # Three are the fewest that nird takes, and holding one out leaves two.
    for count in (5, 3, 2):
        with about(f"on {count} standards"):
            list(bench.run_candidates(bench.pair(range(count))))
    return None


def improvement(bench: Bench) -> str | None:
    model, transfer = bench.model, bench.fit_transfer(bench.method.name, bench.options)
    on_master = model.predict(bench.lab.master.y[NEW])
    before = rms(model.predict(bench.spectra) - on_master, axis=0)
    after = rms(transfer.apply(model, bench.spectra).predictions - on_master, axis=0)
    for name, old, new in zip(model.names, before, after, strict=True):
        if not new < IMPROVED_RATIO * old:
            return f"{name} on new samples is {new:.3g} from the master's, against {old:.3g} with no transfer"
    return None


def _change(bench: Bench, one: Transferred, other: Transferred) -> str | None:
    moved = np.abs(one.predictions - other.predictions)
    if not (moved <= SAME_PREDICTION * bench.model.errors).all():
        return f"moves a prediction by {moved.max():.3g}"
    if not np.allclose(one.spectra, other.spectra, rtol=0, atol=SAME_ABSORBANCE):
        return "changes the transformed spectra"
    return None


class Check(NamedTuple):
    problem: Callable[[Bench], str | None]
    remedy: str


SHAPES, INPUTS = "shapes and values", "inputs unchanged"
BATCH = "alone equals in a batch"
CHECKS = {
    SHAPES: Check(
        shapes_and_values,
        "Return all that is learnt from fit, as a dict of numeric arrays and not on self, and finite arrays of the"
        " shape given from transform and correct.",
    ),
    INPUTS: Check(inputs_unchanged, "Make new arrays: write x = x - y, not x -= y."),
    "determinism": Check(determinism, "Seed any random generator inside fit, and keep nothing between calls."),
    BATCH: Check(alone_equals_batch, "Treat each row by itself, and compute means and scales in fit."),
    "round trip": Check(
        round_trip,
        "Return all that is learnt from fit, not in a global, and make options numbers, text, booleans,"
        " None or tuples of these.",
    ),
    "few standards": Check(
        few_standards, "Offer candidates that suit len(standards), or raise nird.DataError with the number needed."
    ),
    "improvement": Check(improvement, "Check the direction: transform maps the slave to the master."),
}


def check_transfer(method: type[TransferMethod], /, **options: Any) -> Report:
    """Check a method at every combination of its candidates. `options` are fixed, as by `--set`."""
    if not (isinstance(method, type) and issubclass(method, TransferMethod) and hasattr(method, "name")):
        raise UsageError(f"check_transfer takes a subclass of nird.TransferMethod with a name; got {method!r}")
    bench = Bench(method, checked_options(method, options))
    findings: dict[str, Finding] = {}
    for name, check in CHECKS.items():
        if name == "improvement" and method.is_baseline:
            findings[name] = Finding(method.name, name, "skipped", "it is the baseline")
            continue
        if name == "improvement" and any(findings[each].status == "FAILED" for each in ("determinism", BATCH)):
            findings[name] = Finding(method.name, name, "skipped", "nird does not fit a method that fails the above")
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
            break
    return Report(
        tuple(findings.get(each, Finding(method.name, each, "skipped", f'fix "{name}" first')) for each in CHECKS)
    )
