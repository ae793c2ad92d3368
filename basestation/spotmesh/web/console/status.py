"""How the station stands, and the stream that tells a page when to ask again."""

import asyncio
import json
import zlib
from collections.abc import AsyncIterator
from contextlib import suppress
from functools import lru_cache

from starlette.datastructures import State

from spotmesh.errors import InputError
from spotmesh.network import Network
from spotmesh.settings import Settings
from spotmesh.station import Station
from spotmesh.units import iso
from spotmesh.web.console.endpoints import Json, Question, time_of
from spotmesh.web.console.presence import Presence, detector_status

PULSE = 0.25
PULSES_A_BEAT = 4


def stored_span(station: Station) -> tuple[float, float]:
    """From the first reading to the present."""
    now = station.now()
    # A damaged database is among the station's problems, and must not hide them.
    with suppress(InputError):
        return min((station.archive.span() or (now,))[0], now), now
    return now, now


def status(station: Station, _: Question) -> Json:
    revision, present, replay = station.revision, Presence(station), station.replayed is not None
    first, now = stored_span(station)
    return {
        "title": station.settings.station.name,
        "replay": replay,
        "now": iso(now),
        "revision": revision,
        "network": _version(present.network),
        "first": iso(first),
        "heard": time_of(max(present.heard.values(), default=None)),
        "stale": present.stale and not replay,
        "sites": len(present.network.sites),
        "reporting": sum(present.is_reporting(*entry) for entry in present.heard.items()),
        "waiting": len(station.waiting()),
        "step": present.detector.step,
        "learning": present.detector.learning,
        "channels": [_channel(station, name) for name in channel_names(station.settings, present)],
        "problems": [] if replay else [problem._asdict() for problem in station.problems()],
    }


def channel_names(settings: Settings, present: Presence) -> list[str]:
    """Those that have readings: the declared ones first, and the nodes' housekeeping last."""
    names = {reading.channel for reading in present.latest if reading.site in present.network.index}
    return sorted(
        names, key=lambda name: (settings.direction(name) == "none", name not in settings.channels, name)
    )


def _channel(station: Station, name: str) -> Json:
    stated = station.settings.channel(name).model_dump(include={"unit", "limit", "minimum"})
    return {"name": name, "direction": station.settings.direction(name)} | stated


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
