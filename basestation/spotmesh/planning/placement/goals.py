"""Each objective as benefits to maximise, and the way back to its own terms."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from spotmesh.errors import InputError
from spotmesh.planning.placement.benefits import Benefits
from spotmesh.planning.placement.problem import Floats, Objective, Problem


@dataclass(frozen=True, eq=False)
class Goal:
    objective: Objective
    label: str
    """The objective in words, with its unit."""
    benefits: Benefits
    start: float
    """The objective with only the installed sensors."""
    grain: float
    """Any two plans differ by a multiple of this; 0 if no such step is known."""

    def reached(self, value: float) -> float:
        """The objective of a plan whose benefits are worth `value`, without the dust of rounding."""
        result = self.start + value if self.objective == "coverage" else self.start - value
        return round(result, 12 - int(np.log10(max(abs(self.start), abs(value), 1e-30)))) + 0.0


def lowest_impact(
    problem: Problem, objective: Objective, installed: NDArray[np.bool_], usable: NDArray[np.bool_]
) -> Goal:
    """Mean impact or time to detection, or summed distance."""
    if np.isnan(problem.miss).any():
        raise InputError("say what a scenario that no sensor sees costs, with --miss-cost")
    weight = problem.weight if objective == "distance" else problem.weight / problem.weight.sum()
    before, seen = problem.miss.copy(), installed[problem.sensor]
    np.minimum.at(before, problem.scenario[seen], problem.impact[seen])
    scenario, sensor, saved = problem.scenario, problem.sensor, before[problem.scenario]
    saved -= problem.impact
    if not (useful := (saved > 0) & usable[sensor] & (weight > 0)[scenario]).all():
        scenario, sensor, saved = scenario[useful], sensor[useful], saved[useful]
    grain = _divisor(saved) * _divisor(problem.weight) * weight.max() / problem.weight.max()
    saved *= weight[scenario] if np.ptp(weight) else weight[0]
    benefits = Benefits(scenario, sensor, saved, np.ones(len(weight), np.intp), len(usable))
    words = {"time": "Mean time to detection", "distance": "Summed distance"}.get(objective, "Mean impact")
    label = f"{words} ({problem.unit})" if problem.unit else words
    return Goal(objective, label, benefits, float(before @ weight), grain)


def widest_coverage(
    problem: Problem, seen_by: int, within: float, installed: NDArray[np.bool_], usable: NDArray[np.bool_]
) -> Goal:
    """The weighted share of scenarios that `seen_by` sensors see at an impact of `within` or less."""
    weight, in_time = problem.weight / problem.weight.sum(), problem.impact <= within
    scenario, sensor = problem.scenario[in_time], problem.sensor[in_time]
    need = seen_by - np.bincount(scenario[installed[sensor]], minlength=len(weight))
    winnable = (
        (need > 0) & (need <= np.bincount(scenario[usable[sensor]], minlength=len(weight))) & (weight > 0)
    )
    useful = winnable[scenario] & usable[sensor]
    start, need = float(weight[need <= 0].sum()), np.where(winnable, need, 1)
    benefits = Benefits(
        scenario[useful], sensor[useful], (weight / need)[scenario[useful]], need, len(usable)
    )
    label = "Share of scenarios seen" + (f" by {seen_by} sensors" if seen_by > 1 else "")
    label += f" within {within:g} {problem.unit}".rstrip() if np.isfinite(within) else ""
    return Goal("coverage", label, benefits, start, _divisor(problem.weight) / problem.weight.sum())


def _divisor(values: Floats) -> float:
    """The greatest number of which all are whole multiples, where that is plain to see; otherwise 0."""
    if not len(values) or np.ptp(values) == 0:
        return float(values.max(initial=0))
    if len(values) > 10**6 or values.max() > 2**53 or (values % 1).any():
        return 0.0
    return float(np.gcd.reduce(values.astype(np.int64)))
