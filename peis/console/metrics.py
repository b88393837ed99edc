"""The overview as Prometheus metrics."""

from collections.abc import Iterator

import msgspec
from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from peis.history.values.selection import is_named_secret
from peis.ontology.functionality import Port
from peis.operate.overview import Overview
from peis.runtime.system import Status
from peis.space.counters import Counters


class _Collector(Collector):
    def __init__(self, overview: Overview, patterns: list[str]) -> None:
        self._overview, self._patterns = overview, patterns

    def collect(self) -> Iterator[Metric]:
        overview = self._overview
        states = GaugeMetricFamily("peis_component_state", "1 for its state.", labels=["component", "device", "state"])
        for row in overview.components():
            states.add_metric([row.name, row.device, row.state], 1)
        restarts = CounterMetricFamily("peis_device_restarts", "Ends of its process.", labels=["device"])
        for name, device in overview.devices().items():
            restarts.add_metric([name], device.restarts)
        tasks = GaugeMetricFamily("peis_task_state", "1 for its state.", labels=["task", "state"])
        costs = GaugeMetricFamily("peis_task_cost", "The cost of its configuration.", labels=["task"])
        for report, _ in overview.reports():
            tasks.add_metric([report.name, report.state], 1)
            if report.cost is not None:
                costs.add_metric([report.name], report.cost)
        yield from (states, restarts, tasks, costs)

        # Each command's process has a name of its own, which would make a series of its own.
        processes = {
            (p.host, p.device): p for p in overview.processes() if not p.device.startswith(("cli-", "console-"))
        }
        for field in msgspec.structs.fields(Counters):
            family = GaugeMetricFamily if field.name == "queued" else CounterMetricFamily
            metric = family(
                f"peis_updates_{field.name}", f"Updates {field.name} in a process.", labels=["host", "device"]
            )
            for labels, process in processes.items():
                metric.add_metric(labels, getattr(process.counters, field.name))
            yield metric
        if self._patterns:
            yield self._values()

    def _values(self) -> Metric:
        overview, labels = self._overview, ["address", "type", "unit", "room"]
        family = GaugeMetricFamily("peis_value", "A number, or 1 for true and 0 for false.", labels=labels)
        found = {address: t for each in self._patterns for address, t in overview.feed(each).latest.items()}
        outputs, statuses = overview.outputs(), overview.statuses()
        for address, t in sorted(found.items()):
            if t.is_state and isinstance(t.value, int | float) and not is_named_secret(address):
                port = outputs.get(address, Port(t.key, "")).bind(statuses.get(t.owner, Status()).bound)
                about = port.type, port.unit(overview.ontology()), port.properties.get("room", "")
                family.add_metric([address, *about], t.value)
        return family


def render(overview: Overview, patterns: list[str]) -> bytes:
    registry = CollectorRegistry(auto_describe=False)
    registry.register(_Collector(overview, patterns))
    return generate_latest(registry)
