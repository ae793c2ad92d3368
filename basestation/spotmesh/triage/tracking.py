"""Follow hotspots over time: identity, type, heading, speed, likely source and the sites downstream."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from spotmesh.errors import InputError
from spotmesh.network import Network
from spotmesh.records import Alarm
from spotmesh.triage.flow import Downstream, flow_of
from spotmesh.triage.lineage import Life, Sites, follow
from spotmesh.triage.motion import Motion, Type, centre_of, motion_of
from spotmesh.units import HOUR, count_of, iso

WINDOW = 20
"""A hotspot's type, heading and speed are those of its last this many sightings."""
_COMPASS = ("north", "north-east", "east", "south-east", "south", "south-west", "west", "north-west")


@dataclass(frozen=True)
class Sighting:
    time: float
    sites: tuple[str, ...]
    centre: tuple[float, ...] | None
    """As in `Network.coordinates`."""


@dataclass(frozen=True)
class Track:
    id: str
    type: Type
    heading: float | None
    """Degrees clockwise from north (from +y on a plane). None unless the centre clearly moves."""
    speed: float | None
    """Metres a second."""
    path: tuple[Sighting, ...]
    source: str | None = None
    downstream: tuple[Downstream, ...] = ()
    split_from: str | None = None
    merged_into: str | None = None

    @property
    def sites(self) -> tuple[str, ...]:
        return self.path[-1].sites

    @property
    def compass(self) -> str | None:
        return None if self.heading is None else _COMPASS[round(self.heading / 45) % 8]

    @property
    def summary(self) -> str:
        sizes = [len(sighting.sites) for sighting in self.path[-WINDOW:]]
        was = f"from {sizes[0]} to " if self.type in ("expanding", "contracting") else ""
        text = (
            f"{self.type.capitalize() if len(sizes) > 1 else 'Seen once'}, {was}{count_of(sizes[-1], 'site')}"
        )
        if self.speed is not None:
            hourly = float(f"{self.speed * HOUR:.2g}")
            text += f", heading {self.compass} at " + (
                f"{hourly / 1000:g} km/h" if hourly >= 1000 else f"{hourly:g} m/h"
            )
        if self.source is not None:
            text += f"; likely source at or just above {self.source}"
        if self.downstream:
            text += f"; {count_of(len(self.downstream), 'site')} downstream, first {self.downstream[0].site}"
        return text + "."

    def as_json(self) -> dict[str, Any]:
        return vars(self) | {
            "summary": self.summary,
            "compass": self.compass,
            "began": iso(self.path[0].time),
            "seen": iso(self.path[-1].time),
            "sites": list(self.sites),
            "downstream": [vars(site) for site in self.downstream],
            "path": [{"time": iso(at.time), "size": len(at.sites), "centre": at.centre} for at in self.path],
        }


def track(
    sightings: Iterable[tuple[float, Collection[str]]], network: Network, *, flow: bool = True
) -> list[Track]:
    """Follow the hotspots in (Unix seconds, raised sites) pairs of any order. The oldest comes first.

    The network's edges are taken to run downstream, unless `flow` is false or all are listed both ways.
    """
    raised: dict[float, set[int]] = defaultdict(set)
    for time, sites in sightings:
        if unknown := [site for site in sites if site not in network.index]:
            raise InputError(f"site {unknown[0]!r} is not in the network")
        raised[time].update(network.index[site] for site in sites)
    story = _Story(_with_gaps(raised), network)
    names = {life: str(number) for number, life in enumerate(story.lives, 1)}
    return [story.describe(life, names, story.onsets(life) if flow else {}) for life in story.lives]


def track_alarms(
    histories: Iterable[Sequence[Alarm]], network: Network, *, flow: bool = True
) -> dict[str, Track]:
    """The track of each hotspot alarm, by its id. Each history is one alarm's revisions, oldest first."""
    channels: dict[str | None, list[Sequence[Alarm]]] = defaultdict(list)
    for history in histories:
        if history[-1].kind == "hotspot":
            channels[history[-1].channel].append(history)
    tracks: dict[str, Track] = {}
    for alarms in channels.values():
        for together in _overlapping(alarms):
            tracks |= _track_together(together, network, flow)
    return tracks


def table_of(tracks: Iterable[Track]) -> tuple[list[str], list[list[object]]]:
    """Column names and rows, for people."""
    return ["Hotspot", "First seen", "Last seen", "Lately"], [
        [found.id, iso(found.path[0].time), iso(found.path[-1].time), found.summary] for found in tracks
    ]


class _Story:
    """Every hotspot in a run of sightings."""

    def __init__(self, raised: dict[float, set[int]], network: Network) -> None:
        self.network, self.times = network, sorted(raised)
        self.lives = follow((frozenset(raised[time]) for time in self.times), network)
        self.events: dict[Life, list[tuple[int, Type]]] = defaultdict(list)
        for life in self.lives:
            for kin in (life, life.split_from) if life.split_from else ():
                self.events[kin].append((life.first, "splitting"))
            for kin in (life, life.merged_into) if life.merged_into else ():
                self.events[kin].append((life.last + 1, "merging"))

    def onsets(self, life: Life) -> dict[int, float]:
        """When each site was first raised, in this hotspot or the one that it split from."""
        onsets: dict[int, float] = {}
        inherited = life.split_from.slices.items() if life.split_from else ()
        for number, sites in (*(pair for pair in inherited if pair[0] < life.first), *life.slices.items()):
            onsets |= dict.fromkeys(sites - onsets.keys(), self.times[number])
        return onsets

    def describe(self, life: Life, names: dict[Life, str], onsets: dict[int, float]) -> Track:
        centres = np.array([centre_of(sites, self.network) for sites in life.slices.values()])
        path = tuple(
            Sighting(self.times[number], self._ids(sites), tuple(centre) if np.isfinite(centre[0]) else None)
            for (number, sites), centre in zip(life.slices.items(), centres.tolist(), strict=True)
        )
        recent = list(life.slices)[-WINDOW:]
        event = max((event for event in self.events[life] if event[0] >= recent[0]), default=None)
        if event and event[0] <= life.last:
            # The centre jumps at a merge or a split, and that is no movement.
            recent = [number for number in recent if number >= event[0]]
        times, slices = (
            np.array([self.times[number] for number in recent]),
            [life.slices[number] for number in recent],
        )
        motion: Motion = motion_of(times, slices, centres[-len(recent) :], self.network)
        parent, heir = (names.get(kin) if kin else None for kin in (life.split_from, life.merged_into))
        kind = event[1] if event else motion.type
        found = Track(
            names[life], kind, motion.heading, motion.speed, path, split_from=parent, merged_into=heir
        )
        if not onsets or (flow := flow_of(self.network)) is None:
            return found
        source = flow.source(onsets)
        below = flow.downstream(life.slices[life.last], source, onsets)
        return replace(found, source=self.network.sites[source], downstream=tuple(below))

    def _ids(self, sites: Sites) -> tuple[str, ...]:
        return tuple(self.network.sites[site] for site in sorted(sites))


def _with_gaps(raised: dict[float, set[int]]) -> dict[float, set[int]]:
    """A list of raised sites omits calm steps. Put a few back, so that separate events stay apart."""
    times = sorted(raised)
    if not np.isfinite(times).all():
        raise InputError("each sighting needs a time")
    gaps = np.diff(times)
    step = float(np.median(gaps)) if len(gaps) else 0.0
    calm = [times[at] + step * count for at in np.flatnonzero(gaps > 6 * step) for count in range(1, 5)]
    return raised | {time: set() for time in calm}


def _overlapping(histories: list[Sequence[Alarm]]) -> list[list[Sequence[Alarm]]]:
    """Runs of alarms that were open at the same time. Only those can merge or split."""
    runs: list[list[Sequence[Alarm]]] = []
    end = -np.inf
    for history in sorted(histories, key=lambda history: history[0].updated):
        if history[0].updated > end:
            runs.append([])
        runs[-1].append(history)
        end = max(end, history[-1].cleared or np.inf)
    return runs


def _track_together(histories: list[Sequence[Alarm]], network: Network, flow: bool) -> dict[str, Track]:
    changes: dict[float, list[Alarm]] = defaultdict(list)
    for alarm in (alarm for history in histories for alarm in history):
        changes[alarm.updated].append(alarm)
    current: dict[str, set[int]] = {}
    raised: dict[float, set[int]] = {}
    latest: dict[str, tuple[int, set[int]]] = {}
    for number, time in enumerate(sorted(changes)):
        for alarm in changes[time]:
            current[alarm.id] = {network.index[site] for site in alarm.involved if site in network.index}
        # An alarm known only from its last, cleared, revision still gets that one sighting.
        for alarm in (alarm for alarm in changes[time] if alarm.cleared is not None and alarm.id in latest):
            current.pop(alarm.id, None)
        latest |= {name: (number, sites) for name, sites in current.items() if sites}
        raised[time] = set().union(*current.values())
        for alarm in (alarm for alarm in changes[time] if alarm.cleared is not None):
            current.pop(alarm.id, None)
    story = _Story(raised, network)
    lives = {
        name: max(story.lives, key=lambda life: len(sites & life.slices.get(number, frozenset())))
        for name, (number, sites) in latest.items()
    }
    names, tracks = {life: name for name, life in lives.items()}, {}
    for alarm in (history[0] for history in histories if history[0].id in lives):
        life = lives[alarm.id]
        opening = {network.index[site]: alarm.opened for site in alarm.sites if site in network.index}
        onsets = story.onsets(life) | (opening if alarm.opened < alarm.updated else {})
        tracks[alarm.id] = story.describe(life, names | {life: alarm.id}, onsets if flow else {})
    return tracks
