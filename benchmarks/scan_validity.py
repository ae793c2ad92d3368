"""Whether the scan's statistics mean what they say, by simulation."""

import importlib.util
import json

import numpy as np
import pandas as pd

import spotmesh
from benchmarks.harness import SHARED, figure, main, python
from tests.scanning.maps import autocorrelated, block, data_for, grid

METHODS = ("multiscale", "uls", "circular", "network")


def alarm_rate(data_sets, **options):
    results = (
        spotmesh.scan(**data, **options, replicates=99, seed=seed, max_clusters=1, threads=1)
        for seed, data in enumerate(data_sets)
    )
    return 100 * np.mean([bool(result.clusters) and result.clusters[0].p_value <= 0.05 for result in results])


def power(full):
    output = python(SHARED / "tools/score_scan.py", "power", *([] if full else ["--quick"])).output
    for name, value in json.loads(output.strip().splitlines()[-1]).items():
        figure(name.replace("_", " "), value)


def shapes(full):
    """The scorer's sensor trials for `multiscale`, over several layouts, since one is a noisy measure."""
    spec = importlib.util.spec_from_file_location("score_scan", SHARED / "tools/score_scan.py")
    spec.loader.exec_module(scorer := importlib.util.module_from_spec(spec))
    scorer.METHODS = ("multiscale",)
    rngs = (np.random.default_rng(seed) for seed in range(1, 9))
    trials = pd.DataFrame(row for rng in rngs for row in scorer.sensor_trials(rng, 100 if full else 5))
    for shape, rows in trials.groupby("case"):
        figure(f"{shape}, {len(rows)} trials: power and F", f"{rows.power.mean():.3f} {rows.f.mean():.3f}")


def level(full):
    rng, trials = np.random.default_rng(1), 2000 if full else 100
    for model in ("poisson", "bernoulli", "expectation", "normal", "lognormal", "gamma", "permutation"):
        shape, side = ((25, 6), 5) if model == "permutation" else ((100,), 10)
        data_sets = [data_for(model, rng, np.ones(shape)) | grid(side) for _ in range(trials)]
        for method in METHODS:
            figure(
                f"{method}, {model}: false alarms in {trials:,}",
                alarm_rate(data_sets, method=method),
                "%",
                "at most 6.5",
            )


def autocorrelation(full):
    rng, trials = np.random.default_rng(2), 200 if full else 20
    for kind, rho in (("sar", 0.7), ("car", 0.95)):
        fields = [autocorrelated(rng, 12, rho, kind) for _ in range(trials)]
        counts = [{"cases": rng.poisson(20 * np.exp(0.2 * field)), "population": 1} for field in fields]
        for name, data_sets in (("values", [{"values": field} for field in fields]), ("counts", counts)):
            for method in ("circular", "multiscale"):
                for null in ("plain", kind):
                    rate = alarm_rate(data_sets, **grid(12), method=method, null=null)
                    figure(f"{kind} field, {name}, {method}, {null} null: false alarms", rate, "%")


def gumbel(full):
    """How often a fresh replicate gets a Gumbel p-value under each level, as a multiple of that level."""
    replicates = 200_000 if full else 20_000
    for name, model, risk in (
        ("dense counts", "poisson", 1),
        ("sparse counts", "poisson", 0.02),
        ("values", "normal", 1),
    ):
        data = data_for(model, np.random.default_rng(3), np.full(225, risk)) | grid(15)
        for method in METHODS:
            statistics = spotmesh.scan(**data, method=method, replicates=replicates).null_statistics
            scale = statistics.std() * 6**0.5 / np.pi
            p_values = -np.expm1(-np.exp(-(statistics - statistics.mean()) / scale - np.euler_gamma))
            rates = [f"{(p_values <= level).mean() / level:.2f}" for level in (0.05, 0.01, 1e-3, 1e-4)]
            figure(f"{method}, {name}, at 0.05, 0.01, 0.001 and 0.0001", " ".join(rates), "times")


def coverage(full):
    rng, trials, inside = np.random.default_rng(4), 400 if full else 40, block(10, slice(2, 5), slice(3, 6))
    for model in ("poisson", "normal"):
        for risk in (2.0, 2.5, 3.0):
            on_tree, covered, ratings = [], [], []
            for seed in range(trials):
                data = data_for(model, rng, np.where(inside, risk, 1)) | grid(10)
                result = spotmesh.scan(
                    **data, method="uls", confidence=0.95, replicates=0, seed=seed, threads=1
                )
                tree, truth = result.tree(), np.flatnonzero(inside).tolist()
                on_tree.append(
                    any(tree.sites(zone).tolist() == truth for zone in np.flatnonzero(tree.size == 9))
                )
                covered.append(any(zone.tolist() == truth for zone in result.confidence_set.zones))
                ratings.append([result.membership[inside].mean(), result.membership[~inside].mean()])
            figure(f"{model}, risk {risk}: the true zone is on the tree", 100 * np.mean(on_tree), "%")
            figure("  and is then in the 95% set", 100 * sum(covered) / sum(on_tree), "%", "95")
            figure("  mean membership inside and outside", "{:.2f} {:.2f}".format(*np.mean(ratings, axis=0)))


def posterior(full):
    """Of the sites that multiscale gives each chance, the share that is raised."""
    rng, chances, raised = np.random.default_rng(5), [], []
    for seed in range(1000 if full else 100):
        top, left, height, width = *rng.integers(8, size=2), *rng.integers(2, 9, size=2)
        inside = block(20, slice(top, top + height), slice(left, left + width))
        data = data_for(("poisson", "normal")[seed % 2], rng, 1 + rng.uniform(0.3, 0.8) * inside)
        result = spotmesh.scan(**data, **grid(20), replicates=99, seed=seed, max_clusters=1, threads=1)
        if result.clusters[0].p_value <= 0.05:
            chances += result.posterior.tolist()
            raised += inside.tolist()
    for low, high in ((0, 0.05), (0.05, 0.3), (0.3, 0.7), (0.7, 0.95), (0.95, 1)):
        chosen = (np.array(chances) >= low) & (np.array(chances) <= high)
        figure(f"chance from {low} to {high}: raised", np.array(raised)[chosen].mean())


if __name__ == "__main__":
    main(power, shapes, level, autocorrelation, gumbel, coverage, posterior)
