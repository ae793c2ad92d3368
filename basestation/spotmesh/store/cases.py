"""An alarm together with what people have done about it, and the audit trail."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from spotmesh.records import Alarm, Evidence, Severity
from spotmesh.units import iso

Verdict = Literal["real", "false"]

SAVE_CASE = "REPLACE INTO alarms VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"
FIND_CASES = "SELECT alarm, first, acknowledged, acknowledged_by, verdict, told FROM alarms"


@dataclass(frozen=True)
class Case:
    alarm: Alarm
    first: float
    """When its first revision was made."""
    acknowledged: float | None = None
    acknowledged_by: str | None = None
    verdict: Verdict | None = None
    told: dict[str, tuple[float, Severity]] = field(default_factory=dict)
    """By route: when it was last told, and the highest severity that it has been told of."""

    @property
    def state(self) -> Literal["open", "acknowledged", "cleared"]:
        if self.alarm.cleared is not None:
            return "cleared"
        return "open" if self.acknowledged is None else "acknowledged"

    def as_json(self) -> dict[str, Any]:
        return self.alarm.as_json() | {
            "state": self.state,
            "acknowledged": None if self.acknowledged is None else iso(self.acknowledged),
            "acknowledged_by": self.acknowledged_by,
            "verdict": self.verdict,
        }

    def as_row(self) -> tuple[Any, ...]:
        alarm = self.alarm
        handling = (self.first, self.acknowledged, self.acknowledged_by, self.verdict, json.dumps(self.told))
        return alarm.id, alarm.opened, alarm.cleared, dump_alarm(alarm), *handling

    @classmethod
    def from_row(cls, row: Sequence[Any]) -> "Case":
        alarm, first, acknowledged, acknowledged_by, verdict, told = row
        routes = {route: (time, severity) for route, (time, severity) in json.loads(told).items()}
        return cls(load_alarm(alarm), first, acknowledged, acknowledged_by, verdict, routes)


class Entry(NamedTuple):
    """A line of the audit trail."""

    time: float
    alarm: str | None
    who: str
    action: str
    text: str


def dump_alarm(alarm: Alarm) -> str:
    return json.dumps(
        vars(alarm) | {"evidence": [vars(part) for part in alarm.evidence]}, separators=(",", ":")
    )


def load_alarm(text: str | bytes) -> Alarm:
    fields = json.loads(text)
    evidence = tuple(Evidence(**part) for part in fields["evidence"])
    return Alarm(**fields | {"sites": tuple(fields["sites"]), "evidence": evidence})
