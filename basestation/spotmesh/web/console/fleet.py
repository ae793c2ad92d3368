"""The state of each site's node, and the changes that can be made to them."""

from spotmesh.settings.detection import BATTERY
from spotmesh.station import Station
from spotmesh.units import iso
from spotmesh.web.console.endpoints import Json, Question, time_of
from spotmesh.web.console.presence import Presence

MOST_REJECTS = 20
_HEALTH = (
    "battery",
    "backlog",
    "dropped",
    "clock_error",
    "parent",
    "hops",
    "rssi",
    "gateway",
    "failing",
    "pending",
    "channels",
    "changes",
)


class Site(Question):
    site: str


class Adoption(Site):
    position: tuple[float, float] | None = None


class Thresholds(Site):
    thresholds: dict[str, float] | None = None
    low_thresholds: dict[str, float] | None = None


def fleet(station: Station, _: Question) -> Json:
    present, nodes = Presence(station), station.nodes()
    batteries = {it.site: {"battery": it.value} for it in present.latest if it.channel == BATTERY}
    sites = [
        _site(present, site, nodes.get(site, {})) | batteries.get(site, {})
        for site in dict.fromkeys([*present.network.sites, *nodes])
    ]
    waiting = [
        entry | {"first": iso(entry["first"]), "last": iso(entry["last"])} for entry in station.waiting()
    ]
    recent = [
        reject._asdict() | {"time": iso(reject.time)} for reject in reversed(station.rejects.recent.copy())
    ]
    rejects = {"counts": dict(station.rejects.counts), "recent": recent[:MOST_REJECTS]}
    return {"sites": sites, "waiting": waiting, "rejects": rejects}


def _site(present: Presence, site: str, node: Json) -> Json:
    heard = node.get("heard") or present.heard.get(site)
    quiet, faults = not present.is_reporting(site, heard), present.detector.faults.get(site, ())
    return {"site": site, "heard": time_of(heard), "quiet": quiet, "faults": faults} | _health(node)


def _health(node: Json) -> Json:
    health = {key: node[key] for key in _HEALTH if node.get(key) is not None}
    if "thresholds" in node:
        health["thresholds"] = [
            {"channel": channel, "side": "above" if on > off else "below", "level": on}
            for channel, on, off in node["thresholds"]
        ]
    return health


def adopt(station: Station, who: str, body: Adoption) -> Json:
    station.adopt(body.site, who, body.position)
    return body.model_dump()


def dismiss(station: Station, who: str, body: Site) -> Json:
    station.dismiss(body.site, who)
    return body.model_dump()


def set_thresholds(station: Station, who: str, body: Thresholds) -> Json:
    station.configure_node(body.site, who, body.thresholds, body.low_thresholds)
    return {"site": body.site} | _health(station.nodes().get(body.site, {}))
