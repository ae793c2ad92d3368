"""Replay a recording once, and at each event branch off a copy of the detector that sees it.

So every event meets the detector as it really stood at that moment, and no event disturbs another.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from spotmesh.detection import Detector
from spotmesh.detection.detector import CHUNK
from spotmesh.network import Network
from spotmesh.planning.backtest.events import Event, inject
from spotmesh.records import Alarm, Readings
from spotmesh.settings.detection import Watch

STATISTICAL = ""
"""Stands where a rule's name would, for the alarms that share the budget."""
GRACE_STEPS = 4
"""A branch runs this far past its event, because a step may wait for late sites before it closes."""


@dataclass(frozen=True, eq=False)
class Ground:
    """What all trials share."""

    readings: Readings
    network: Network
    step: float
    events: Sequence[Event]
    """In order of their starts."""


@dataclass(frozen=True)
class Catch:
    delay: float
    precision: float
    """The share of the sites named that the event had reached or would reach."""
    recall: float


@dataclass(frozen=True)
class Trial:
    background: list[Alarm]
    """The alarms of the recording as it is."""
    catches: list[dict[str, Catch]]
    """For each event, by what caught it."""


def source(alarm: Alarm) -> str:
    return alarm.cause if alarm.kind == "rule" else STATISTICAL


def run_trial(ground: Ground, settings: Watch) -> Trial:
    readings, arrived = ground.readings, np.maximum.accumulate(ground.readings.received)
    detector = Detector(settings, ground.network, keep_steps=False)
    background: dict[str, Alarm] = {}
    branches, fed = [], 0
    for start, events in groupby(ground.events, lambda event: event.start):
        first = int(np.searchsorted(arrived, start))
        background |= {alarm.id: alarm for alarm in _feed(detector, readings[fed:first], start)}
        saved, fed = detector.snapshot(), first
        for event in events:
            horizon = event.end + GRACE_STEPS * ground.step
            ahead = readings[first : np.searchsorted(arrived, horizon)]
            changed = inject(event, ahead, settings.channel(event.channel), ground.step)
            branch = Detector.restore(saved, settings, ground.network, keep_steps=False)
            branches.append(
                [alarm for alarm in _feed(branch, changed, horizon) if alarm.id not in background]
            )
    changes = _feed(detector, readings[fed:], None)
    background |= {alarm.id: alarm for alarm in changes}
    alarms = [alarm for alarm in background.values() if alarm.kind != "fault"]
    return Trial(alarms, [_catches(*pair, alarms) for pair in zip(ground.events, branches, strict=True)])


def _feed(detector: Detector, readings: Readings, until: float | None) -> list[Alarm]:
    parts = (readings[start : start + CHUNK] for start in range(0, len(readings), CHUNK))
    alarms = [alarm for part in parts for alarm in detector.feed(part).alarms]
    return [*alarms, *(detector.finish() if until is None else detector.advance(until)).alarms]


def _about(event: Event, alarms: Iterable[Alarm]) -> list[Alarm]:
    during = (alarm for alarm in alarms if event.start <= alarm.opened <= event.end and alarm.kind != "fault")
    return [
        alarm
        for alarm in during
        if alarm.channel in (event.channel, None) and {*alarm.sites} & {*event.sites}
    ]


def _catches(event: Event, changes: list[Alarm], background: list[Alarm]) -> dict[str, Catch]:
    """Each source's first alarm that names one of the event's sites, unless it came without the event too."""
    anyway = {source(alarm) for alarm in _about(event, background)}
    # A spike that its neighbours confirm is restated as a hotspot: its first time and its last sites count.
    named = {alarm.id: alarm.sites for alarm in _about(event, changes)}
    catches: dict[str, Catch] = {}
    for alarm in _about(event, changes):
        if source(alarm) not in anyway and source(alarm) not in catches:
            right = len({*named[alarm.id]} & {*event.sites})
            shares = right / len(named[alarm.id]), right / len(event.sites)
            catches[source(alarm)] = Catch(alarm.opened - event.start, *shares)
    return catches
