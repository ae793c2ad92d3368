"""How fast the scan is: against its peers, on more threads, and through Python and the command."""

import json
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import spotmesh
from benchmarks.harness import SHARED, best_seconds, command, figure, main, python
from tests.scanning.maps import data_for, grid

METHODS = ("multiscale", "uls", "circular", "network")
MODELS = ("poisson", "bernoulli", "expectation", "normal", "lognormal", "gamma")


def made_up(model, side, steps=()):
    return data_for(model, np.random.default_rng(side), np.ones((side * side, *steps))) | grid(side)


def cpu_seconds(**arguments):
    began = time.process_time()
    spotmesh.scan(**arguments, threads=1)
    return time.process_time() - began


def peers(full):
    output = python(SHARED / "tools/score_scan.py", "speed", *([] if full else ["--quick"])).output
    for name, ratio in json.loads(output.strip().splitlines()[-1]).items():
        goal = "10" if "satscan" in name else "3" if "1000000" in name else "5"
        figure(name.replace("_", " "), ratio, "times", f"{goal} times")


def threads(full):
    for method, side in (("uls", 150), ("multiscale", 100), ("circular", 70)):
        one, two = (
            best_seconds(partial(spotmesh.scan, **made_up("poisson", side), method=method, threads=count))
            for count in (1, 2)
        )
        figure(f"{method}, {side * side:,} sites: two threads against one", one / two, "times", "1.7 times")


def methods_and_models(full):
    """CPU time on one thread for 999 replicates. Windows hold at most 500 sites."""
    for side in (30, 100, 316) if full else (30, 100):
        for model in MODELS if side < 300 else ("poisson",):
            seconds = {}
            for method in METHODS:
                limit = {"max_sites": 500} if method in ("circular", "network") else {}
                cpu_seconds(**made_up(model, 5), method=method)
                seconds[method] = cpu_seconds(**made_up(model, side), method=method, **limit)
                figure(f"{method}, {model}, {side * side:,} sites", seconds[method], "s")
            figure("  multiscale against uls", seconds["multiscale"] / seconds["uls"], "times", "at most 5")


def space_and_time(full):
    for side, steps in ((14, 30), (30, 90)) if full else ((14, 30),):
        for model in ("poisson", "permutation"):
            for method in METHODS[:3]:
                for prospective in (True, False):
                    limits = {"max_duration": 7, "prospective": prospective} | (
                        {"max_sites": 50} if method == "circular" else {}
                    )
                    seconds = cpu_seconds(**made_up(model, side, [steps]), method=method, **limits)
                    kind = "prospective" if prospective else "retrospective"
                    figure(f"{method}, {model}, {kind}, {side * side} sites by {steps} steps", seconds, "s")


def extras(full):
    for side in (10, 30, 100) if full else (10, 30):
        for model in ("poisson", "normal"):
            data = made_up(model, side) | {"method": "uls"}
            for name, options in (
                ("sar null", {"null": "sar"}),
                ("car null", {"null": "car"}),
                ("confidence set", {"confidence": 0.95}),
            ):
                figure(f"{name}, {model}, {side * side:,} sites", cpu_seconds(**data, **options), "s")


def commands(full):
    """Whole processes, on all cores."""
    sids = SHARED / "data/scans/nc_sids"
    for method in METHODS:
        runs = [
            command("scan", sids / "sites.csv", "--edges", sids / "edges.csv", "--method", method)
            for _ in range(2)
        ]
        figure(f"NC SIDS, {method}", min(run.seconds for run in runs), "s", "under 2 s")
    for project in sorted(SHARED.glob("data/scans/*/satscan/*.prm")):
        figure(project.name, command("scan", project).seconds, "s")
    rng = np.random.default_rng(0)
    for sites in (10_000, 100_000) if full else (10_000,):
        table = pd.DataFrame(
            {
                "x": rng.random(sites),
                "y": rng.random(sites),
                "population": 1000,
                "cases": rng.poisson(10, sites),
            }
        )
        with tempfile.TemporaryDirectory() as folder:
            table.to_csv(file := Path(folder, "sites.csv"), index_label="site")
            for method in METHODS:
                limit = ["--max-sites", 500] if method in ("circular", "network") else []
                run = command("scan", file, "--method", method, "--json", *limit)
                figure(f"{sites:,} points, {method}", run.seconds, "s")
                figure("  peak memory", run.megabytes, "MB", "under 1 GB" if method == "circular" else "")


if __name__ == "__main__":
    main(peers, threads, methods_and_models, space_and_time, extras, commands)
