"""The best plan, by mixed-integer programming."""

import numpy as np
from numpy.typing import NDArray

from spotmesh.planning.placement.benefits import Benefits, Limits


def solve_exactly(
    benefits: Benefits, limits: Limits, certain: NDArray[np.bool_], seconds: float
) -> tuple[list[int], float]:
    """The best plan found in the time (empty if none was), and the most that any could save.

    Each distinct saving in a scenario is a rung, reached if the rung above it is or one of its own sensors is
    chosen. That takes far fewer rows than a variable and a row for each pair.
    """
    from scipy.optimize import (  # a third of a second that most plans need not pay
        Bounds,
        LinearConstraint,
        milp,
    )
    from scipy.sparse import coo_array, diags_array, hstack

    sensors, column = np.unique(benefits.sensor, return_inverse=True)
    is_first = np.r_[True, (np.diff(benefits.scenario) != 0) | (np.diff(benefits.saving) != 0)]
    scenario, saving = benefits.scenario[is_first], benefits.saving[is_first]
    continues, need = np.diff(scenario) == 0, benefits.need[scenario]
    rise = (saving - np.r_[saving[1:] * continues, 0]) * need
    own = coo_array((np.ones(len(column)), (np.cumsum(is_first) - 1, column)))
    ladder = diags_array([need.astype(np.float64), -1.0 * continues], offsets=[0, -1], shape=(len(need),) * 2)
    spending = np.pad([np.ones(len(sensors)), limits.cost[sensors]], ((0, 0), (0, len(need))))
    scale = 1e4 / rise.sum()  # the solver's tolerances are absolute
    result = milp(
        np.r_[np.zeros(len(sensors)), -rise * scale],
        integrality=np.r_[np.ones(len(sensors)), need > 1],
        bounds=Bounds(np.r_[certain[sensors], np.zeros(len(need))], 1),
        constraints=[
            LinearConstraint(hstack([-own, ladder]), ub=0),
            LinearConstraint(spending, ub=[limits.count, limits.budget]),
        ],
        options={"time_limit": seconds, "mip_rel_gap": 1e-9},
    )
    if result.x is None:
        return [], np.inf
    return sensors[result.x[: len(sensors)] > 0.5].tolist(), -result.mip_dual_bound / scale
