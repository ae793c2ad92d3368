"""Who is told what, and when."""

from collections import Counter
from collections.abc import Iterable
from typing import Literal

from spotmesh.records import Severity
from spotmesh.settings.station import Notify
from spotmesh.store.cases import Case

Event = Literal["opened", "escalated", "reminder", "cleared", "changed"]
RANK: dict[Severity, int] = {"info": 0, "warning": 1, "critical": 2}
FEED = "#mqtt"
"""The route of every change to the broker. No route of the user's can have this name."""


def name_routes(routes: Iterable[Notify]) -> dict[str, Notify]:
    """Names that give away no secret, and stay the same when a URL's password is corrected."""
    named, uses = {}, Counter[str]()
    for route in routes:
        scheme, separator, _ = route.url.get_secret_value().partition("://")
        name = (route.name or (scheme if separator and scheme.isalnum() else "")).lstrip("#") or "notify"
        uses[name] += 1
        named[name if uses[name] == 1 else f"{name}-{uses[name]}"] = route
    return named


def due(case: Case, name: str, route: Notify, now: float, *, silenced: bool) -> Event | None:
    """Why a route should be told of an alarm now, if it should."""
    alarm, told = case.alarm, case.told.get(name)
    if alarm.cleared is not None and told:
        return "cleared" if route.all_clear else None
    wanted = RANK[alarm.severity] >= RANK[route.severity] and (not route.kinds or alarm.kind in route.kinds)
    if silenced or not wanted or case.verdict == "false":
        return None
    if not told:
        # An acknowledgement covers what was known then. A later rise in severity undoes it.
        return "opened" if case.acknowledged is None else None
    if RANK[alarm.severity] > RANK[told[1]]:
        return "escalated"
    if case.acknowledged is None and alarm.severity != "info" and route.remind_every != "never":
        return "reminder" if now - told[0] >= route.remind_every else None
    return None
