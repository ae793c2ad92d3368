import json
from itertools import chain, combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import spotmesh
from benchmarks.placement_cases import MISS, everywhere, nearby
from spotmesh.planning.placement import from_distances, from_impacts, solving

OPTIMA = {1: 1089.07, 3: 558.46, 5: 415.11, 10: 212.42, 20: 48.19}


def random_case(seed):
    """Impacts (NaN: unseen), weights, miss costs, prices and installed sensors, and the same as a problem."""
    rng = np.random.default_rng(seed)
    shape = rng.integers(1, 14), rng.integers(1, 9)
    impacts = np.where(
        rng.random(shape) < rng.uniform(0.2, 0.9), rng.uniform(0, 12, shape).round(seed % 3), np.nan
    )
    impacts[0, 0] = 7
    weight = [np.ones(shape[0]), rng.integers(1, 4, shape[0]) * 2.0, rng.uniform(0.1, 1, shape[0])][
        seed // 3 % 3
    ]
    miss, cost = rng.integers(8, 20, shape[0]), rng.integers(0, 6, shape[1])
    installed = rng.random(shape[1]) < 0.15
    rows = [
        (f"e{row}", str(column), impacts[row, column])
        for row, column in rng.permutation([*np.ndindex(shape)])
    ]
    scenarios = {
        "Scenario": [f"e{row}" for row in range(shape[0])],
        "Probability": weight,
        "Undetected Impact": miss,
    }
    problem = from_impacts(
        pd.DataFrame(rows, columns=["Scenario", "Sensor", "Impact"]),
        scenarios=pd.DataFrame(scenarios),
        candidates=pd.DataFrame(
            {"Sensor": [*map(str, range(shape[1]))], "Cost": cost, "Installed": installed}
        ),
    )
    return impacts, weight / weight.sum(), miss, cost, installed, problem


def every_plan(cost, installed, count, budget):
    free, kept = np.flatnonzero(~installed).tolist(), np.flatnonzero(installed).tolist()
    sets = chain.from_iterable(combinations(free, size) for size in range(len(free) + 1))
    return [
        [*kept, *new]
        for new in sets
        if (count is None or len(new) <= count) and (budget is None or cost[[*new]].sum() <= budget)
    ]


limits = st.tuples(st.integers(0, 4), st.none()) | st.tuples(
    st.none() | st.integers(1, 4), st.integers(0, 10)
)


@pytest.mark.parametrize("method", ["auto", "greedy"])
@given(st.integers(0, 10**6), limits)
def test_the_least_impact_equals_that_of_trying_every_plan(method, seed, limit):
    impacts, weight, miss, cost, installed, problem = random_case(seed)
    plans = every_plan(cost, installed, *limit)

    def score(sensors):
        return np.nanmin(np.c_[miss, impacts[:, sensors]], axis=1) @ weight

    plan, best = spotmesh.place(problem, limit[0], budget=limit[1], method=method), min(map(score, plans))
    chosen = [*map(int, plan.sensors)]
    assert chosen in plans
    assert plan.objective == pytest.approx(score(chosen))
    assert plan.bound <= best + 1e-7
    assert method == "greedy" or (plan.objective, plan.gap) == (pytest.approx(best), 0)


@pytest.mark.parametrize("method", ["exact", "greedy"])
@given(st.integers(0, 10**6), limits, st.integers(1, 3))
def test_the_widest_coverage_equals_that_of_trying_every_plan(method, seed, limit, seen_by):
    impacts, weight, _, cost, installed, problem = random_case(seed)
    plans = every_plan(cost, installed, *limit)

    def score(sensors):
        return ((impacts[:, sensors] <= 9).sum(axis=1) >= seen_by) @ weight

    plan = spotmesh.place(problem, limit[0], budget=limit[1], seen_by=seen_by, within=9, method=method)
    chosen, best = [*map(int, plan.sensors)], max(map(score, plans))
    assert chosen in plans
    assert plan.objective == pytest.approx(score(chosen))
    assert plan.bound >= best - 1e-7
    assert method == "greedy" or (plan.objective, plan.gap) == (pytest.approx(best), 0)


def test_the_exact_solver_closes_a_gap_that_the_bound_leaves():
    rng = np.random.default_rng(4)
    impacts = np.where(rng.random((120, 22)) < 0.25, rng.uniform(0, 30, (120, 22)), np.nan)
    filled = np.nan_to_num(impacts, nan=100)
    best = min(filled[:, sensors].min(axis=1).mean() for sensors in combinations(range(22), 4))
    assert spotmesh.place(impacts, 4, miss_cost=100, method="greedy").gap > 0.01
    exact = spotmesh.place(impacts, 4, miss_cost=100, method="exact")
    assert (exact.objective, exact.gap) == (pytest.approx(best), 0)


def test_a_time_limit_still_gives_a_plan_and_an_honest_gap():
    impacts = nearby(600, np.random.default_rng(0))
    plan = spotmesh.place(impacts, 20, miss_cost=MISS, method="exact", time_limit=0)
    assert plan.objective == pytest.approx(
        np.nan_to_num(impacts, nan=MISS)[:, [*map(int, plan.sensors)]].min(1).mean()
    )
    assert len(plan.sensors) == 20
    assert plan.gap > 0


def test_a_problem_too_large_to_solve_exactly_stops_near_its_bound(monkeypatch):
    impacts = everywhere(400, np.random.default_rng(0))
    thorough = spotmesh.place(impacts, 20, miss_cost=MISS, method="greedy")
    monkeypatch.setattr(solving, "EXACT_PAIRS", 1000)
    quick = spotmesh.place(impacts, 20, miss_cost=MISS, method="greedy")
    assert thorough.gap < quick.gap <= solving.NEAR_ENOUGH
    assert quick.bound <= thorough.objective


def test_a_large_problem_ends_close_to_its_bound():
    impacts = everywhere(700, np.random.default_rng(0))
    plan = spotmesh.place(impacts, 20, miss_cost=MISS, method="greedy", curve=True)
    assert plan.objective == pytest.approx(impacts[:, [*map(int, plan.sensors)]].min(axis=1).mean())
    assert plan.gap < 0.02
    assert dict(plan.curve)[20] == pytest.approx(plan.objective, rel=0.01)
    assert dict(plan.curve)[1] == pytest.approx(impacts.mean(axis=0).min())
    assert (np.diff([value for _, value in plan.curve]) < 0).all()


@pytest.mark.parametrize("sensors", OPTIMA)
def test_net3_optima(shared_data, sensors):
    plan = spotmesh.place(shared_data / "placement" / "net3_impact_minutes.csv", sensors, miss_cost=2880)
    assert (round(plan.objective, 2), plan.gap, len(plan.sensors)) == (OPTIMA[sensors], 0, sensors)


def test_the_best_site_on_a_six_cycle():
    sites = pd.DataFrame({"site": [*"abcdef"], "population": [0, 1, 1, 0, 0, 1]})
    plan = spotmesh.place(from_distances(sites, pd.DataFrame({"a": [*"abcdef"], "b": [*"bcdefa"]})), 1)
    assert (plan.sensors, plan.objective) == (["b"], 3)


def test_a_sensor_that_sees_a_scenario_twice_counts_once_and_at_its_first():
    table = pd.DataFrame(
        {"Scenario": ["s", "s", "t"], "Sensor": ["001", "001", None], "Impact": [7, 3, None]}
    )
    plan = spotmesh.place(table, 3, miss_cost=11)
    assert (plan.sensors, plan.objective, plan.seen) == (["001"], 7, 0.5)
    assert spotmesh.place(table, 3, seen_by=2).objective == 0


def test_the_command(cli, tmp_path):
    impacts, page = tmp_path / "impacts.csv", tmp_path / "plan.html"
    impacts.write_text("Scenario,Sensor,Impact\ns1,001,5\ns1,002,1\ns2,001,3\ns3,003,2\n")
    options = ("place", "--impacts", impacts, "--sensors", 2)
    answer = json.loads(cli(*options, "--miss-cost", 20, "--json", "--report", page).stdout)
    assert (answer["sensors"], answer["objective"], answer["gap"]) == (
        ["001", "003"],
        pytest.approx(10 / 3),
        0,
    )
    assert "Benefit against the number of sensors" in page.read_text()
    assert "no plan does better" in cli(*options, "--miss-cost", 20, "--installed", "002").stdout
    assert "--wind does not go with --impacts" in cli(*options, "--wind", impacts, exit_code=2).stderr


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ("s,a,soon\n", {}, "line 2: Impact is 'soon'"),
        ("s,a,\nt,b,\n", {}, "no row has an impact"),
        ("s,a,1\n,a,1\n", {}, "line 3"),
        ("s,a,1\ns,,1\n", {}, "line 3"),
        ("s,a,1\n", {"miss_cost": None}, "--miss-cost"),
        ("s,a,1\n", {"miss_cost": float("nan")}, "miss cost"),
        ("s,a,1\n", {"sensors": -1}, "sensors"),
        ("s,a,1\n", {"sensors": None}, "--budget"),
        ("s,abc,1\n", {"installed": ["abd"]}, "did you mean 'abc'"),
        ("s,a,1\n", {"method": "exakt"}, "did you mean 'exact'"),
        ("s,a,1\n", {"objective": "time", "seen_by": 2}, "coverage"),
        ("s,a,1\n", {"radio_range": 100}, "no position"),
    ],
)
def test_bad_input_is_refused(tmp_path, rows, options, message):
    (tmp_path / "i.csv").write_text("Scenario,Sensor,Impact\n" + rows)
    with pytest.raises(spotmesh.InputError, match=message):
        spotmesh.place(tmp_path / "i.csv", **{"sensors": 1, "miss_cost": 9} | options)
