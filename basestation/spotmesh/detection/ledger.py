"""The alarms that are open, and every change to them."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from hashlib import blake2s
from typing import Any

from spotmesh.detection.atlas import Atlas, Names
from spotmesh.records import Alarm, Step
from spotmesh.settings.detection import Watch


@dataclass
class Findings:
    alarms: list[Alarm] = field(default_factory=list)
    """Each alarm that opened, changed or cleared, as it then stood, in order."""
    steps: list[Step] = field(default_factory=list)


@dataclass
class Ledger:
    open: dict[str, Alarm] = field(default_factory=dict)


@dataclass
class Context:
    """What every part of detection reads, and where it reports."""

    settings: Watch
    atlas: Atlas
    channels: Names
    ledger: Ledger
    findings: Findings = field(default_factory=Findings)

    def site_names(self, sites: Iterable[int]) -> tuple[str, ...]:
        return tuple(self.atlas.sites.names[site] for site in sites)

    def open(self, time: float, **facts: Any) -> str:
        """Open an alarm with these fields. Returns its id."""
        time = round(float(time), 3)
        key = repr((time, *(facts[name] for name in ("kind", "channel", "cause", "sites"))))
        while (name := blake2s(key.encode(), digest_size=6).hexdigest()) in self.ledger.open:
            key += "+"
        facts.setdefault("updated", time)
        self._publish(Alarm(id=name, opened=time, **facts))
        return name

    def revise(self, name: str, time: float, **changes: Any) -> None:
        alarm = self.ledger.open[name]
        self._publish(replace(alarm, updated=max(alarm.updated, round(float(time), 3)), **changes))

    def clear(self, name: str, time: float, why: str = "", summary: str = "") -> None:
        """`why` is for an alarm that ends in some other way than by things going back to normal."""
        alarm = self.ledger.open[name]
        cleared = max(alarm.opened, round(float(time), 3))
        self.revise(name, cleared, cleared=cleared, summary=f"{summary or alarm.summary} {why}".rstrip())
        del self.ledger.open[name]

    def _publish(self, alarm: Alarm) -> None:
        self.ledger.open[alarm.id] = alarm
        self.findings.alarms.append(alarm)
