"""Run a recording through the detector, as the live station would have."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Protocol, TypeVar

import numpy as np
from pydantic import ValidationError

from spotmesh.detection.detector import NO_NETWORK, Detector
from spotmesh.detection.status import Status
from spotmesh.errors import InputError
from spotmesh.network import Network
from spotmesh.records import Alarm, Readings, Step
from spotmesh.settings.detection import Detection, Watch
from spotmesh.units import DAY, parse_budget, parse_duration

Given = TypeVar("Given", bound=Watch)

STRAY_SHARE = 0.01
STRAY_GAP = 180 * DAY


class Recorded(Protocol):
    @property
    def readings(self) -> Readings: ...
    @property
    def network(self) -> Network: ...


@dataclass(frozen=True)
class Replay:
    alarms: list[Alarm]
    """Each alarm as it last stood, in the order in which they opened."""
    changes: list[Alarm]
    """Every value that each alarm had, in order."""
    readings: int
    status: Status

    def as_json(self) -> dict[str, Any]:
        alarms = [alarm.as_json() for alarm in self.alarms]
        return {"readings": self.readings, "alarms": alarms, "status": self.status.as_json()}


def replay(
    readings: Readings | Recorded,
    network: Network | None = None,
    settings: Watch | None = None,
    *,
    step: float | str | None = None,
    false_alarms: float | str | None = None,
    interval: float | None = None,
    progress: Callable[[int, int], None] | None = None,
    on_step: Callable[[Step], None] | None = None,
) -> Replay:
    """The alarms in a recording. `step` and `false_alarms` are seconds, or written as in the settings.

    `interval` is the nodes' stated sampling interval, which is the step if no other is given.
    """
    if not isinstance(readings, Readings):
        network = network_for(network or NO_NETWORK, readings.network)
        readings = readings.readings
    settings = overridden(settings or Watch(), step, false_alarms)
    detector = Detector(settings, network or NO_NETWORK, interval, keep_steps=bool(on_step))
    changes = []
    for done, alarms in detector.play(strays_brought_in(readings), on_step):
        changes += alarms
        if progress:
            progress(done, len(readings))
    latest = {alarm.id: alarm for alarm in changes}
    alarms = sorted(latest.values(), key=lambda alarm: (alarm.opened, alarm.id))
    return Replay(alarms, changes, len(readings), detector.status())


def network_for(listed: Network, recorded: Network) -> Network:
    """The user's network, in the kind of coordinates that the rows use if it has none of its own."""
    if np.isfinite(listed.coordinates).any():
        if listed.geographic != recorded.geographic and np.isfinite(recorded.coordinates).any():
            raise InputError("the sites and the readings must both give lat,lon, or both x,y")
        return listed
    return replace(listed, geographic=recorded.geographic)


def overridden(
    settings: Given,
    step: float | str | None = None,
    false_alarms: float | str | None = None,
    direction: str | None = None,
) -> Given:
    """The settings with these keys of `[detection]` replaced, where they are given."""
    given = {
        "step": parse_duration(step) if isinstance(step, str) else step,
        "false_alarms": parse_budget(false_alarms) if isinstance(false_alarms, str) else false_alarms,
        "direction": direction,
    }
    changes = {name: value for name, value in given.items() if value is not None}
    try:
        detection = Detection.model_validate(settings.detection.model_dump() | changes)
    except ValidationError as error:
        raise InputError("{loc[0]}: {msg}".format(**error.errors()[0])) from error
    return settings.model_copy(update={"detection": detection})


def strays_brought_in(readings: Readings) -> Readings:
    """With no arrival times, a few readings dated far from all others are said to arrive at the nearer end.

    The detector then treats them as it would live: as a clock fault, not as a jump in time.
    """
    times, few = readings.received, int(max(STRAY_SHARE * len(readings), 1))
    if len(times) <= 4 * few or (times != readings.time).any():
        return readings
    gap = max(STRAY_GAP, times[-few - 1] - times[few])
    early, late = (
        np.flatnonzero(np.diff(times[: few + 1]) > gap),
        np.flatnonzero(np.diff(times[-few - 1 :]) > gap),
    )
    if not (len(early) or len(late)):
        return readings
    first = times[early[-1] + 1] if len(early) else times[0]
    last = times[-few - 1 + late[0]] if len(late) else times[-1]
    return replace(readings, received=times.clip(first, last))
