"""The checks of an output."""

from collections.abc import Callable, Iterable
from contextlib import closing

from nird.data.findings import WRONG_SERIAL
from nird.data.results import with_verdict
from nird.plugin_api.outputs import Output
from nird.prediction.pipeline import predict
from nird.testing.bench import calibrated_lab
from nird.testing.report import Report, outcome


def check_output(make: Callable[[], Output], delivered: Callable[[], Iterable[str]]) -> Report:
    """Check that an output delivers each result once and in order, after a crash too.

    Parameters
    ----------
    make
        Gives a new output to one destination, which is empty at first.
    delivered
        Reads the result IDs that the destination holds, in order.
    """
    lab, model = calibrated_lab()
    results = predict(model, lab.master.take(range(3)), transfer=None)
    results[1] = with_verdict(results[1], [WRONG_SERIAL.finding("invalid", stated="ü, 1", expected="2")])

    def deliver(output: Output, first: int, end: int) -> str | None:
        output.write(results[first:end])
        expected = [result.result_id for result in results[:end]]
        found = list(delivered())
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
