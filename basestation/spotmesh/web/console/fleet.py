"""The state of each site's node, and the changes that can be made to them."""

from spotmesh.settings.detection import BATTERY
from spotmesh.station import Station
from spotmesh.units import iso
from spotmesh.web.console.endpoints import Json, Question, time_of
from spotmesh.web.console.status import detector_status, last_heard, patience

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
    detector, now = detector_status(station), station.now()
    nodes, heard = station.nodes(), last_heard(station)
    batteries = {it.site: {"battery": it.value} for it in station.latest() if it.channel == BATTERY}
    sites = []
    for site in dict.fromkeys([*station.network.sites, *nodes]):
        node = nodes.get(site, {})
        last = max(filter(None, (heard.get(site), node.get("heard"))), default=None)
        quiet = last is None or (site in heard and now - heard[site] > patience(detector.step))
        entry = {
            "site": site,
            "heard": time_of(last),
            "quiet": quiet,
            "faults": detector.faults.get(site, ()),
        }
        sites.append(entry | batteries.get(site, {}) | _health(node))
    waiting = [
        entry | {"first": iso(entry["first"]), "last": iso(entry["last"])} for entry in station.waiting()
    ]
    recent = [
        reject._asdict() | {"time": iso(reject.time)} for reject in reversed(station.rejects.recent.copy())
    ]
    rejects = {"counts": dict(station.rejects.counts), "recent": recent[:MOST_REJECTS]}
    return {"sites": sites, "waiting": waiting, "rejects": rejects}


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
