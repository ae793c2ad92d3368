"""Routes by which programs watch: health, Prometheus metrics and CAP alerts."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import get_args

from prometheus_client import (
    CONTENT_TYPE_PLAIN_0_0_4,
    CollectorRegistry,
    Metric,
    ProcessCollector,
    generate_latest,
)
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from spotmesh.alarms.cap import cap_alert, cap_feed
from spotmesh.alarms.wording import Sender
from spotmesh.records import Kind
from spotmesh.station import Station
from spotmesh.web.guard import refusal

ALERTS_IN_FEED = 100


class StationMetrics(Collector):
    """It takes no lock, so a stalled station can still be scraped."""

    def __init__(self, station: Station) -> None:
        self._station = station

    def collect(self) -> Iterator[Metric]:
        station, outbox = self._station, self._station.alarms.outbox
        counts, cases = station.counts, station.alarms.open()
        kinds = dict.fromkeys(get_args(Kind), 0) | Counter(case.alarm.kind for case in cases)
        last = station.store.latest["received"].max(initial=0) / 1000
        yield GaugeMetricFamily("spotmesh_healthy", "1 while /healthz passes.", station.healthy())
        yield _by(
            GaugeMetricFamily,
            "problem",
            "What is wrong with the station.",
            "name",
            {one.name: 1 for one in station.problems()},
        )
        yield CounterMetricFamily("spotmesh_readings", "Readings taken in.", counts["stored"])
        yield CounterMetricFamily("spotmesh_duplicates", "Repeats that were dropped.", counts["duplicates"])
        yield CounterMetricFamily("spotmesh_frames", "Signed frames that were verified.", counts["frames"])
        yield _by(
            CounterMetricFamily, "rejected", "What was refused.", "cause", station.rejects.counts.copy()
        )
        yield GaugeMetricFamily(
            "spotmesh_readings_uncommitted", "Readings not on disk yet.", station.store.held
        )
        yield GaugeMetricFamily(
            "spotmesh_last_reading_timestamp_seconds", "When the last reading arrived.", last
        )
        yield GaugeMetricFamily(
            "spotmesh_sites_waiting", "Sites that wait to be adopted.", len(station.roster.waiting)
        )
        yield _by(GaugeMetricFamily, "alarms_open", "Alarms that have not cleared.", "kind", kinds)
        yield GaugeMetricFamily(
            "spotmesh_alarms_unacknowledged",
            "Open alarms that nobody has taken.",
            sum(case.state == "open" for case in cases),
        )
        yield _by(
            GaugeMetricFamily, "notifications_waiting", "Notices in the outbox.", "route", outbox.backlog()
        )
        yield _by(
            CounterMetricFamily,
            "notifications",
            "Notices that left the outbox.",
            "result",
            outbox.counts.copy(),
        )


def _by(
    family: type[CounterMetricFamily | GaugeMetricFamily],
    name: str,
    about: str,
    label: str,
    values: Mapping[str, int],
) -> Metric:
    metric = family(f"spotmesh_{name}", about, labels=[label])
    for key, value in values.items():
        metric.add_metric([key], value)
    return metric


def routes(station: Station, sender: Sender) -> list[Route]:
    registry = CollectorRegistry()
    registry.register(StationMetrics(station))
    ProcessCollector(registry=registry)

    async def health(request: Request) -> Response:
        # Anybody may ask, so it names the parts that are in trouble and says no more.
        parts, healthy = (
            sorted({problem.name.split()[0] for problem in station.problems()}),
            station.healthy(),
        )
        return JSONResponse(
            {"status": "ok" if healthy else "failing", "problems": parts}, 200 if healthy else 503
        )

    async def metrics(request: Request) -> Response:
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    def feed(request: Request) -> Response:
        alarms = [case.alarm for case in station.alarms.recent(ALERTS_IN_FEED)]
        return Response(cap_feed(alarms, sender, station.now()), media_type="application/atom+xml")

    def alert(request: Request) -> Response:
        if not (case := station.alarms.get(request.path_params["id"])):
            return refusal(404, "there is no such alarm")
        return Response(
            cap_alert(case.alarm, case.first, sender, station.network), media_type="application/cap+xml"
        )

    return [
        Route("/healthz", health),
        Route("/metrics", metrics),
        Route("/cap", feed),
        Route("/cap/{id}.xml", alert),
    ]
