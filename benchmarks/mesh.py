"""The mesh: delivery, healing, outages, scale, bytes and decoding. Every radio figure is simulated."""

import os
import subprocess
import sys
import time
from collections import Counter, defaultdict
from random import Random
from tempfile import TemporaryDirectory

import numpy as np
import psutil

from benchmarks.harness import figure, main
from spotmesh.ingest.frames import FrameReceiver
from spotmesh.ingest.keys import KeyRing
from spotmesh_hil.trial import Trial, faults
from spotmesh_protocol import frames, packets, samples
from spotmesh_protocol.signing import Signer

NODES, LOSS = 100, 0.2


def delivery(full):
    """100 nodes, at the usual loss and at twice that."""
    for loss in (LOSS, 0.4):
        outcome = _run(60 if full else 15, loss=loss)
        label = f"{loss:.0%} loss"
        _show_count(label, outcome)
        _show_alarms(label, outcome, goals=loss == LOSS)
        if loss == LOSS:
            figure(f"{label}: depth", outcome["depth"], "hops", ">= 6")
            figure(f"{label}: routine frames", outcome["bytes_per_sample"], "B/sample", "<= 15")
            figure(f"{label}: with the hop's header and tag", outcome["radio_bytes_per_sample"], "B/sample")
            figure(f"{label}: largest error of a time stamp", outcome["worst_stamp_error_seconds"], "s")


def healing(full):
    """The busiest relay dies. From a neighbour's first unanswered try until the station has that frame."""
    seconds, counts, loops = [], Counter(), []
    for seed in range(40 if full else 6):
        with Trial(NODES, LOSS, seed) as trial:
            faults.plan(trial, faults.relay, start=70, seconds=60)
            met = _watch_for_loops(trial, counts)
            trial.run(2.5)
            assert not trial.tally.in_transit
            seconds += trial.tally.transit_seconds
            loops += [times[-1] - times[0] for times in met.values()]
    figure(f"median of {len(seconds)} neighbours that met a dead relay", float(np.median(seconds)), "s")
    figure("worst", max(seconds), "s", "<= 5")
    figure(f"packets sent while their route held a loop, of {counts['sent']:,}", counts["looped"], goal="0")
    figure(f"longest that traffic met any of the {len(loops)} loops", max(loops, default=0), "s")


def outages(full):
    for name, minutes in {
        "partition": 10,
        "gateway": 2,
        "channel": 5,
        "station": 1440 if full else 60,
    }.items():
        outcome = _run(minutes + 2, fault=name, lasting=minutes * 60)
        _show_count(f"{name}, {minutes} min", outcome)
    figure("after that outage, every backlog was empty within", 60 + outcome["drain_seconds"], "s")


def power_cuts(full):
    """200 cuts during a station outage, so that every node has a backlog to lose, and 200 without one."""
    for label, others in {"station up": (), "station down": (faults.station,)}.items():
        with Trial(NODES, LOSS) as trial:
            for fault in (faults.power, *others):
                faults.plan(trial, fault, start=60, seconds=900)
            trial.run(17)
            outcome = trial.outcome()
            label = f"{len(trial.tally.cuts)} cuts, {label}"
        figure(f"{label}: stored twice", outcome["duplicates"], "samples", "0")
        figure(f"{label}: lost, of {outcome['sampled']:,}", outcome["sampled"] - outcome["stored"], "samples")
        figure(f"{label}: the oldest of them", outcome["oldest_lost_to_a_cut_seconds"], "s", "<= 60")
        figure(f"{label}: alarm readings lost", outcome["alarm_readings_lost"], "samples")


def scale(full):
    for nodes, gateways in [(500, 1), (500, 4)] + [(1000, 4)] * full:
        outcome = _run(20 if full else 3, nodes=nodes, gateways=gateways)
        label = f"{nodes} nodes, {gateways} gateway{'s' * (gateways > 1)}"
        _show_count(label, outcome)
        _show_alarms(label, outcome, goals=False)
        figure(f"{label}: depth", outcome["depth"], "hops")


def sizes(full):
    """Three values, from a node that has taken a million samples. Meshtastic sends about 42, unsigned."""
    hop = packets.OVERHEAD + 1
    for count, goal in ((1, "<= 36"), (4, "<= 15"), (32, "")):
        frame = _frame(Signer(bytes(16)), 1, 1_000_000, count, Random(0))
        figure(f"{count} in a frame", len(frame) / count, "B/sample", goal)
        figure(
            f"{count} in a frame, with the hop's header and tag", (len(frame) + hop) / count, "B/sample", goal
        )


def decoding(full):
    """Verify, decode and build the acknowledgements, for 500 nodes."""
    with TemporaryDirectory() as folder, KeyRing(folder) as ring:
        channels, random = [("a", 1), ("b", 1), ("c", 1)], Random(0)
        configs = [ring.enroll(str(site), channels, {"interval_ms": 10_000}) for site in range(500)]
        signers = {config["node"]: Signer(bytes.fromhex(config["key"])) for config in configs}
        for count in (1, 4, 32):
            rounds = [
                [
                    ("", frames.bundle([_frame(signer, node, turn * count, count, random)]), 0.0)
                    for node, signer in signers.items()
                ]
                for turn in range((400 if full else 64) // count)
            ]
            receiver, began = FrameReceiver(ring, {}), time.process_time()
            readings = 0
            for arrivals in rounds:
                batch = receiver.decode(arrivals)
                receiver.acknowledge(batch, 0.0)
                readings += len(batch.readings)
            figure(f"{count} in a frame", readings / (time.process_time() - began), "readings/s", ">= 50,000")


def demo(full):
    """From starting the command until it reports a hotspot. The first run finds no compiled code."""
    command = [sys.executable, "-m", "spotmesh", "demo", "--no-browser", "--duration", "300"]
    with TemporaryDirectory() as cache:
        for label in ("first run", "second run"):
            began, environment = time.perf_counter(), os.environ | {"NUMBA_CACHE_DIR": cache}
            with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as running:
                next(line for line in running.stdout if "HOTSPOT" in line)
                figure(f"{label}: to the hotspot", time.perf_counter() - began, "s", "<= 30")
                figure(f"{label}: processor time", sum(psutil.Process(running.pid).cpu_times()[:2]), "s")
                running.terminate()
                running.communicate()


def _run(minutes, nodes=NODES, loss=LOSS, gateways=1, fault=None, lasting=0):
    with Trial(nodes, loss, gateways=gateways) as trial:
        if fault:
            faults.plan(trial, faults.FAULTS[fault], start=60, seconds=lasting)
        trial.run(minutes)
        return trial.outcome()


def _show_count(label, outcome):
    missing = outcome["sampled"] - outcome["stored"]
    shown = f"{missing}, {outcome['duplicates']}"
    figure(f"{label}: lost and stored twice, of {outcome['sampled']:,}", shown, "samples", "0, 0")


def _show_alarms(label, outcome, goals):
    share = 100 * outcome["share_within_30s"]
    figure(
        f"{label}: of {outcome['alarm_readings']:,} alarm readings, within 30 s", share, "%", ">= 99" * goals
    )
    figure(f"{label}: 99% of them within", outcome["alarm_seconds_p99"], "s")


def _frame(signer, node, first, count, random):
    def values():
        return [round(10 * random.gauss(*usual)) for usual in ((20, 3), (12, 0.5), (70, 2))]

    times = range(1_798_761_600_000 + first * 10_000, 1 << 60, 10_000)
    run = [(first + index, times[index], samples.DATED, 0, None, values()) for index in range(count)]
    return frames.seal(signer, frames.ROUTINE, node, samples.pack(run, frames.UP_BODY)[0])


def _watch_for_loops(trial, counts):
    """At each packet of frames, follow the true parents from its sender. Returns when each loop was met."""
    boards, met = {board.radio.address: board for board in trial.simulation.boards}, defaultdict(list)

    def watch(sender, to, packet):
        if packets.unpack(packet)[0] != packets.UP:
            return
        counts["sent"] += 1
        walk = [sender]
        while boards[walk[-1]].radio.on and (parent := boards[walk[-1]].node.transport.mesh.link.parent):
            if parent.mac in walk:
                counts["looped"] += 1
                met[frozenset(walk[walk.index(parent.mac) :])].append(trial.simulation.time())
                return
            walk.append(parent.mac)

    trial.simulation.ether.watchers.append(watch)
    return met


if __name__ == "__main__":
    main(delivery, healing, outages, power_cuts, scale, sizes, decoding, demo)
