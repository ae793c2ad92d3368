"""One event is one alarm: it opens, grows, moves, and clears with hysteresis.

While a site is in an alarm nothing is learnt from it, so an event that lasts never becomes its own normal.
"""

from dataclasses import dataclass, field

import numpy as np

from spotmesh.detection.erratic import Erratic
from spotmesh.detection.event import (
    CLEARLY,
    CRITICAL,
    LASTING,
    NETWORK,
    OLD,
    Event,
    Key,
    Member,
    Scene,
    Trigger,
)
from spotmesh.detection.scores import FUSED
from spotmesh.detection.series import SCALES, SPANS
from spotmesh.detection.shifts import Shifts
from spotmesh.detection.signals import Signals
from spotmesh.scanning.compiled import Flags

YOUNG = 2
"""Steps within which a spike may turn out to be the start of something wider, under the same id."""
ONSET = 8
"""Steps after which a member is hidden from the detectors, so that they look for other events."""
RAISED, CONFIRMING = 1.5, 5.0
"""In spreads: what counts a channel into a fused alarm, and what a neighbour needs to confirm a spike."""

EVIDENT = 1.25
"""The strength from which an alarm that lasts is taken for a real event. A brief one must be CRITICAL."""
CROWD = 16
SPANS_KEPT = 1000


@dataclass
class Events:
    open: list[Event] = field(default_factory=list)
    shifts: Shifts = field(default_factory=Shifts)
    erratic: Erratic = field(default_factory=Erratic)
    spans: dict[str, tuple[float, float]] = field(default_factory=dict)
    """When the latest cleared events began and ended, in case one is marked as real."""
    raised: int = 0
    steps: int = 0
    changed: bool = False
    """Whether the sites in confirmed alarms may have changed."""

    @property
    def busy(self) -> bool:
        return bool(self.open or self.shifts.open or self.erratic.records)

    @property
    def known_real(self) -> bool:
        return any(event.real for event in self.open)

    def confirmed(self) -> list[Key]:
        return [key for event in self.open if event.kind != "spike" for key in event.members]

    def hidden(self, signals: Signals) -> Flags:
        """By view and column, what belongs to an alarm that is past its onset."""
        hidden = np.zeros((len(signals.z), signals.z.shape[2]), np.bool_)
        for event in self.open:
            for (track, column), member in event.members.items():
                if self.steps - member.joined >= ONSET:
                    hidden[track + 1, column] = hidden[FUSED, column] = True
        return hidden

    def lone(self, signals: Signals) -> Flags:
        """The sites with a spike, which must not make a hotspot of their calm neighbours."""
        lone = np.zeros(signals.z.shape[2], np.bool_)
        for event in self.open:
            if event.kind == "spike":
                lone[list(event.columns)] = True
        return lone[1:]

    def sudden(
        self, scene: Scene, trigger: Trigger, value: float, score: float, time: float, late: bool
    ) -> None:
        """A spike in a step that is still open."""
        # A wide event brings a spike from every site. The first few tell enough until the step closes.
        if any(
            one.kind == "regional" or (one.began > self.steps and len(one.members) >= CROWD)
            for one in self.open
        ):
            return
        track, (column,) = trigger.view - 1, trigger.columns
        normal = float(scene.signals.shown(track)[1][column - 1])
        member = Member(trigger.sign, self.steps + 1, 1.0, value, normal, score)
        event = self._take(scene, trigger, {(track, column): member}, time)
        if event.kind == "spike":
            self._publish(scene, event, time, late)

    def review(self, scene: Scene, triggers: list[Trigger]) -> None:
        self.changed = True
        kinds = {event: event.kind for event in self.open}
        for event in list(self.open):
            self._follow(scene, event)
        for trigger in triggers:
            if members := self._members(scene, trigger):
                self._take(scene, trigger, members, scene.end - SPANS[trigger.scale, 0] * scene.step)
        for event in list(self.open):
            self._grow(scene, event)
        for event in [event for event in self.open if event.kind == "spike"]:
            self._absorb(scene, event)
        for event in list(self.open):
            if kinds.get(event, event.kind) != event.kind:
                self._promote(scene, event)
            self._publish(scene, event, scene.end)
            self._hand_over(scene, event)
            # Its newest members are not hidden yet, so an event on the move goes on raising the scores.
            shows = any(self.steps - one.joined <= ONSET for one in event.members.values())
            lasts = self.steps - event.began > YOUNG and any(not one.quiet for one in event.members.values())
            if shows and event.strength >= (EVIDENT if lasts else CRITICAL):
                scene.budget.note_event()
        self.shifts.review(scene)
        self.erratic.review(scene)

    def dismiss(self, scene: Scene, event: Event, time: float, why: str) -> None:
        """Close an alarm and take the present levels as normal."""
        for track, column in event.members:
            scene.signals.accept(track, column)
        self._close(scene, event, time, why)

    def _members(self, scene: Scene, trigger: Trigger) -> dict[Key, Member]:
        """The channels and sites that a trigger names, less those whose change is too small to matter."""
        signals, members = scene.signals, {}
        for track in (
            np.flatnonzero(signals.witnesses).tolist() if trigger.view == FUSED else [trigger.view - 1]
        ):
            values, normals = signals.shown(track)
            for column, membership in trigger.columns.items():
                z, sign = signals.z[track + 1, trigger.scale, column], trigger.sign
                if trigger.view == FUSED:
                    sign = int(signals.tracks["direction"][track]) or (1 if z > 0 else -1)
                value, normal = values[column - 1], normals[column - 1]
                if column == NETWORK:
                    value, normal = signals.typical(track)
                small = signals.least[track] > max(sign * (value - normal), 0)
                if not small and (trigger.view != FUSED or sign * z >= RAISED):
                    members[track, column] = Member(sign, self.steps, membership, value, normal, sign * z)
        return members if trigger.kind != "hotspot" or len({column for _, column in members}) > 1 else {}

    def _take(self, scene: Scene, trigger: Trigger, members: dict[Key, Member], since: float) -> Event:
        """Add members to the event that they belong to, or begin one."""
        event = self._event_for(scene, trigger.kind, {column for _, column in members})
        if event is None:
            began = min(member.joined for member in members.values())
            event = Event(trigger.kind, began, since, trigger.strength, dict(scene.budget.peaks))
            self.open.append(event)
            self.raised += 1
        elif event.kind == "spike" and trigger.kind != "spike":
            event.kind, event.strength = trigger.kind, trigger.strength
        elif event.kind == trigger.kind:
            event.strength = max(event.strength, trigger.strength)
        event.abrupt |= trigger.scale < SCALES - 1
        for key, member in members.items():
            owner = next((other for other in self.open if key in other.members), event)
            known = owner.members.setdefault(key, member)
            known.quiet, known.membership = 0, member.membership
            scene.signals.series["held"][key] = True
        return event

    def _event_for(self, scene: Scene, kind: str, columns: set[int]) -> Event | None:
        touching = _with_neighbours(scene, columns)
        for event in self.open:
            # Next to an old alarm, something sudden is news.
            live = {column for (_, column), one in event.members.items() if self.steps - one.joined < OLD}
            if (columns & event.columns or touching & live) and (
                event.kind != "regional" or kind == "regional"
            ):
                return event
        for event in self.open:
            age = self.steps - event.began
            if event.kind == "regional" and (kind == "spike" or age <= ONSET):
                return event
            if event.kind == "spike" and kind != "hotspot" and age <= (YOUNG if kind == "regional" else -1):
                return event
        return None

    def _follow(self, scene: Scene, event: Event) -> None:
        """Let go of the members that are back to normal, and clear the alarm when too few are left."""
        gone = event.follow(scene)
        blind = any(event.members[key].blind for key in gone)
        self._note_if_alone(scene, event, gone)
        for key in gone:
            del event.members[key]
            scene.signals.release(*key)
        if event.is_over:
            self._close(
                scene, event, scene.end, "Its sensors have no vote now, so this is no all-clear." * blind
            )

    def _grow(self, scene: Scene, event: Event) -> None:
        """Take in neighbours that are clearly up. Two neighbours in a spike confirm each other."""
        if event.kind == "regional":
            return
        signals, layout = scene.signals, scene.context.atlas.layout
        held, excess = signals.series["held"], signals.series["excess"]
        for (track, column), member in list(event.members.items()):
            for other in (site + 1 for site in layout.around(column - 1)):
                least = CLEARLY if event.kind == "hotspot" else CONFIRMING
                if not held[track, other] and member.sign * excess[track, other] >= least:
                    changes = member.sign * signals.z[track + 1, :, other]
                    trigger = Trigger("", track + 1, int(changes.argmax()), member.sign, 1.0, {other: 0.9})
                    if changes.max() >= least:
                        event.members |= self._members(scene, trigger)
                        held[track, other] = (track, other) in event.members
                if (track, other) in event.members:
                    event.kind = "hotspot"

    def _absorb(self, scene: Scene, spike: Event) -> None:
        """A spike that a hotspot has reached is part of it."""
        touching = _with_neighbours(scene, spike.columns)
        for event in self.open:
            if event.kind == "hotspot" and touching & event.columns:
                event.members, spike.members = event.members | spike.members, {}
                self._close(scene, spike, scene.end, "It goes on as part of a hotspot alarm.")
                return

    def _promote(self, scene: Scene, event: Event) -> None:
        """A spike has proved wider. If it is old news by now, the wider event is a new alarm."""
        event.weight, event.at_its_height = 0.0, ""
        if self.steps - event.began > YOUNG:
            scene.context.clear(event.alarm, scene.end, f"It goes on as part of a {event.kind} alarm.")
            event.alarm, event.began = "", self.steps
            self.raised += 1
        else:
            facts = event.facts(scene)
            sites = tuple(part.site for part in facts["evidence"])
            scene.context.revise(
                event.alarm, scene.end, opened=scene.end, sites=sites, cause=event.kind, **facts
            )
            event.told = self._gist(event)

    def _publish(self, scene: Scene, event: Event, time: float, late: bool = False) -> None:
        if not event.members:
            self._close(scene, event, time, "")
            return
        event.most = max(event.most, len(event.columns))
        if not event.alarm:
            facts = event.facts(scene)
            sites = tuple(part.site for part in facts["evidence"])
            event.alarm = scene.context.open(time, sites=sites, cause=event.kind, late=late, **facts)
        elif self._gist(event) != event.told and not all(member.quiet for member in event.members.values()):
            scene.context.revise(event.alarm, time, **event.facts(scene))
        event.told = self._gist(event)
        weight = sum(member.score for member in event.members.values())
        if weight > 1.1 * event.weight:
            event.weight, event.at_its_height = weight, event.facts(scene)["summary"]

    def _gist(self, event: Event) -> list[object]:
        worst = max(member.peak for member in event.members.values())
        return [sorted(event.members), round(4 * np.log(event.strength)), round(worst / 2)]

    def _hand_over(self, scene: Scene, event: Event) -> None:
        """Turn what has only settled at a new level into a notice, so that the alarm hides no later event."""
        settled = event.settled(scene)
        self._note_if_alone(scene, event, settled)
        raised = [key for key in settled if event.members[key].level >= LASTING]
        if raised:
            self.shifts.begin(scene, event, raised)
        for key in settled:
            scene.signals.accept(*key)
            del event.members[key]
        if settled and event.is_over:
            why = "It has not gone back to normal, and goes on as a notice." if raised else ""
            self._close(scene, event, scene.end, why)

    def _note_if_alone(self, scene: Scene, event: Event, leaving: list[Key]) -> None:
        if event.kind == "spike" and event.alarm and event.most == 1:
            for key in leaving:
                self.erratic.note(scene, event, key)

    def _close(self, scene: Scene, event: Event, time: float, why: str) -> None:
        for key in event.members:
            scene.signals.release(*key)
        event.members.clear()
        self.open.remove(event)
        self.changed = True
        self.raised -= not event.alarm
        if event.alarm:
            scene.context.clear(event.alarm, time, why, event.at_its_height)
            self.spans[event.alarm] = (event.since, time)
            if len(self.spans) > SPANS_KEPT:
                del self.spans[next(iter(self.spans))]


def _with_neighbours(scene: Scene, columns: set[int]) -> set[int]:
    around = scene.context.atlas.layout.around
    return columns | {site + 1 for column in columns - {NETWORK} for site in around(column - 1)}
