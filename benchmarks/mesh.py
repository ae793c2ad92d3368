"""The mesh: delivery, healing, outages, scale, bytes and decoding. Every radio figure is simulated."""

import time
from collections import defaultdict
from graphlib import CycleError, TopologicalSorter
from random import Random
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.harness import figure, main
from spotmesh.ingest.frames import FrameReceiver
from spotmesh.ingest.keys import KeyRing
from spotmesh_hil.trial import Trial, faults
from spotmesh_protocol import frames, packets, samples
from spotmesh_protocol.signing import Signer

NODES, LOSS = 100, 0.2


def delivery(full):
    """100 nodes at several losses."""
    for loss in (LOSS, 0.4, 0.6) if full else (LOSS, 0.4):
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
    seconds, circled, carried = [], 0, 0
    for seed in range(40 if full else 8):
        with Trial(NODES, LOSS, seed) as trial:
            faults.plan(trial, faults.relay, start=70, seconds=60)
            hops = _trace_hops(trial)
            trial.run(2.5)
            assert not trial.tally.in_transit
            seconds += trial.tally.transit_seconds
            circled, carried = circled + sum(map(_circles, hops.values())), carried + len(hops)
    figure(f"median of {len(seconds)} neighbours that met a dead relay", float(np.median(seconds)), "s")
    figure("worst", max(seconds), "s", "<= 5")
    figure(f"frames that went round a loop of three nodes or more, of {carried:,}", circled, goal="0")


def outages(full):
    for name, minutes in {
        "partition": 10,
        "gateway": 2,
        "channel": 5,
        "station": 1440 if full else 60,
    }.items():
        outcome = _run(minutes + 2, fault=name, lasting=minutes * 60, episodes=minutes < 60)
        _show_count(f"{name}, {minutes} min", outcome)
        figure(
            f"{name}, {minutes} min: backlogs empty, at the latest, after", 60 + outcome["drain_seconds"], "s"
        )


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


def _run(minutes, nodes=NODES, loss=LOSS, gateways=1, fault=None, lasting=0, episodes=True):
    with Trial(nodes, loss, gateways=gateways) as trial:
        trial.episodes = episodes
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


def _trace_hops(trial):
    """For each frame, every hop that it took. It counts anew when its own node sends it again."""
    hops, departures = defaultdict(set), {}
    origins = {board.config["node"]: board.radio.address for board in trial.simulation.boards}

    def watch(sender, to, packet):
        kind, _, body = packets.unpack(packet)
        for frame in frames.unbundle(body) if kind == packets.UP else ():
            tag, now = frames.tag_of(frame), trial.simulation.time()
            if sender == origins[frames.node_of(frame)] and now > departures.get(tag, 0) + 2.9:
                departures[tag] = now
            hops[tag, departures.get(tag)].add((sender, to))

    trial.simulation.ether.watchers.append(watch)
    return hops


def _circles(hops):
    """Whether the hops hold a ring. Handing a frame straight back, out of a dead end, is none."""
    onward = defaultdict(list)
    for sender, to in hops:
        if (to, sender) not in hops:
            onward[sender].append(to)
    try:
        TopologicalSorter(onward).prepare()
    except CycleError:
        return True
    return False


if __name__ == "__main__":
    main(delivery, healing, outages, power_cuts, scale, sizes, decoding)
