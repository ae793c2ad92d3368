"""Placement, ranking, tracking and tasking: `python -m benchmarks.planning [PART...] [--full]`."""

import tempfile
import time
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd

import spotmesh
from benchmarks import hotspot_stories as stories
from benchmarks.harness import SHARED, best_seconds, command, figure, main, python
from benchmarks.placement_cases import CASES, MISS, nearby, pipes, shapeless
from spotmesh.planning.placement import from_epanet
from spotmesh.planning.tasking import places_for_alarm
from spotmesh.records import Alarm, Evidence
from spotmesh.triage.priority import order_alarms
from spotmesh.triage.tracking import track_alarms
from spotmesh_hil.survey import Expedition
from spotmesh_hil.survey_fields import NOISE, RISE, SIDE, Field, lawnmower

NET3 = SHARED / "data" / "placement" / "net3_impact_minutes.csv"
OPTIMA = {1: 1089.07, 3: 558.46, 5: 415.11, 10: 212.42, 20: 48.19}
FIELDS = 30


def net3(full: bool) -> None:
    table = pd.read_csv(NET3, dtype={"Sensor": str})
    for sensors, optimum in OPTIMA.items():
        plan = spotmesh.place(table, sensors, miss_cost=MISS)
        figure(
            f"{sensors} sensors: mean impact (gap {plan.gap:.0%})",
            f"{plan.objective:.2f}",
            "min",
            str(optimum),
        )
        _against_chama(table, sensors)
    ours = min(
        command("place", "--impacts", NET3, "--sensors", 5, "--miss-cost", MISS).seconds for _ in range(3)
    )
    figure("the command, 5 sensors", ours, "s")
    if find_spec("chama"):
        theirs = min(python("-m", "benchmarks.chama_peer", NET3, 5, MISS).seconds for _ in range(3))
        figure(f"    against a script that calls Chama ({theirs:.2f} s)", theirs / ours, "times", "2")
    for case in (pipes, nearby) if full else ():
        table = _as_table(case(400, np.random.default_rng(1)))
        figure(f"400 by 400, {case.__name__}: gap", 100 * spotmesh.place(table, 20, miss_cost=MISS).gap, "%")
        _against_chama(table, 20, repeats=1)


def _against_chama(table: pd.DataFrame, sensors: int, repeats: int = 3) -> None:
    ours = best_seconds(lambda: spotmesh.place(table, sensors, miss_cost=MISS))
    figure("    time", 1000 * ours, "ms")
    if not find_spec("chama"):
        figure("    Chama", "absent", "(install the `peers` group)")
        return
    from benchmarks.chama_peer import solve

    answers: list[float] = []
    theirs = best_seconds(lambda: answers.append(solve(table, sensors, MISS)), repeats)
    above = spotmesh.place(table, sensors, miss_cost=MISS).objective / answers[0] - 1
    figure(f"    against Chama ({theirs:.2f} s; our impact is {above:+.2%})", theirs / ours, "times", "2")


def _as_table(impacts: np.ndarray) -> pd.DataFrame:
    scenario, sensor = np.nonzero(np.isfinite(impacts))
    names = np.array([f"n{number}" for number in range(max(impacts.shape))], object)
    return pd.DataFrame(
        {"Scenario": names[scenario], "Sensor": names[sensor], "Impact": impacts[scenario, sensor]}
    )


def large(full: bool) -> None:
    """20 sensors among 3,000 candidates, for 3,000 scenarios."""
    for case in CASES:
        impacts = case(3000, np.random.default_rng(2027))
        began = time.perf_counter()
        plan = spotmesh.place(impacts, 20, miss_cost=MISS)
        figure(
            f"{case.__name__}: {np.isfinite(impacts).sum():,} pairs", time.perf_counter() - began, "s", "5"
        )
        figure("    impact over its bound", 100 * (plan.objective / plan.bound - 1), "%", "2")
        figure("    saving under its bound", 100 * (plan.objective - plan.bound) / (MISS - plan.bound), "%")
        if full or case is pipes:
            _through_the_command(impacts)
    for case in (pipes, nearby) if full else ():
        figure(f"{case.__name__} at ten times the pairs", "")
        _through_the_command(case(9500, np.random.default_rng(2027)))


def gaps(full: bool) -> None:
    """Whether a gap is the plan's or the bound's, at a size where the exact solver can tell."""
    for case, size in ((nearby, 300), (shapeless, 250)):
        over, under = [], []
        for seed in range(5 if full else 2):
            impacts = case(size, np.random.default_rng(seed))
            quick = spotmesh.place(impacts, 20, miss_cost=MISS, method="greedy")
            best = spotmesh.place(impacts, 20, miss_cost=MISS, method="exact")
            over.append(quick.objective / best.bound - 1)
            under.append(1 - quick.bound / best.objective)
        figure(
            f"{case.__name__}, {size} by {size}: the quick plan over the best, at most", 100 * max(over), "%"
        )
        figure("    its bound under the best, at most", 100 * max(under), "%")


def _through_the_command(impacts: np.ndarray) -> None:
    with tempfile.TemporaryDirectory() as folder:
        _as_table(impacts).to_csv(path := Path(folder, "impacts.csv"), index=False)
        run = command("place", "--impacts", path, "--sensors", 20, "--miss-cost", MISS, "--json")
    figure(
        f"    the command, from {np.isfinite(impacts).sum():,} rows of CSV ({run.megabytes:,.0f} MB)",
        run.seconds,
        "s",
    )


def epanet(full: bool) -> None:
    import wntr

    for name in ("Net3", "ky4") if full else ("Net3",):
        path = Path(wntr.__file__).parent / "library" / "networks" / f"{name}.inp"
        began = time.perf_counter()
        problem = from_epanet(path)
        figure(
            f"{name}: {len(problem.weight)} releases, {len(problem.candidates.ids)} junctions",
            time.perf_counter() - began,
            "s",
        )


def ranking(full: bool) -> None:
    for items, indicators, scatter in [(200, 2, 9), (200, 4, 1), (200, 4, 0.1), (200, 10, 1)] + [
        (2000, 4, 1)
    ] * full:
        rng = np.random.default_rng(2027)
        table = pd.DataFrame(
            rng.normal(size=(items, 1)) + scatter * rng.normal(size=(items, indicators))
        ).reset_index()
        name = f"{items} items, {indicators} indicators correlated {1 / (1 + scatter**2):.2f}"
        figure(name, best_seconds(partial(spotmesh.rank, table), 1), "s", "2" if items == 200 else "")
        with tempfile.TemporaryDirectory() as folder:
            table.set_axis(["name", *(f"c{n}" for n in range(indicators))], axis=1).to_csv(
                path := Path(folder, "t.csv"), index=False
            )
            figure("    the command", command("rank", path, "--json").seconds, "s")


def tracking(full: bool) -> None:
    seeds = range(1000, 1100)
    for story in stories.STORIES:
        tracks = []
        for seed in seeds:
            network = stories.town(seed)
            tracks.append(
                stories.main_track(spotmesh.track(stories.sightings_of(story, network, seed), network))
            )
        figure(f"{story}: type named rightly", sum(found.type == story for found in tracks), "of 100")
        if story == "shifting":
            errors = np.array([(found.heading or 0, found.speed or 0) for found in tracks]) - (
                stories.HEADING,
                stories.SPEED,
            )
            figure("    median error of the heading", np.median(np.abs(errors[:, 0])), "degrees")
            figure(
                "    median error of the speed", 100 * np.median(np.abs(errors[:, 1])) / stories.SPEED, "%"
            )
    right = 0
    for seed in seeds:
        source, sightings = stories.river_release(network := stories.river(seed), seed)
        right += stories.main_track(spotmesh.track(sightings, network)).source == source
    figure("source on a branching river named rightly", right, "of 100")


def console(full: bool) -> None:
    """What one refresh costs with six hotspots open among 676 sites."""
    network, histories = stories.town(0), []
    for story in stories.STORIES:
        common = (story, "hotspot", story, "warning", 0.0)
        sightings = stories.sightings_of(story, network, 0)
        histories.append([Alarm(*common, at, (), tuple(map(Evidence, sites)), "") for at, sites in sightings])
    figure("ordering", 1000 * best_seconds(lambda: order_alarms(histories, network), 1), "ms")
    figure("tracking", 1000 * best_seconds(lambda: track_alarms(histories, network)), "ms")
    figure(
        "places to sample, each alarm",
        1000 * best_seconds(lambda: places_for_alarm(histories[0][-1], network)),
        "ms",
    )


def tasking(full: bool) -> None:
    """Simulated: the samples at which the mean F-measure over the fields reaches 0.8."""
    for noise, most, fewest_lanes in ((NOISE, 61, 8), (1.5 * NOISE, 91, 9))[: 1 + full]:
        figure(f"{FIELDS} fields, the hotspot {RISE / noise:.1f} standard deviations high", "")
        with tempfile.TemporaryDirectory() as folder:
            tasked, mown = _tasked(Path(folder), noise, most), _mown(Path(folder), noise, fewest_lanes)
        figure("lawnmower: samples for 0.8, between its two nearest grids", mown)
        figure("tasking's share of them", tasked / mown, goal="0.5")


def _tasked(folder: Path, noise: float, most: int) -> float:
    counts, curves, metres = np.arange(1, most + 1), [], []
    for seed in range(FIELDS):
        with Expedition(folder / str(seed), Field(seed, noise), np.full(2, SIDE / 2)) as trip:
            samples, scores = zip(*trip.adaptive(most), strict=True)
            curves.append(np.r_[0, scores][np.searchsorted(samples, counts, "right")])
            metres.append(trip.rover.travelled / trip.rover.samples)
    mean = np.mean(curves, axis=0)
    for count in (22, 40, most):
        figure(f"tasking, {count} samples: mean F", mean[count - 1])
    needed = float(counts[mean >= 0.8].min()) if mean.max() >= 0.8 else np.inf
    figure(f"tasking: samples for 0.8 (a way of {needed * np.mean(metres) / 1000:.1f} km)", needed)
    return needed


def _mown(folder: Path, noise: float, fewest_lanes: int) -> float:
    before = (0.0, 0.0)
    for lanes in range(fewest_lanes, 21):
        results = []
        for seed in range(FIELDS):
            with Expedition(folder / f"{lanes}-{seed}", Field(seed, noise), lawnmower(lanes)[0]) as trip:
                results.append((trip.mow(lanes), trip.rover.samples))
        score, samples = np.mean(results, axis=0)
        figure(
            f"lawnmower, {samples:.0f} samples on {(lanes - 1 / lanes) * SIDE / 1000:.1f} km: mean F", score
        )
        if score >= 0.8:
            return float(np.interp(0.8, (before[0], score), (before[1], samples)))
        before = score, samples
    return np.inf


if __name__ == "__main__":
    main(net3, large, gaps, epanet, ranking, tracking, console, tasking)
