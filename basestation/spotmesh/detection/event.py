"""One statistical alarm: what set it off, which sites it holds, and what it says."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from spotmesh.detection.budget import Budget
from spotmesh.detection.ledger import Context
from spotmesh.detection.series import SPANS
from spotmesh.detection.signals import Signals
from spotmesh.detection.words import amount, listed, moment, number, sites_phrase
from spotmesh.records import Evidence
from spotmesh.scanning.compiled import Floats
from spotmesh.units import DAY, count_of, describe_duration

NETWORK = 0
"""The column of the network's own level."""
CRITICAL = 2.0
QUIET_STEPS = 3
BLIND_STEPS = 12
"""A member that gives no value for this long is let go."""
ECHO = int(SPANS.max()) + 4
"""Steps for which a change still shows at some time scale."""
LASTING, CLEARLY, GROSS = 3.0, 4.0, 8.0
"""In spreads."""
OLD = 48
"""Steps after which a member is old news. It may be taken to have settled at a new level then, or where steps
are short after a day or a quarter of the budget's interval."""

Key = tuple[int, int]
"""A track and a column."""


class Scene(NamedTuple):
    """Everything as it stands after the last closed step."""

    context: Context
    signals: Signals
    budget: Budget
    step: float
    steps: int
    end: float


class Trigger(NamedTuple):
    """A score over its limit."""

    kind: str
    view: int
    scale: int
    sign: int
    strength: float
    columns: dict[int, float]
    """With how sure it is that each belongs."""


@dataclass
class Member:
    """One channel at one site, in an alarm."""

    sign: int
    joined: int
    membership: float
    value: float
    normal: float
    score: float
    level: float = 0.0
    peak: float = 0.0
    """The highest that `level`, a smoothed score, has been."""
    quiet: int = 0
    blind: int = 0

    def take(self, score: float) -> None:
        self.score, self.blind = score, 0
        self.level += 0.3 * (min(score, 12.0) - self.level)
        self.peak = max(self.peak, self.level)
        self.membership = (self.membership + 1 / (1 + np.exp(3 - 2 * np.clip(score, -5, 9)))) / 2

    def bar(self, steps: int) -> float:
        """An old alarm holds only what stays well up. What stays at its own height it holds for ever."""
        return max(1.5, min(2 + (steps - self.joined) / 12, self.peak / 2))


@dataclass(eq=False)
class Event:
    kind: str
    began: int
    since: float
    strength: float
    earlier: dict[str, Floats]
    """The peaks of each kind before it began, among which it must not count itself."""
    members: dict[Key, Member] = field(default_factory=dict)
    alarm: str = ""
    real: bool = False
    abrupt: bool = False
    most: int = 0
    weight: float = 0.0
    at_its_height: str = ""
    """The summary from when `weight`, the members' summed score, was greatest. A cleared alarm keeps it."""
    told: list[Any] = field(default_factory=list)
    """What was last reported, so that only a real change is reported again."""

    @property
    def columns(self) -> set[int]:
        return {column for _, column in self.members}

    @property
    def is_over(self) -> bool:
        if self.kind == "regional":
            return NETWORK not in self.columns
        remnant = self.kind == "hotspot" and len(self.columns) <= max(self.most // 4, 1)
        return not self.members or (remnant and all(one.level < CLEARLY for one in self.members.values()))

    def follow(self, scene: Scene) -> list[Key]:
        """Take in a step. Returns the members that are back to normal, or have long given no value."""
        signals, seen = scene.signals, {}
        shown = {track: signals.shown(track) for track in {track for track, _ in self.members}}
        for (track, column), member in self.members.items():
            score = member.sign * float(signals.series["excess"][track, column])
            if np.isnan(score):
                member.blind += 1
                continue
            if column == NETWORK:
                # The event goes on while a good part of the network is in it, though the median site is not.
                score = max(score, float(np.nanquantile(member.sign * signals.departures(track), 0.8)) - 1)
                member.value, member.normal = signals.typical(track)
            else:
                member.value, member.normal = (float(side[column - 1]) for side in shown[track])
            member.take(score)
            seen[track, column] = member
        # While the members are up as a whole, one of them may dip. Once they are not, stragglers go sooner.
        up = sum(min(one.score - one.bar(scene.steps), 2.0) for one in seen.values()) >= 0
        for one in seen.values():
            bar = one.bar(scene.steps) * (0.6 if up else 1.5)
            one.quiet = 0 if one.score >= bar else one.quiet + 1
        return [
            key for key, one in self.members.items() if one.quiet >= QUIET_STEPS or one.blind >= BLIND_STEPS
        ]

    def settled(self, scene: Scene) -> list[Key]:
        """The old members that look like a season or a sensor's drift, rather than an event that goes on."""
        ages = {key: scene.steps - one.joined for key, one in self.members.items() if not one.quiet}
        old = max(OLD, min(DAY, scene.context.settings.detection.false_alarms / 4) / scene.step)
        if self.real or max(ages.values(), default=0) < old:
            return []
        if any(scene.signals.tracks["standard"][track] for track, _ in self.members):
            # A count has no sensor to drift, and only a person may take its new rate as normal.
            return []
        if len(self.columns) == 1 and self.kind != "regional":
            # With no neighbours there is nothing to tell a sensor's fault from an event.
            return list(ages) if scene.context.atlas.layout.around(min(self.columns) - 1) else []
        peaks = [member.peak for member in self.members.values()]
        if self.abrupt and 2 * len(self.columns) >= self.most and np.mean(peaks) >= CLEARLY:
            return []
        small = {key: age for key, age in ages.items() if self.members[key].level < GROSS}
        return (
            [key for key, age in small.items() if age >= old / 2]
            if max(small.values(), default=0) >= old
            else []
        )

    def facts(self, scene: Scene) -> dict[str, Any]:
        """The alarm's fields as they stand."""
        weight: dict[int, float] = {}
        for (track, _), member in self.members.items():
            weight[track] = weight.get(track, 0.0) + member.score
        tracks = sorted(weight, key=lambda track: -weight[track])
        evidence = (
            self._region(scene, tracks[0]) if self.kind == "regional" else self._evidence(scene, tracks)
        )
        seen = int((self.earlier.get(self.kind, np.empty(0)) >= self.strength).sum())
        watched = scene.budget.steps * scene.step
        recurrence = watched / seen if seen else max(watched, scene.context.settings.detection.false_alarms)
        return {
            "kind": self.kind,
            "channel": scene.signals.names.names[tracks[0]],
            "severity": "critical" if self.strength >= CRITICAL and self.kind != "spike" else "warning",
            "evidence": evidence,
            "summary": f"{self._sentence(scene, tracks, evidence)} {_rarity(seen, watched)}",
            "strength": round(self.strength, 3),
            "recurrence": recurrence,
        }

    def _evidence(self, scene: Scene, tracks: list[int]) -> tuple[Evidence, ...]:
        """Each site once, strongest first. Its values are given only in the alarm's own channel."""
        names, parts = scene.context.atlas.sites.names, dict[int, Evidence]()
        for (track, column), one in sorted(self.members.items(), key=lambda item: tracks.index(item[0][0])):
            values = (one.value, one.normal) if track == tracks[0] else (np.nan, np.nan)
            parts.setdefault(
                column, _evidence(names[column - 1], *values, one.sign * one.score, one.membership)
            )
        return tuple(sorted(parts.values(), key=lambda part: (part.value is None, -abs(part.score))))

    def _region(self, scene: Scene, track: int) -> tuple[Evidence, ...]:
        """The sites that share in a change of the network's level."""
        sign = self._sign(track)
        scores = np.nan_to_num(sign * scene.signals.departures(track), nan=-np.inf)
        count = max((scores >= 2).sum(), np.isfinite(scores).sum() // 2)
        values, normals = scene.signals.shown(track)
        names = scene.context.atlas.sites.names
        return (
            tuple(
                _evidence(names[site], values[site], normals[site], sign * scores[site], 1.0)
                for site in np.argsort(-scores, kind="stable")[:count]
            )
            or scene.context.ledger.open[self.alarm].evidence
        )

    def _sign(self, track: int) -> int:
        return next(member.sign for key, member in self.members.items() if key[0] == track)

    def _sentence(self, scene: Scene, tracks: list[int], evidence: tuple[Evidence, ...]) -> str:
        context, names = scene.context, scene.signals.names.names
        ways = [f"{names[track]} is {'high' if self._sign(track) > 0 else 'low'}" for track in tracks]
        where = sites_phrase(context, [part.site for part in evidence])
        where = f"across the network, at {where}," if self.kind == "regional" else f"at {where}"
        sentence = f"{listed(ways)} {where} since {moment(self.since)}"
        pairs = [
            (part.value, part.normal)
            for part in evidence
            if part.value is not None and part.normal is not None
        ]
        if pairs:
            value, normal = (float(np.median(side)) for side in zip(*pairs, strict=True))
            subject = f"{names[tracks[0]]} " if len(tracks) > 1 else ""
            subject += "typically " if len(pairs) > 1 else ""
            sentence += f": {subject}{amount(context, names[tracks[0]], value)}"
            sentence += f" against a normal {number(normal)}"
            if len(pairs) > 1:
                furthest = max((pair[0] for pair in pairs), key=lambda value: self._sign(tracks[0]) * value)
                sentence += f", and {number(furthest)} at worst"
        alone = self.kind == "spike" and len(context.atlas.layout.nearest) > 1
        return sentence + (". No neighbour confirms it." if alone else ".")


def _evidence(site: str, value: float, normal: float, score: float, membership: float) -> Evidence:
    return Evidence(site, _shown(value), _shown(normal), round(float(score), 2), round(float(membership), 2))


def _shown(value: float) -> float | None:
    return float(f"{value:.7g}") if np.isfinite(value) else None


def _rarity(seen: int, watched: float) -> str:
    span = f"in the {describe_duration(watched)} of history here"
    return (
        f"As strong {'once' if seen == 1 else count_of(seen, 'time')} {span}."
        if seen
        else f"Nothing as strong {span}."
    )
