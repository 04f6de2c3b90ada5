"""The checks of an output."""

from collections.abc import Callable, Iterable
from contextlib import closing

from nird.plugin_api.outputs import Output
from nird.prediction.pipeline import predict
from nird.testing.bench import calibrated_lab
from nird.testing.report import Report, outcome


def check_output(make: Callable[[], Output], delivered: Callable[[], Iterable[str]]) -> Report:
    """`make` gives a new output to one destination, empty at first; `delivered` reads its result IDs in order."""
    lab, model = calibrated_lab()
    results = predict(model, lab.master.take(range(3)), transfer=None)
    results[1] = results[1].flagged("invalid", 'a reason with "quotes", and an ü')

    def deliver(output: Output, first: int, end: int) -> str | None:
        output.write(results[first:end])
        expected, found = [each.result_id for each in results[:end]], list(delivered())
        if found == expected:
            return None
        return f"the destination should hold {end} results, once each and in order; its {len(found)} are not those"

    # The first stays open while the second writes, as after a crash.
    with closing(make()) as output:
        problem = deliver(output, 0, 2) or deliver(output, 2, 4)
        findings = [outcome(output.name, "delivery", problem, "Append and flush before write returns.")]
        if not problem:
            with closing(make()) as restarted:
                remedy = "Keep what is there, and skip each result_id that the destination already holds."
                findings.append(outcome(output.name, "repeated batch", deliver(restarted, 2, 6), remedy))
    return Report(tuple(findings))
