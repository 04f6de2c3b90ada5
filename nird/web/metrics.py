"""The status and the charts' alarms, as Prometheus reads them."""

from collections.abc import Iterable, Sequence

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from starlette.requests import Request
from starlette.responses import Response

from nird.daemon.status import InstrumentStatus, OutputStatus
from nird.store.results import stored_count
from nird.web.charts import Chart
from nird.web.dashboard import Dashboard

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
SERIES_LABELS = ("instrument", "product", "property")
CHART_LABELS = (*SERIES_LABELS, "check_sample")


class _LabCollector(Collector):
    def __init__(self, dashboard: Dashboard) -> None:
        self._dashboard = dashboard

    def collect(self) -> Iterable[Metric]:
        status = self._dashboard.status()
        yield GaugeMetricFamily("nird_healthy", "1 if nird status finds nothing wrong.", status.healthy)
        yield GaugeMetricFamily("nird_daemon_up", "1 if the daemon answers.", status.daemon == "running")
        with self._dashboard.store() as store:
            yield CounterMetricFamily("nird_results_total", "Results ever stored.", stored_count(store))
        yield from _status_gauges("instrument", status.instruments)
        yield from _status_gauges("output", status.outputs)
        yield from _trust_gauges(status.instruments)
        yield _alarm_gauge(self._dashboard.charts())


def _status_gauges(kind: str, statuses: Sequence[InstrumentStatus | OutputStatus]) -> Iterable[Metric]:
    for name, field, meaning in GAUGES[kind]:
        family = GaugeMetricFamily(f"nird_{kind}_{name}", meaning, labels=[kind])
        for status in statuses:
            value = status.health == "healthy" if field == "health" else getattr(status, field)
            if value is not None:
                family.add_metric([status.name], value)
        yield family


def _trust_gauges(instruments: Sequence[InstrumentStatus]) -> Iterable[Metric]:
    trusted = GaugeMetricFamily("nird_trusted", "1 if no doubt stands against it.", labels=SERIES_LABELS)
    bias = GaugeMetricFamily("nird_estimated_bias", "True minus predicted, while in doubt.", labels=SERIES_LABELS)
    for instrument in instruments:
        for trust in instrument.trust:
            labels = [instrument.name, trust.product, trust.property]
            trusted.add_metric(labels, trust.state == "ok")
            if trust.bias is not None:
                bias.add_metric(labels, trust.bias)
    return trusted, bias


def _alarm_gauge(charts: Iterable[Chart]) -> Metric:
    family = GaugeMetricFamily("nird_chart_alarm", "1 if a control chart has an alarm.", labels=CHART_LABELS)
    for chart in charts:
        labels = [getattr(chart, label) for label in CHART_LABELS]
        family.add_metric(labels, bool(chart.alarms))
    return family


def metrics(dashboard: Dashboard, _: Request) -> Response:
    """Every metric, in Prometheus's text format."""
    return Response(generate_latest(_LabCollector(dashboard)), media_type=CONTENT_TYPE_PLAIN_0_0_4)
