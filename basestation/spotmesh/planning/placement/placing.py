"""`spotmesh.place`."""

from collections.abc import Collection
from dataclasses import replace
from typing import TypeVar, get_args

import numpy as np
from numpy.typing import NDArray

from spotmesh.errors import InputError, suggestion
from spotmesh.files.table import Source
from spotmesh.planning.placement.benefits import Limits
from spotmesh.planning.placement.goals import Goal, lowest_impact, widest_coverage
from spotmesh.planning.placement.plan import Plan
from spotmesh.planning.placement.problem import Floats, Objective, Problem, rows_of
from spotmesh.planning.placement.relays import Mesh, MeshLimits, Radio, connect
from spotmesh.planning.placement.search import Search
from spotmesh.planning.placement.solving import Method, Solution, solve
from spotmesh.planning.placement.tables import from_impacts, from_matrix
from spotmesh_protocol.packets import MOST_HOPS

CURVE_POINTS = 30
_Word = TypeVar("_Word", bound=str)


def place(
    impacts: Problem | Source | Floats,
    sensors: int | None = None,
    *,
    budget: float | None = None,
    miss_cost: float | None = None,
    objective: Objective | None = None,
    seen_by: int = 1,
    within: float | None = None,
    installed: Collection[str] = (),
    radio_range: float | None = None,
    relay_cost: float = 0.0,
    gateway: str | None = None,
    method: Method = "auto",
    time_limit: float = 60.0,
    curve: bool = False,
) -> Plan:
    """Choose at most `sensors` new sensors, costing at most `budget`, to join those `installed`.

    `impacts` is a table in Chama's format, a matrix of scenarios by sensors (NaN where unseen), or a
    `Problem` from `from_impacts`, `from_epanet`, `from_plume` or `from_distances`. `seen_by` and `within` (an
    impact) ask for coverage. With a `radio_range` in metres, relays join the sensors into one mesh, and the
    budget pays `relay_cost` for each.
    """
    _check(
        sensors=sensors, budget=budget, relay_cost=relay_cost, radio_range=radio_range, time_limit=time_limit
    )
    if sensors is None and budget is None:
        raise InputError("give a number of sensors with --sensors, or a --budget")
    if radio_range is None and (gateway or relay_cost):
        raise InputError("a gateway and relays need a --radio-range")
    problem = _problem_of(impacts, miss_cost)
    kept, cost = _installed(problem, installed), problem.candidates.cost
    limits = Limits(cost, len(cost) if sensors is None else sensors, np.inf if budget is None else budget)
    goal = _goal(problem, objective, seen_by, within, kept, ~kept & (cost <= limits.budget))
    solution = solve(goal.benefits, limits, _one_of(method, Method), time_limit, goal.grain)
    mesh = None
    if radio_range is not None:
        solution, mesh = _with_mesh(
            problem, kept, goal, limits, solution, Radio(radio_range, relay_cost, gateway)
        )
    plan = _plan(problem, goal, kept, solution)
    if goal.objective != "coverage" and problem.impact.min(initial=np.inf) >= problem.miss.max():
        plan = replace(plan, notes=(*plan.notes, "no impact is under the miss cost, so no sensor helps"))
    plan = replace(plan, mesh=mesh, cost=plan.cost + relay_cost * len(mesh.relays if mesh else ()))
    if mesh and mesh.hops > MOST_HOPS:
        note = f"the mesh is {mesh.hops} hops deep, over the limit of {MOST_HOPS}: it needs more gateways"
        plan = replace(plan, notes=(*plan.notes, note))
    return replace(plan, curve=_curve(goal, limits, solution)) if curve else plan


def _check(**amounts: float | None) -> None:
    for name, amount in amounts.items():
        if amount is not None and not (0 < amount < np.inf or (amount == 0 and name != "radio_range")):
            raise InputError(f"the {name.replace('_', ' ')} cannot be {amount}")


def _one_of(word: _Word, choices: object) -> _Word:
    if word not in get_args(choices):
        raise InputError(f"{word!r} is not known: {suggestion(word, get_args(choices))}")
    return word


def _problem_of(impacts: Problem | Source | Floats, miss_cost: float | None) -> Problem:
    if not isinstance(impacts, Problem):
        impacts = from_matrix(impacts) if isinstance(impacts, np.ndarray) else from_impacts(impacts)
    if miss_cost is None:
        return impacts
    if not np.isfinite(miss_cost):
        raise InputError(f"the miss cost cannot be {miss_cost}")
    return replace(impacts, miss=np.full(len(impacts.miss), float(miss_cost)))


def _installed(problem: Problem, names: Collection[str]) -> NDArray[np.bool_]:
    ids, kept = problem.candidates.ids, problem.candidates.installed.copy()
    for name in names:
        if name not in ids:
            raise InputError(
                f"the installed sensor {name!r} is not among the candidates: {suggestion(name, ids)}"
            )
        kept[ids.index(name)] = True
    return kept


def _goal(
    problem: Problem,
    objective: Objective | None,
    seen_by: int,
    within: float | None,
    kept: NDArray[np.bool_],
    usable: NDArray[np.bool_],
) -> Goal:
    covering = seen_by != 1 or within is not None
    objective = _one_of(objective or ("coverage" if covering else problem.objective), Objective)
    if seen_by < 1 or (covering and objective != "coverage") or np.isnan(within or 0):
        raise InputError("--seen-by (1 or more) and --within (a number) go with the coverage objective")
    if objective == "coverage":
        return widest_coverage(problem, seen_by, np.inf if within is None else within, kept, usable)
    return lowest_impact(problem, objective, kept, usable)


def _plan(problem: Problem, goal: Goal, kept: NDArray[np.bool_], solution: Solution) -> Plan:
    ids, held, seen = problem.candidates.ids, kept.copy(), np.zeros(len(problem.weight), bool)
    held[solution.chosen] = True
    seen[problem.scenario[held[problem.sensor]]] = True
    installed = [ids[sensor] for sensor in np.flatnonzero(kept).tolist()]
    return Plan(
        problem,
        sensors=installed + [ids[sensor] for sensor in sorted(solution.chosen)],
        installed=installed,
        label=goal.label,
        objective=goal.reached(solution.value),
        bound=goal.reached(solution.most),
        baseline=goal.reached(0),
        seen=float(problem.weight[seen].sum() / problem.weight.sum()),
        cost=float(problem.candidates.cost[solution.chosen].sum()),
        notes=problem.notes + ((solution.note,) if solution.note else ()),
    )


def _curve(goal: Goal, limits: Limits, solution: Solution) -> list[tuple[int, float]]:
    """The objective with fewer sensors and with more, whatever they cost."""
    size, chosen, values = len(solution.chosen), list[int](), {0: 0.0}
    for count in (
        np.unique(np.r_[np.linspace(1, 1.5 * size + 3, CURVE_POINTS).round(), max(size, 1)])
        .astype(int)
        .tolist()
    ):
        chosen = Search(goal.benefits, Limits(limits.cost, count, np.inf)).best(chosen)
        chosen = max(chosen, solution.chosen if count == size else [], key=goal.benefits.value)
        values[count] = goal.benefits.value(chosen)
    return [(count, goal.reached(value)) for count, value in values.items()]


def _with_mesh(
    problem: Problem, kept: NDArray[np.bool_], goal: Goal, limits: Limits, solution: Solution, radio: Radio
) -> tuple[Solution, Mesh | None]:
    """The plan with its mesh or, where its relays break the budget, the best found whose relays do not."""
    sites, network = problem.candidates.sites, problem.network
    fixed = [sites[sensor] for sensor in np.flatnonzero(kept).tolist()] + (
        [radio.gateway] if radio.gateway else []
    )

    def mesh_of(chosen: list[int]) -> Mesh | None:
        nodes = list(dict.fromkeys(fixed + [sites[sensor] for sensor in sorted(chosen)]))
        return connect(network, rows_of(nodes, network), radio) if nodes else None

    mesh = mesh_of(solution.chosen)
    if mesh and limits.spent(solution.chosen) + radio.cost * len(mesh.relays) > limits.budget * (1 + 1e-12):
        points = (network.xy[rows_of(some, network)] for some in (sites, fixed))
        joined = MeshLimits(limits.cost, limits.count, limits.budget, radio, *points)
        if joined.spent([]) > limits.budget:
            raise InputError(
                f"joining the installed sensors alone takes relays that cost {joined.spent([]):g}"
            )
        search = Search(goal.benefits, joined)
        starts = [[], *(joined.trimmed(np.roll(solution.chosen, -turn).tolist()) for turn in range(3))]
        chosen = max(map(search.best, starts), key=goal.benefits.value)
        solution, mesh = replace(solution, chosen=chosen, value=goal.benefits.value(chosen)), mesh_of(chosen)
    return solution, mesh
