"""Detection: replay and step times, real events, and (with --full) the scorer on three recordings."""

import json
import time

import numpy as np
import pandas as pd

import spotmesh
from benchmarks.harness import SHARED, command, figure, main, python
from spotmesh.detection import Detector, overridden
from spotmesh.network import Network
from spotmesh.records import Readings
from spotmesh.settings.detection import Watch

RECORDINGS = SHARED / "data" / "recordings"
SCORED = {
    "stuk_radiation": ("--channel", "dose_usv_h"),
    "danube": ("--channel", "discharge_m3s", "--step", "24h"),
    "aberdeen_sds011": ("--channel", "pm25"),
}


def replay(full: bool) -> None:
    folder = RECORDINGS / "stuk_radiation"
    arguments = "replay", folder / "readings.csv.gz", "--sites", folder / "sites.csv", "--json"
    run = min((command(*arguments) for _ in range(2)), key=lambda run: run.seconds)
    figure("the STUK year (2.2 million readings), whole process", run.seconds, "s", "under 15")
    figure("its peak memory", run.megabytes, "MB", "under 1,000")


def steps(full: bool) -> None:
    for count in (100, 1000, 10_000, *[100_000] * full):
        rng, sites = np.random.default_rng(count), np.arange(count, dtype=np.int32)
        network = Network(tuple(map(str, sites)), rng.random((count, 2)) * 1e5, geographic=False)
        settings = Watch.model_validate({"detection": {"step": 60}, "channels": {"pm25": {"limit": 100}}})
        detector, seconds = Detector(settings, network), []
        for step in range(100):
            times, values = np.full(count, 60.0 * step + 30), rng.normal(20, 1, count)
            values[network.xy.sum(axis=1) < 3e4] += 6 * (step >= 90)
            readings = Readings(
                network.sites, ("pm25",), sites, 0 * sites, times, times, values, np.zeros(count, np.uint8)
            )
            began = time.perf_counter()
            detector.feed(readings)
            detector.advance(60.0 * step + 60)
            seconds.append(time.perf_counter() - began)
        figure(
            f"a calm step of {count:,} sites",
            1000 * np.median(seconds[60:90]),
            "ms",
            "under 500" * (count == 10_000),
        )
        figure("  the slowest step while 4% of them are in an event", 1000 * max(seconds[90:]), "ms")
        began = time.perf_counter()
        size = len(detector.snapshot())
        figure(f"  a snapshot ({size / 1e6:.1f} MB)", 1000 * (time.perf_counter() - began), "ms")


def real_events(full: bool) -> None:
    for name, options, goal in (
        ("danube", {"step": "24h", "false_alarms": "1/168d"}, "4"),
        ("gecco2018_water", {"step": "1min", "direction": "both"}, "40, with 14 outside"),
    ):
        folder = RECORDINGS / name
        recording, network = (
            spotmesh.read_readings(folder / "readings.csv.gz"),
            spotmesh.read_network(folder / "sites.csv"),
        )
        found = spotmesh.replay(recording, network, overridden(Watch(), **options)).alarms
        opened = np.array([[alarm.opened] for alarm in found if alarm.kind != "fault"])
        events = pd.read_csv(folder / "events.csv", parse_dates=["start", "end"])
        start, end = (events[side].map(pd.Timestamp.timestamp).to_numpy() for side in ("start", "end"))
        caught = ((start <= opened) & (opened <= end)).any(axis=0)
        figure(f"{name}: events in which an alarm opened", f"{caught.sum()} of {len(caught)}", goal=goal)
        figure(
            "  alarms outside them and the hour after",
            (~((start <= opened) & (opened <= end + 3600)).any(axis=1)).sum(),
        )


def injected_events(full: bool) -> None:
    if not full:
        print("  only with --full")
        return
    for name, options in SCORED.items():
        for seed in range(3):
            run = python(SHARED / "tools" / "score_alarms.py", RECORDINGS / name, *options, "--seed", seed)
            print(f"  {name}, seed {seed}: {json.loads(run.output.splitlines()[-1])}", flush=True)


if __name__ == "__main__":
    main(replay, steps, real_events, injected_events)
