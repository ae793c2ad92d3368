"""Follow hotspots over time: identity, type, heading, speed, likely source and the sites downstream."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from spotmesh.errors import InputError
from spotmesh.network import Network
from spotmesh.records import Alarm
from spotmesh.triage.flow import flow_of
from spotmesh.triage.lineage import GRACE, Sites, follow
from spotmesh.triage.motion import Type, centre_of, motion_of
from spotmesh.triage.tracks import Sighting, Track

WINDOW = 20
"""A hotspot's type, heading and speed are judged on its last this many sightings."""


@dataclass(eq=False)
class _Course:
    """One hotspot's sites by time, and its dealings with others."""

    name: str
    slices: dict[float, Sites]
    earlier: dict[float, Sites] = field(default_factory=dict)
    """Sightings from before those, which bear only on its source."""
    events: list[tuple[float, Type]] = field(default_factory=list)
    split_from: str | None = None
    merged_into: str | None = None

    def split(self, child: "_Course") -> None:
        began, child.split_from = min(child.slices), self.name
        child.earlier |= {time: sites for time, sites in self.slices.items() if time < began}
        for course in (self, child):
            course.events.append((began, "splitting"))

    def absorb(self, other: "_Course", time: float) -> None:
        other.merged_into = self.name
        for course in (self, other):
            course.events.append((time, "merging"))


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
    slices = {time: frozenset(sites) for time, sites in _with_gaps(raised).items()}
    return [_describe(course, network, flow) for course in _courses(slices, network)]


def track_alarms(
    histories: Iterable[Sequence[Alarm]], network: Network, *, flow: bool = True
) -> dict[str, Track]:
    """The track of each hotspot alarm, by its id. Each history is one alarm's revisions, oldest first."""
    hotspots = [history for history in histories if history[-1].kind == "hotspot"]
    found = [(history[-1], course) for history in hotspots if (course := _course_of(history, network)).slices]
    found.sort(key=lambda pair: pair[0].opened)
    for number, (alarm, course) in enumerate(found):
        for later, other in found[number + 1 :]:
            if alarm.cleared is not None and later.opened > alarm.cleared:
                break
            if later.channel == alarm.channel:
                _relate(alarm, course, later, other)
    return {alarm.id: _describe(course, network, flow) for alarm, course in found}


def _courses(slices: dict[float, Sites], network: Network) -> list[_Course]:
    times = sorted(slices)
    courses = {
        life: _Course(str(name), {times[number]: sites for number, sites in life.slices.items()})
        for name, life in enumerate(follow((slices[time] for time in times), network), 1)
    }
    for life, course in courses.items():
        if life.split_from:
            courses[life.split_from].split(course)
        if life.merged_into:
            courses[life.merged_into].absorb(course, times[life.last + 1])
    return list(courses.values())


def _course_of(history: Sequence[Alarm], network: Network) -> _Course:
    """An alarm is one hotspot, but its parts may come together or draw apart."""

    def known(sites: Iterable[str]) -> Sites:
        return frozenset(network.index[site] for site in sites if site in network.index)

    last, live = history[-1], [alarm for alarm in history if alarm.cleared is None] or history
    slices = {alarm.updated: sites for alarm in live if (sites := known(alarm.involved))}
    parts = _courses(dict(list(slices.items())[-2 * WINDOW :]), network)
    events = [event for part in parts for event in part.events]
    return _Course(last.id, slices, {last.opened: known(last.sites)}, events)


def _relate(alarm: Alarm, course: _Course, later: Alarm, other: _Course) -> None:
    """An alarm split off or merged if most of its sites changed hands as it opened or cleared."""
    if later.opened in other.slices:
        before, after = _around(course, later.opened)
        if before and after and _mostly(other.slices[later.opened], before[-1] - after[-1]):
            course.split(other)
    for ended, lost, heir in ((alarm.cleared, course, other), (later.cleared, other, course)):
        if ended is not None and max(heir.slices) >= ended and (taken := _around(heir, ended)[1]):
            held = _around(heir, min(lost.slices))[0][-1:]
            if _mostly(lost.slices[max(lost.slices)], frozenset[int]().union(*taken).difference(*held)):
                heir.absorb(lost, ended)


def _around(course: _Course, moment: float) -> tuple[list[Sites], list[Sites]]:
    """The sightings before a moment, and the first few from it on."""
    before = [sites for time, sites in course.slices.items() if time < moment]
    return before, list(course.slices.values())[len(before) :][:GRACE]


def _mostly(sites: Sites, among: Sites) -> bool:
    return 2 * len(sites & among) > len(sites)


def _describe(course: _Course, network: Network, flow: bool) -> Track:
    centres = np.array([centre_of(sites, network) for sites in course.slices.values()])
    path = tuple(
        Sighting(
            time,
            tuple(network.sites[site] for site in sorted(sites)),
            tuple(at) if np.isfinite(at[0]) else None,
        )
        for (time, sites), at in zip(course.slices.items(), centres.tolist(), strict=True)
    )
    recent = list(course.slices)[-WINDOW:]
    event = max((event for event in course.events if event[0] >= recent[0]), default=None)
    if event and event[0] <= recent[-1]:
        # The centre jumps at a merge or a split, and that is no movement.
        recent = [time for time in recent if time >= event[0]]
    slices = [course.slices[time] for time in recent]
    motion = motion_of(np.array(recent), slices, centres[-len(recent) :], network)
    found = Track(
        course.name, event[1] if event else motion.type, motion.heading, motion.speed, path, len(recent)
    )
    found = replace(found, split_from=course.split_from, merged_into=course.merged_into)
    if not flow or (water := flow_of(network)) is None:
        return found
    onsets: dict[int, float] = {}
    for time, sites in sorted([*course.earlier.items(), *course.slices.items()], key=lambda pair: pair[0]):
        onsets |= dict.fromkeys(sites - onsets.keys(), time)
    source = water.source(onsets)
    return replace(
        found, source=network.sites[source], downstream=tuple(water.downstream(slices[-1], source, onsets))
    )


def _with_gaps(raised: dict[float, set[int]]) -> dict[float, set[int]]:
    """A list of raised sites omits calm steps. Put a few back, so that separate events stay apart."""
    times = sorted(raised)
    if not np.isfinite(times).all():
        raise InputError("each sighting needs a time")
    gaps = np.diff(times)
    step = float(np.median(gaps)) if len(gaps) else 0.0
    calm = [times[at] + step * count for at in np.flatnonzero(gaps > 6 * step) for count in range(1, 5)]
    return raised | {time: set() for time in calm}
