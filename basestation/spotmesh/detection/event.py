"""One statistical alarm: what set it off, which sites it holds, and what it says."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from spotmesh.detection.budget import Budget
from spotmesh.detection.ledger import Context
from spotmesh.detection.signals import Signals
from spotmesh.detection.words import amount, listed, moment, number, sites_phrase
from spotmesh.records import Evidence
from spotmesh.units import count_of, describe_duration

NETWORK = 0
"""The column of the network's own level."""
CRITICAL = 2.0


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


@dataclass(eq=False)
class Event:
    kind: str
    began: int
    since: float
    strength: float
    members: dict[tuple[int, int], Member] = field(default_factory=dict)
    """By track and column."""
    alarm: str = ""
    real: bool = False
    most: int = 0
    told: list[Any] = field(default_factory=list)
    """What was last reported, so that only a real change is reported again."""

    @property
    def columns(self) -> set[int]:
        return {column for _, column in self.members}

    def facts(self, scene: Scene) -> dict[str, Any]:
        """The alarm's fields as they stand."""
        weight: dict[int, float] = {}
        for (track, _), member in self.members.items():
            weight[track] = weight.get(track, 0.0) + member.score
        tracks = sorted(weight, key=lambda track: -weight[track])
        evidence = (
            self._region(scene, tracks[0]) if self.kind == "regional" else self._evidence(scene, tracks)
        )
        seen, watched = scene.budget.times_seen(self.kind, self.strength), scene.budget.steps * scene.step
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
        row, sign = scene.signals.series[track], self._sign(track)
        shift = np.nan_to_num(row["excess"][NETWORK] * row["spread"][NETWORK])
        scores = np.nan_to_num(sign * (row["excess"][1:] + shift / row["spread"][1:]), nan=-np.inf)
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
            sentence += f": {subject}{'typically ' if len(pairs) > 1 else ''}{amount(context, names[tracks[0]], value)}"
            sentence += f" against a normal {number(normal)}"
            sentence += f", and {number(pairs[0][0])} where it stands out most" if len(pairs) > 1 else ""
        alone = self.kind == "spike" and len(context.atlas.layout.nearest) > 1
        return sentence + (". No neighbour confirms it." if alone else ".")


def _evidence(site: str, value: float, normal: float, score: float, membership: float) -> Evidence:
    shown = (float(f"{number:.7g}") if np.isfinite(number) else None for number in (value, normal))
    return Evidence(site, *shown, round(float(score), 2), round(membership, 2))  # type: ignore[arg-type]


def _rarity(seen: int, watched: float) -> str:
    span = f"in the {describe_duration(watched)} of history here"
    return (
        f"As strong {'once' if seen == 1 else count_of(seen, 'time')} {span}."
        if seen
        else f"Nothing as strong {span}."
    )
