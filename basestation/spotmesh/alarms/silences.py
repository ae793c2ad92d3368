"""A time during which some alarms page nobody. They are still raised, stored and shown."""

from dataclasses import dataclass
from typing import Any

from spotmesh.records import Alarm
from spotmesh.units import iso

STATION_CAUSE = "station: "
"""Begins the cause of an alarm about the station itself."""


@dataclass(frozen=True)
class Silence:
    id: str
    until: float
    sites: tuple[str, ...]
    """Empty: every site."""
    channel: str | None
    kind: str | None
    reason: str
    who: str

    def covers(self, alarm: Alarm) -> bool:
        if self.kind not in (None, alarm.kind) or self.channel not in (None, alarm.channel):
            return False
        if alarm.cause.startswith(STATION_CAUSE):
            return self.kind == "fault" and not self.sites
        # Work at one site must not hide an event that reaches the next.
        involved = {part.site for part in alarm.evidence} or set(alarm.sites)
        return not self.sites or (bool(involved) and involved <= set(self.sites))

    def describe(self) -> str:
        scope = [f"{self.kind or 'all'} alarms"]
        scope += [f"of {self.channel}"] if self.channel else []
        scope += ["at " + ", ".join(self.sites)] if self.sites else []
        return f"{' '.join(scope)} until {iso(round(self.until))}" + (
            f": {self.reason}" if self.reason else ""
        )

    def as_json(self) -> dict[str, Any]:
        return vars(self) | {"until": iso(self.until), "sites": list(self.sites)}
