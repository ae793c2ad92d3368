"""A station of 1,000 sites and three channels, run in virtual time until its store is large."""

import json
import os
import sqlite3
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, closing
from pathlib import Path

import httpx
import numpy as np
import psutil

from benchmarks.harness import best_seconds, command, figure, python
from benchmarks.station_rig import station_process
from spotmesh.ingest.intake import Source
from spotmesh.network import Network
from spotmesh.records import Readings
from spotmesh.station.folder import create_station
from spotmesh.store import Archive
from spotmesh.web.server import serve

SITES, CHANNELS = tuple(f"n{number:04}" for number in range(1000)), ("pm25", "temperature", "humidity")
SAMPLES_A_STEP, SAMPLE_SECONDS, LINKS = 5, 60, 3
# The route takes no alarm of a calm network, and is there for the memory that Apprise needs.
CONFIG = 'detection.step = "5min"\nnotify = [{url = "json://127.0.0.1:1", kinds = ["rule"]}]\n'


def soak(path, total, stack):
    """A whole station, read as the console does. Prints its megabytes after each step, and then crashes."""
    size, random = 3000 * SAMPLES_A_STEP, np.random.default_rng(0)
    steps, step = -(-total // size), SAMPLES_A_STEP * SAMPLE_SECONDS
    now, memory = float(int(time.time()) // step * step - (steps + 1) * step), []
    station = stack.enter_context(serve(path, 0, 0, lambda: now)).station
    sample, site, channel = (
        column.ravel().astype(np.int32) for column in np.indices((SAMPLES_A_STEP, 1000, 3))
    )
    for _ in range(steps):
        taken = now + SAMPLE_SECONDS * sample
        daily = np.array([3, 5, -10])[channel] * np.sin(taken / 86400 * 2 * np.pi)
        value = random.normal(np.array([20, 15, 60])[channel] + daily, np.array([2, 0.3, 1.5])[channel])
        scale = np.array([10, 100, 10])[channel]
        readings = Readings(
            SITES,
            CHANNELS,
            site,
            channel,
            taken,
            taken,
            np.rint(value * scale) / scale,
            np.zeros(size, np.uint8),
        )
        # Each site's batch arrives in one of a few moments, so that arrival times cost what they would.
        moment, end = random.integers(LINKS, size=1000)[site], now + step
        for link in range(LINKS):
            now = end - SAMPLE_SECONDS + 10 * (link + random.random())
            station.inbox.add_parcel(readings[moment == link], Source("soak"), Counter()).result()
        now = end
        station.tick(flush=True)
        station.archive.history(SITES[0], CHANNELS[0], now - step)
        memory.append(psutil.Process().memory_info().rss / 2**20)
    print(json.dumps(memory), flush=True)
    os._exit(0)


def large_store(full):
    total = 50_000_000 if full else 4_000_000
    with tempfile.TemporaryDirectory() as name:
        grid = Network(SITES, np.array([[10 + n % 32 * 0.0014, 50 + n // 32 * 0.0009] for n in range(1000)]))
        folder = create_station(Path(name) / "station", grid, CONFIG)
        memory = json.loads(python("-m", "benchmarks.station_size", folder.path, total).output)
        for quarter, part in enumerate(np.array_split(memory, 4), 1):
            figure(
                f"greatest resident memory in quarter {quarter} of the soak", part.max(), "MB", "under 400"
            )
        report_bytes(folder)
        began = time.perf_counter()
        with station_process(folder, 0) as station:
            url = station.first_line().split()[-1]
            httpx.get(f"{url}/healthz", trust_env=False, timeout=60).raise_for_status()
            figure("start after a crash, until /healthz passes", time.perf_counter() - began, "s", "under 10")
            figure("  CPU time", station.work(), "s")
            figure(
                "  resident memory then", psutil.Process(station.child.pid).memory_info().rss / 2**20, "MB"
            )
        report_reads(folder, Path(name))


def report_bytes(folder):
    count = Archive(folder.database).count()
    with closing(sqlite3.connect(folder.database)) as database:
        sizes = dict(database.execute("SELECT name, sum(pgsize) FROM dbstat GROUP BY name"))
    readings = sum(sizes[table] for table in ("blocks", "blocks_by_series", "journal", "seals"))
    figure(f"stored for each of {count:,} readings", readings / count, "bytes")
    figure(
        "  and for each site and channel in a step",
        (sizes["steps"] + sizes["step_sites"]) * SAMPLES_A_STEP / count,
        "bytes",
    )
    figure("  with steps, alarms and all else in the file", sum(sizes.values()) / count, "bytes")


def report_reads(folder, scratch):
    archive, sites = Archive(folder.database), iter(SITES)

    def history():
        site = next(sites)
        return [archive.history(site, channel) for channel in CHANNELS]

    figure(
        "a site's whole history, three channels: first call",
        1000 * best_seconds(history, 1),
        "ms",
        "under 200",
    )
    figure("  later sites", 1000 * np.median([best_seconds(history, 1) for _ in range(9)]), "ms", "under 200")
    figure(
        "spotmesh export of one site",
        command("export", folder.path, "readings", "--site", SITES[0]).seconds,
        "s",
    )
    seconds = command("export", folder.path, "readings", "--since", "12h", "-o", scratch / "out.csv").seconds
    with (scratch / "out.csv").open() as file:
        figure("spotmesh export of the last 12 hours", sum(1 for _ in file) / seconds, "readings/s")
    figure("spotmesh backup", command("backup", folder.path, scratch / "copy").seconds, "s")


if __name__ == "__main__":
    soak(sys.argv[1], int(sys.argv[2]), ExitStack())
