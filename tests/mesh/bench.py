"""Simulated boards wired to the station's real receiver and key ring, with a list for a database."""

from collections import Counter, namedtuple
from itertools import count
from random import Random

import pytest

from spotmesh.ingest.frames import FrameReceiver
from spotmesh.ingest.keys import KeyRing
from spotmesh_hil.simulation import Simulation

Row = namedtuple("Row", "site channel time received value flags position")
CHANNELS = [("count", 0), ("level", 1)]
SAMPLING = {"interval_ms": 10_000, "fast_ms": 2000, "confirm": 2, "thresholds": [["level", 75, 60]]}
HOP = 60.0
"""Metres at which a node hears the next in a line well, and the one after that not at all."""


class Bench:
    def __init__(self, folder, loss=0.0, seed=0):
        self.ring = KeyRing(folder, Random(seed).randbytes)
        self.receiver = FrameReceiver(self.ring, {})
        self.simulation = Simulation(self._deliver, loss, seed)
        self.run, self.run_until, self.time = (
            self.simulation.run,
            self.simulation.run_until,
            self.simulation.time,
        )
        self.rows, self.health, self.rejected, self.seen = [], [], Counter(), {}
        self.upward, self.downward, self.heard = [], [], []
        self.up = self.disk_works = self.clock_works = self.measuring = True
        self.level = Counter()
        self.taken = {}
        """For each site, when each of its samples was taken. A sample's `count` is its index here."""

    def add(self, site, xy, gps=None, sampling=None, channels=CHANNELS, position=None, **config):
        config = self.ring.enroll(site, channels, SAMPLING | (sampling or {}), position) | config
        self.taken.setdefault(site, [])
        return self.simulation.add(config, xy, self._measure, gps)

    def line(self, nodes, **options):
        """A gateway, and others behind it. Only the last gets the options."""
        names = (f"n{number}" for number in count())
        return [
            self.add(
                next(names),
                (hop * HOP, 0),
                **({"gateway": "wifi"} if hop == 0 else {}) | (options if hop == nodes - 1 else {}),
            )
            for hop in range(nodes)
        ]

    def stored(self, site, channel="count"):
        return [row for row in self.rows if (row.site, row.channel) == (site, channel)]

    def counts(self, site):
        return [int(row.value) for row in self.stored(site)]

    def drain(self):
        self.measuring = False
        boards = self.simulation.boards
        assert self.run_until(lambda: not any(one.node.waiting() for one in boards if one.radio.on), 900)

    def assert_exactly_once(self):
        self.drain()
        assert self.rows
        for site, taken in self.taken.items():
            assert sorted(self.counts(site)) == list(range(len(taken))), site

    def restart_station(self):
        self.receiver = FrameReceiver(self.ring, self.seen)

    def _measure(self, board, time):
        if not self.measuring:
            return []
        self.taken[board.site].append(time)
        return [len(self.taken[board.site]) - 1, self.level[board.site]]

    def _deliver(self, messages):
        if not self.up:
            return []
        now = self.time()
        batch = self.receiver.decode([(topic, bundle, now) for topic, bundle in messages])
        self.upward += messages
        self.health += batch.health
        self.rejected += batch.rejected
        self.heard += rows_of(batch.readings)
        if self.disk_works:
            self.rows += rows_of(batch.readings)
            self.seen |= batch.seen
        replies = self.receiver.acknowledge(batch, now if self.clock_works else None, self.disk_works)
        replies += self.receiver.orders(now)
        self.downward += replies
        return replies


def rows_of(readings):
    columns = (readings.time, readings.received, readings.value, readings.flags, readings.position)
    return [
        Row(readings.sites[site], readings.channels[channel], *rest)
        for site, channel, *rest in zip(
            readings.site, readings.channel, *(one.tolist() for one in columns), strict=True
        )
    ]


@pytest.fixture
def bench(tmp_path):
    made = Bench(tmp_path)
    with made.ring:
        yield made
