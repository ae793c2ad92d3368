"""Search, bound and, where it is asked for or cheap, the exact solver, each narrowing the next."""

import time
from dataclasses import dataclass
from typing import Literal

import numpy as np

from spotmesh.planning.placement.benefits import Benefits, Limits
from spotmesh.planning.placement.bound import Bound, Descent
from spotmesh.planning.placement.exact import solve_exactly
from spotmesh.planning.placement.problem import Floats
from spotmesh.planning.placement.search import Search

Method = Literal["auto", "greedy", "exact"]

ROUNDS, STEPS = 6, 50
SHAKEN_SENSORS = 500
AUTO_PAIRS, AUTO_SECONDS = 10_000, 2.0
EXACT_PAIRS = 1_000_000
"""Past this many pairs that the bound cannot rule out, the exact solver would not even finish setting up."""
NEAR_ENOUGH = 0.005
"""With that many, a gap of this share ends the search, unless the best plan is asked for."""


@dataclass(frozen=True)
class Solution:
    chosen: list[int]
    value: float
    most: float
    """No plan saves more."""
    note: str = ""


def solve(benefits: Benefits, limits: Limits, method: Method, seconds: float, grain: float = 0.0) -> Solution:
    """Plans differ by multiples of `grain`, so a bound less than that above one proves it the best."""
    deadline = time.monotonic() + seconds
    chosen = Search(benefits, limits, deadline).best()
    slack = max(grain * (1 - 1e-6), 1e-9 * benefits.value(chosen))
    benefits, chosen, bound = _tightened(
        benefits, limits, chosen, slack, deadline, 0 if method == "exact" else NEAR_ENOUGH
    )
    value, most, note = benefits.value(chosen), min(bound.value, float(benefits.most @ benefits.need)), ""
    if most > value + slack and method != "greedy":
        left = benefits.only(bound.possible(value))
        allowed = min(deadline - time.monotonic(), AUTO_SECONDS if method == "auto" else np.inf)
        if len(left.saving) <= (AUTO_PAIRS if method == "auto" else EXACT_PAIRS) and allowed > 0:
            found, proven = solve_exactly(left, limits, bound.certain(value), allowed)
            if limits.spent(found) <= limits.budget * (1 + 1e-12):
                chosen = max(chosen, found, key=benefits.value)
            value, most = benefits.value(chosen), min(most, proven)
        elif method == "exact" and allowed > 0:
            note = (
                f"{len(left.saving):,} pairs are too many for the exact solver, which takes {EXACT_PAIRS:,}"
            )
    return Solution(_without_idle(chosen, benefits), value, value if most <= value + slack else most, note)


def _tightened(
    benefits: Benefits, limits: Limits, chosen: list[int], slack: float, deadline: float, near: float
) -> tuple[Benefits, list[int], Bound]:
    """Lower the bound in rounds, searching again where it points and dropping the sensors it rules out."""
    descent = Descent(benefits, limits, benefits.assess(chosen, 1.0)[1].clip(0, benefits.most))
    value, in_play, search = benefits.value(chosen), benefits.sensors, Search(benefits, limits, deadline)
    for _ in range(ROUNDS):
        before, known = descent.best.value, value
        descent.run(benefits, value, value + slack, STEPS)
        if descent.best.value <= value + slack or time.monotonic() > deadline:
            break
        if (possible := descent.best.possible(value)).sum() < in_play / 3:
            benefits, in_play = benefits.only(possible), possible.sum()
            search = Search(benefits, limits, deadline)
        favoured = np.argsort(-descent.mean_plan)[: np.count_nonzero(descent.mean_plan > 0.2)]
        chosen = max(chosen, search.best(limits.trimmed(favoured.tolist())), key=benefits.value)
        value = benefits.value(chosen)
        # As a share of what is saved and of what is still lost, so that it holds whichever the user sees.
        scale = min(value, float(benefits.most @ benefits.need) - value)
        if len(benefits.saving) > EXACT_PAIRS and descent.best.value - value <= near * scale:
            return benefits, chosen, descent.best
        if value == known and before - descent.best.value < 0.03 * (before - value):
            break
    if descent.best.value > value + slack:
        chosen = _shaken(benefits, limits, chosen, descent.mean_plan, deadline)
    return benefits, chosen, descent.best


def _shaken(
    benefits: Benefits, limits: Limits, chosen: list[int], favour: Floats, deadline: float
) -> list[int]:
    """Replace a third of the plan at random by sensors that the bound favours, swap, and keep the better."""
    favour, rng = np.where(favour > 0.01, favour, 0), np.random.default_rng(0)
    favour[chosen] = np.maximum(favour[chosen], 0.01)
    search, best = Search(benefits.only(favour > 0), limits, deadline), chosen
    for _ in range(SHAKEN_SENSORS // max(len(chosen), 20)):
        if time.monotonic() < deadline:
            kept = rng.permutation(best)[max(len(best) // 3, 2) :].tolist()
            drawn = np.argsort(-favour / rng.exponential(size=len(favour)))[: len(best)].tolist()
            best = max(best, search.best(limits.trimmed(kept + drawn)), key=benefits.value)
    return (
        chosen
        if best is chosen
        else max(best, Search(benefits, limits, deadline).best(best), key=benefits.value)
    )


def _without_idle(chosen: list[int], benefits: Benefits) -> list[int]:
    """Nobody should buy a sensor that adds nothing."""
    value = benefits.value(chosen)
    for sensor in chosen:
        if benefits.value(rest := [other for other in chosen if other != sensor]) >= value:
            chosen = rest
    return chosen
