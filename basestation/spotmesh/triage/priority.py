"""Which open alarm to look at first, and why."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from typing import Any

import numpy as np

from spotmesh.network import Network
from spotmesh.records import Alarm
from spotmesh.triage.ranking import rank_rows
from spotmesh.units import count_of

GROWTH_REVISIONS = 5
MAX_RANKED = 100
"""In a flood, the strongest this many of each severity are ranked and the rest follow by strength."""
_SEVERITIES = ("critical", "warning", "info")
_WORST = {
    "strength": "the strongest",
    "size": "the largest",
    "growth": "the fastest growing",
    "people": "the one with most people exposed",
}


@dataclass(frozen=True)
class Priority:
    alarm: Alarm
    rank: int
    """1 is the most urgent. Tied alarms share a rank."""
    reason: str
    indicators: dict[str, float]
    """Strength, size in sites, growth in sites over the last revisions and, where known, people exposed."""

    def as_json(self) -> dict[str, Any]:
        return {"id": self.alarm.id, "rank": self.rank, "reason": self.reason, "indicators": self.indicators}


def order_alarms(histories: Sequence[Sequence[Alarm]], network: Network) -> list[Priority]:
    """Order alarms, each given as its revisions: events before faults, then by severity, then by `rank`."""
    entries = [(history[-1], _indicators(history, network)) for history in histories]
    entries.sort(key=lambda entry: (_class_of(entry[0]), -entry[0].strength, entry[0].opened, entry[0].id))
    ordered: list[Priority] = []
    for _, group in groupby(entries, lambda entry: _class_of(entry[0])):
        peers = list(group)
        ranked, first = peers[:MAX_RANKED], len(ordered) + 1
        rows = tuple(tuple(indicators.values()) for _, indicators in ranked)
        for row, place, verdict in _verdicts(rows, _noun(peers[0][0])):
            alarm, indicators = ranked[row]
            ordered.append(Priority(alarm, first + place, f"{verdict}: {_facts(indicators)}.", indicators))
        for alarm, indicators in peers[MAX_RANKED:]:
            reason = f"Ordered by strength alone, after the first {MAX_RANKED}: {_facts(indicators)}."
            ordered.append(Priority(alarm, len(ordered) + 1, reason, indicators))
    return ordered


def _class_of(alarm: Alarm) -> tuple[bool, int]:
    return alarm.kind == "fault", _SEVERITIES.index(alarm.severity)


def _noun(alarm: Alarm) -> str:
    return f"{alarm.severity} {'fault' if alarm.kind == 'fault' else 'alarm'}"


def _indicators(history: Sequence[Alarm], network: Network) -> dict[str, float]:
    sites, earlier = history[-1].involved, history[-1 - GROWTH_REVISIONS :][0].involved
    # Two digits, so that noise in the third does not reshuffle the list under the reader's eyes.
    strength = float(f"{np.nan_to_num(history[-1].strength):.2g}")
    indicators = {"strength": min(strength, 1e300), "size": len(sites), "growth": len(sites) - len(earlier)}
    if network.population is not None:
        known = [network.index[site] for site in sites if site in network.index]
        indicators["people"] = round(float(np.nansum(network.population[known])))
    return indicators


@lru_cache(maxsize=32)
def _verdicts(rows: tuple[tuple[float, ...], ...], noun: str) -> list[tuple[int, int, str]]:
    """Each row in order, with its place from 0 and the reason for it."""
    if len(rows) == 1:
        return [(0, 0, f"The only {noun}")]
    values = np.array(rows, np.float64)
    ranking = rank_rows([""] * len(rows), values, states=2**10)
    leads = (values == values.max(axis=0)) & ((values == values.max(axis=0)).sum(axis=0) == 1)
    verdicts: list[tuple[int, int, str]] = []
    for tier in ranking.tiers:
        place = len(verdicts)
        for row in tier:
            titles = [title for title, leading in zip(_WORST.values(), leads[row], strict=False) if leading]
            standing = _standing(ranking.above[row].sum(), ranking.above[:, row].sum(), len(tier) - 1)
            verdicts.append(
                (row, place, f"Of {len(rows)} {noun}s, " + "; ".join([*_listed(titles), standing]))
            )
    return verdicts


def _listed(titles: list[str]) -> list[str]:
    return [f"{', '.join(titles[:-1])} and {titles[-1]}"] if len(titles) > 1 else titles


def _standing(milder: int, worse: int, tied: int) -> str:
    clauses = [
        f"tied with {count_of(tied, 'other')}" if tied else "",
        f"at least as bad as {milder} on every count" if milder else "",
        f"behind {worse} on every count" if worse else "none is worse on every count",
    ]
    return "; ".join(filter(None, clauses))


def _facts(indicators: dict[str, float]) -> str:
    growth = int(indicators["growth"])
    facts = [f"{indicators['strength']:g} times the threshold", count_of(int(indicators["size"]), "site")]
    facts += [f"{'up' if growth > 0 else 'down'} {abs(growth)} lately"] if growth else []
    facts += [f"{indicators['people']:,} people"] if "people" in indicators else []
    return ", ".join(facts)
