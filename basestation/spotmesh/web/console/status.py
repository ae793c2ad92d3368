"""How the station stands, and the stream that tells a page when to ask again."""

import asyncio
import json
import zlib
from collections.abc import AsyncIterator
from contextlib import suppress
from functools import lru_cache

from starlette.datastructures import State

from spotmesh.detection import Status
from spotmesh.errors import InputError
from spotmesh.network import Network
from spotmesh.station import Station
from spotmesh.units import MINUTE, iso
from spotmesh.web.console.endpoints import Json, Question, time_of

STALE_STEPS = 3
PULSE = 0.25
PULSES_A_BEAT = 4


def detector_status(station: Station) -> Status:
    with station.lock:
        return station.replayed or station.detector.status()


def patience(step: float | None) -> float:
    """How long a site may be unheard before it is shown as giving no data."""
    return max(STALE_STEPS * (step or 5 * MINUTE), MINUTE)


def last_heard(station: Station) -> dict[str, float]:
    """When each site's newest reading arrived."""
    heard: dict[str, float] = {}
    for reading in station.latest():
        heard[reading.site] = max(reading.received, heard.get(reading.site, 0.0))
    return heard


def stored_span(station: Station) -> tuple[float, float]:
    """From the first reading to the present."""
    now = station.now()
    # A damaged database is among the station's problems, and must not hide them.
    with suppress(InputError):
        return min((station.archive.span() or (now,))[0], now), now
    return now, now


def status(station: Station, _: Question) -> Json:
    revision, network, detector = station.revision, station.network, detector_status(station)
    first, now = stored_span(station)
    heard = [time for site, time in last_heard(station).items() if site in network.index]
    reporting = sum(now - time <= patience(detector.step) for time in heard)
    replay = station.replayed is not None
    return {
        "title": station.settings.station.name,
        "replay": replay,
        "now": iso(now),
        "revision": revision,
        "network": _version(network),
        "first": iso(first),
        "heard": time_of(max(heard, default=None)),
        "stale": bool(heard) and not reporting and not replay,
        "sites": len(network.sites),
        "reporting": reporting,
        "waiting": len(station.waiting()),
        "step": detector.step,
        "learning": detector.learning,
        "channels": channels(station),
        "problems": [] if replay else [problem._asdict() for problem in station.problems()],
    }


def channels(station: Station) -> list[Json]:
    """Those that have readings: the declared ones first, and the nodes' housekeeping last."""
    settings = station.settings
    seen = {reading.channel for reading in station.latest()}
    names = sorted(seen | {*settings.channels} if seen else ())
    names.sort(
        key=lambda name: (name not in seen, settings.direction(name) == "none", name not in settings.channels)
    )
    shown = {"unit", "limit", "minimum"}
    return [{"name": name} | settings.channel(name).model_dump(include=shown) for name in names]


@lru_cache(maxsize=1)
def _version(network: Network) -> int:
    """Changes when the sites do, so that a page knows to fetch them again."""
    edges = b"" if network.edges is None else network.edges.tobytes()
    return zlib.crc32(
        json.dumps([network.sites, network.names]).encode() + network.coordinates.tobytes() + edges
    )


def detector(station: Station, _: Question) -> Json:
    rules = [rule.model_dump() for rule in station.settings.all_rules]
    return detector_status(station).as_json() | {"rules": rules}


async def events(station: Station, server: State) -> AsyncIterator[str]:
    """A message a second, so that silence means that the station is lost, and one at once for an alarm."""
    while not getattr(server, "stopping", False):
        alarms = station.alarms.revision
        yield json.dumps({"now": iso(station.now()), "revision": station.revision})
        for _ in range(PULSES_A_BEAT):
            await asyncio.sleep(PULSE)
            if station.alarms.revision != alarms or getattr(server, "stopping", False):
                break
