"""The operator's console: its pages, and the JSON API behind them (docs/api.md)."""

from sse_starlette import EventSourceResponse
from starlette.routing import BaseRoute, Route

from spotmesh.station import Station
from spotmesh.web.console import alarms, dossier, fleet, series, sitemap, status
from spotmesh.web.console.endpoints import Api, Question
from spotmesh.web.console.pages import page_routes


def routes(station: Station) -> list[BaseRoute]:
    api = Api(station)
    return [
        Route("/api/events", lambda request: EventSourceResponse(status.events(station, request.app.state))),
        api.get("status", status.status, Question),
        api.get("detector", status.detector, Question),
        api.get("network", sitemap.network, Question),
        api.get("map", sitemap.snapshot, sitemap.Moment),
        api.get("layer", sitemap.layer, Question),
        api.get("floor-plan", sitemap.floor_plan, Question),
        api.get("timeline", series.timeline, series.Timeline),
        api.get("periodic", series.periodic, series.Periodic),
        api.get("alarms", alarms.listing, alarms.Listing),
        api.get("alarms/{alarm}", dossier.dossier, dossier.Named),
        api.post("alarms/{alarm}/acknowledge", alarms.acknowledge, alarms.Acknowledgement),
        api.post("alarms/{alarm}/notes", alarms.note, alarms.Note),
        api.post("alarms/{alarm}/mark", alarms.mark, alarms.Mark),
        api.post("alarms/{alarm}/silence", alarms.silence, alarms.Hush),
        api.get("silences", alarms.silences, Question),
        api.post("silences/{silence}/lift", alarms.lift, Question),
        api.get("fleet", fleet.fleet, Question),
        api.post("fleet/adopt", fleet.adopt, fleet.Adoption),
        api.post("fleet/dismiss", fleet.dismiss, fleet.Site),
        api.post("fleet/thresholds", fleet.set_thresholds, fleet.Thresholds),
        *page_routes(station.settings.console),
    ]
