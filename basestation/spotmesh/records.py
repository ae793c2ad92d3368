"""What passes between ingest, the store, detection and the console. Times are Unix seconds, to the ms."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from enum import IntFlag
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from spotmesh.units import iso

Kind = Literal["hotspot", "regional", "spike", "rule", "fault"]
Severity = Literal["info", "warning", "critical"]


class Flag(IntFlag):
    """What is known about a reading beside its value."""

    RESTAMPED = 1
    """Its own time could not be right, so it is kept under its arrival time."""
    CACHED = 2
    """A retained or republished value: no vote, and no proof that the sensor is alive."""
    URGENT = 4
    """The node saw it above its own threshold."""
    UNWATCHED = 8
    """Its site was waiting to be adopted: stored, but kept from detection."""


@dataclass(frozen=True, eq=False)
class Readings:
    """Readings as columns of equal length, in order of arrival."""

    sites: Sequence[str]
    channels: Sequence[str]
    site: NDArray[np.int32]
    """Indices into `sites`."""
    channel: NDArray[np.int32]
    """Indices into `channels`."""
    time: NDArray[np.float64]
    received: NDArray[np.float64]
    """When each arrived. A recording with no arrival times repeats `time`."""
    value: NDArray[np.float64]
    flags: NDArray[np.uint8]
    position: NDArray[np.float64] | None = None
    """A row per reading, as in `Network.coordinates`; NaN where a reading brings none."""

    def __len__(self) -> int:
        return len(self.value)

    def __getitem__(self, rows: slice | NDArray[Any]) -> "Readings":
        columns = {field.name: getattr(self, field.name) for field in fields(self)[2:]}
        return replace(self, **{name: column[rows] for name, column in columns.items() if column is not None})


@dataclass(frozen=True)
class Evidence:
    """One site's part in an alarm, in the channel's units."""

    site: str
    value: float | None = None
    normal: float | None = None
    score: float = 0.0
    """Distance from normal, in the site's usual spreads."""
    membership: float = 1.0
    """How sure it is, from 0 to 1, that the site belongs to the event."""


@dataclass(frozen=True)
class Alarm:
    """An alarm as it stood at `updated`. Each change gives a new value with the same id."""

    id: str
    """URL-safe, and the same whenever the same readings are fed again."""
    kind: Kind
    channel: str | None
    severity: Severity
    opened: float
    updated: float
    sites: tuple[str, ...]
    """Those named when it opened."""
    evidence: tuple[Evidence, ...]
    """Those involved now, strongest first."""
    summary: str
    cause: str = ""
    """The rule's name, the kind of fault, or the detector."""
    strength: float = 1.0
    """The evidence as a multiple of what opens such an alarm."""
    recurrence: float | None = None
    """Mean seconds between episodes this strong on this network."""
    late: bool = False
    cleared: float | None = None

    @property
    def involved(self) -> tuple[str, ...]:
        """The sites that more likely than not belong to it now."""
        return tuple(part.site for part in self.evidence if part.membership >= 0.5) or self.sites

    def as_json(self) -> dict[str, Any]:
        times = {"opened": self.opened, "updated": self.updated, "cleared": self.cleared}
        return (
            vars(self)
            | {name: None if time is None else iso(time) for name, time in times.items()}
            | {"sites": list(self.sites), "evidence": [vars(part) for part in self.evidence]}
        )


@dataclass(frozen=True, eq=False)
class Step:
    """How one channel stood in one closed step, an entry per site, NaN where unknown."""

    channel: str
    end: float
    sites: Sequence[str]
    value: NDArray[np.float32]
    low: NDArray[np.float32]
    """With `high`, the site's normal band in the channel's units."""
    high: NDArray[np.float32]
    score: NDArray[np.float32]
