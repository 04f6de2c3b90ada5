"""The status and the charts' alarms, as Prometheus reads them."""

from collections.abc import Iterable

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from starlette.requests import Request
from starlette.responses import Response

from nird.store.results import stored_count
from nird.web.dashboard import Lab

# For each kind of thing in the status: the metric, its field and its meaning.
GAUGES = {
    "instrument": [
        ("healthy", "health", "1 if the instrument is healthy."),
        ("last_file_age_seconds", "last_file_age_seconds", "Since its last file that gave a result."),
        ("backlog_files", "backlog", "Files that wait to be read."),
        ("rejected_files", "rejected", "Files that could not be used."),
        ("unmatched_files", "unmatched", "Files of no configured product."),
    ],
    "output": [
        ("healthy", "health", "1 if the output is healthy."),
        ("behind_results", "behind", "Results not yet delivered."),
        ("behind_seconds", "behind_seconds", "The age of the oldest of them."),
    ],
}
CHART_LABELS = ("instrument", "product", "property", "check_sample")


class _LabCollector(Collector):
    def __init__(self, lab: Lab) -> None:
        self._lab = lab

    def collect(self) -> Iterable[Metric]:
        status = self._lab.status()
        yield GaugeMetricFamily("nird_healthy", "1 if nird status finds nothing wrong.", status.healthy)
        yield GaugeMetricFamily("nird_daemon_up", "1 if the daemon answers.", status.daemon == "running")
        with self._lab.store() as store:
            yield CounterMetricFamily("nird_results_total", "Results ever stored.", stored_count(store))
        for kind, gauges in GAUGES.items():
            for name, field, meaning in gauges:
                family = GaugeMetricFamily(f"nird_{kind}_{name}", meaning, labels=[kind])
                for each in getattr(status, f"{kind}s"):
                    if (value := getattr(each, field)) is not None:
                        family.add_metric([each.name], value == "healthy" if field == "health" else value)
                yield family
        family = GaugeMetricFamily("nird_chart_alarm", "1 if a control chart has an alarm.", labels=CHART_LABELS)
        for chart in self._lab.charts():
            family.add_metric([getattr(chart, label) for label in CHART_LABELS], bool(chart.alarms))
        yield family


def metrics(lab: Lab, _: Request) -> Response:
    return Response(generate_latest(_LabCollector(lab)), media_type=CONTENT_TYPE_PLAIN_0_0_4)
