"""The station as a whole process on loopback: throughput, delay, kills, memory, and a large store."""

import json
import shutil
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx
import numpy as np
import psutil

from benchmarks.harness import figure, main
from benchmarks.station_kills import kills
from benchmarks.station_nodes import enroll
from benchmarks.station_rig import Process, client, gateway, mosquitto_process, station_process
from benchmarks.station_size import large_store
from spotmesh.station.folder import Folder, create_station
from spotmesh.store import Archive
from spotmesh_hil.broker import free_port
from spotmesh_protocol import frames

SITES = [f"n{number:04}" for number in range(1000)]
WATCH = '[detection]\nstep = "{step}"\n[channels.pm25]\nlimit = 100\n'
OUTSIDE = '[mqtt]\nhost = "127.0.0.1"\n'
WINDOW = 20_000
PROBES = 10


@contextmanager
def scratch_folder():
    with tempfile.TemporaryDirectory() as name:
        yield Path(name)


def calm(random, *shape):
    return random.normal([200, 1500, 600], [20, 30, 15], (*shape, 3)).astype(int).tolist()


def backlog(nodes, count, per_frame):
    """Frames of a sample a second from each node, up to now."""
    rounds = count // len(nodes)
    start, values = (
        int(time.time()) - rounds * per_frame,
        calm(np.random.default_rng(0), rounds, len(nodes), per_frame),
    )
    return [
        node.bundle(*enumerate(run, start + turn * per_frame))
        for turn, runs in enumerate(values)
        for node, run in zip(nodes, runs, strict=True)
    ]


def frames_a_second(template, way, bundles):
    """From the first frame sent to the last acknowledged. Also by the receiving process's CPU time."""
    with scratch_folder() as scratch, ExitStack() as stack:
        folder, port = Folder(shutil.copytree(template.path, scratch / "station")), free_port()
        folder.config.write_text(WATCH.format(step="1min") + OUTSIDE * (way != "embedded"))
        if way != "embedded":
            stack.enter_context(mosquitto_process(scratch, port))
        peer = Process(sys.executable, "-m", "benchmarks.station_peer", folder.path, port)
        receiver = stack.enter_context(peer if way == "peer" else station_process(folder, port))
        receiver.settle()
        link = stack.enter_context(gateway(port, ("gateway", folder.secrets().broker["gateway"])))
        link.send(bundles[0])
        link.drain()
        began, worked = time.perf_counter(), receiver.work()
        for bundle in bundles[1:]:
            link.send(bundle)
            link.drain(WINDOW)
        link.drain()
        seconds, work = time.perf_counter() - began, receiver.work() - worked
        if way != "peer" and (stored := Archive(folder.database).count()) % len(bundles):
            raise AssertionError(f"{stored} readings from {len(bundles)} frames")
    return (len(bundles) - 1) / seconds, (len(bundles) - 1) / work


def throughput(full):
    with scratch_folder() as scratch:
        template = create_station(scratch / "template")
        nodes = enroll(template, SITES)
        for per_frame, count in ((20, 30_000), (1, 60_000)):
            bundles, size = backlog(nodes, count * (3 if full else 1), per_frame), 3 * per_frame
            ours, ours_cpu = frames_a_second(template, "mosquitto", bundles)
            plain, plain_cpu = frames_a_second(template, "peer", bundles[: len(bundles) // 10])
            embedded, _ = frames_a_second(template, "embedded", bundles[: len(bundles) // 4])
            figure(
                f"{size} readings a frame, through Mosquitto",
                ours * size,
                "readings/s",
                "50,000" * (size > 3),
            )
            figure("  through the embedded broker", embedded * size, "readings/s")
            figure("  a paho subscriber that commits each message", plain * size, "readings/s")
            figure("  the station over that subscriber", ours / plain, "x", "5")
            figure("  the same by CPU time", ours_cpu / plain_cpu, "x")
            figure("  the station by CPU time", ours_cpu * size, "readings/s")


def delay(full):
    """Each node reports every second. Ten more take turns to pass a limit, each on a channel of its own."""
    rules = "".join(
        f'[channels.p{n}]\nlimit = 10\ndirection = "none"\n[[rules]]\nchannel = "p{n}"\nwindow = "300ms"\n'
        for n in range(PROBES)
    )
    for way in ("Mosquitto", "the embedded broker"):
        with scratch_folder() as scratch, ExitStack() as stack:
            outside, port = way == "Mosquitto", free_port()
            folder = create_station(
                scratch / "station", config=WATCH.format(step="2s") + rules + OUTSIDE * outside
            )
            nodes = enroll(folder, SITES)
            probes = [enroll(folder, [f"p{n}"], [(f"p{n}", 0)])[0] for n in range(PROBES)]
            if outside:
                stack.enter_context(mosquitto_process(scratch, port))
            station = stack.enter_context(station_process(folder, port))
            station.settle()
            delays, memory = report_each_second(
                folder, port, nodes, probes, 300 if full else 25, station.child.pid
            )
        figure(f"over-limit frame to published alarm, {way}: median", 1000 * np.median(delays), "ms")
        figure(
            f"  99th percentile of {len(delays)}",
            1000 * np.quantile(delays, 0.99, method="higher"),
            "ms",
            "under 250",
        )
        figure("  greatest resident memory", max(memory), "MB", "under 400")


def report_each_second(folder, port, nodes, probes, seconds, pid):
    random, sent, delays, memory = np.random.default_rng(0), {}, [], []

    def published(message):
        alarm = json.loads(message.payload)
        if alarm["kind"] == "rule" and alarm["event"] == "opened" and alarm["channel"] in sent:
            delays.append(time.perf_counter() - sent.pop(alarm["channel"]))

    login = ("station", folder.secrets().broker["station"])
    with gateway(port, login) as link, client(port, "spotmesh/alarms/#", published, login):
        link.send(nodes[0].bundle((time.time(), calm(random))))
        link.drain()
        began = time.perf_counter()
        for turn in range(seconds * 50):
            time.sleep(max(began + turn / 50 - time.perf_counter(), 0))
            for node in nodes[turn % 50 :: 50]:
                link.send(node.bundle((time.time(), calm(random))))
            if turn % 13 == 0:
                high, low = (probes[(turn // 13 - back) % PROBES] for back in (0, 1))
                sent.setdefault(high.site, time.perf_counter())
                link.send(high.bundle((time.time(), [50]), kind=frames.URGENT))
                link.send(low.bundle((time.time(), [1])))
                memory.append(psutil.Process(pid).memory_info().rss / 2**20)
        link.drain()
    return delays + [np.inf] * len(sent), memory


def push(full):
    with scratch_folder() as scratch:
        folder = create_station(scratch / "station", config=WATCH.format(step="1min"))
        headers, start = {"Authorization": f"Bearer {folder.secrets().token}"}, int(time.time()) - 86400
        with station_process(folder, 0) as station:
            url = station.settle().split()[-1]
            with httpx.Client(base_url=url, headers=headers, timeout=120, trust_env=False) as http:
                for size, requests in ((1, 5), (1, 300), (10_000, 100 if full else 20)):
                    rows = [
                        {
                            "time": start + 60 * (n // 1000),
                            "site": SITES[n % 1000],
                            "channel": "pm25",
                            "value": 20 + n % 7 + requests / 100,
                        }
                        for n in range(size * requests)
                    ]
                    bodies = [json.dumps(rows[at : at + size]) for at in range(0, len(rows), size)]
                    began = time.perf_counter()
                    for body in bodies:
                        http.post("/api/readings", content=body).raise_for_status()
                    if requests > 5:
                        figure(
                            f"HTTP push, {size:,} to a request",
                            len(rows) / (time.perf_counter() - began),
                            "readings/s",
                        )


if __name__ == "__main__":
    main(throughput, delay, push, kills, large_store)
