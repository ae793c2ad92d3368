"""`spotmesh hil mesh`: what a simulated mesh measures, against what the real station ends up holding."""

from collections.abc import Callable
from contextlib import ExitStack
from math import ceil, inf
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

from spotmesh.station import Station
from spotmesh_hil.field import deploy, found_station, lay_out
from spotmesh_hil.simulation import Board, Messages, Simulation
from spotmesh_hil.trial.tally import CHANNELS, Tally

_CONFIG = """
[detection]
step = "1min"

[channels.pm25]
limit = 100
direction = "none"

[channels.temperature]
direction = "none"

[channels.humidity]
direction = "none"

[nodes]
sample_every = "{sample_every}s"
"""
_EPISODE_SECONDS = 45
_NODES_PER_EPISODE = 25
"""Each minute, one node in this many starts to read above its threshold."""
_PATIENCE_SECONDS = 600
"""Draining ends once no sample has arrived for this long."""


class Trial:
    """A context manager. Set any faults, `run` it, and read the `outcome`."""

    def __init__(
        self, nodes: int, loss: float, seed: int = 0, gateways: int = 1, sample_every: float = 10
    ) -> None:
        self.simulation = simulation = Simulation(self._deliver, loss, seed)
        self.tally = Tally(simulation)
        self.station: Station | None = None
        self._stack = ExitStack()
        self._folder = Path(self._stack.enter_context(TemporaryDirectory(prefix="spotmesh-")))
        self._raised: dict[str, tuple[float, float]] = {}
        self._sampling_until = inf
        self._depth, self._drain_seconds = 0, 0.0
        places = lay_out(nodes, simulation.ether.reach, simulation.random)
        found_station(self._folder, _CONFIG.format(sample_every=sample_every), places, (-2.15, 57.14))
        deploy(simulation, self.start_station(), places, CHANNELS, self._measure, gateways)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._stack:
            self.stop_station()

    def start_station(self) -> Station:
        self.station = self.station or Station(self._folder, self.simulation.time, durable=False)
        return self.station

    def stop_station(self) -> None:
        if self.station:
            self.station.close()
        self.station = None

    def run(self, minutes: float, progress: Callable[[int, int], None] = lambda done, total: None) -> None:
        """Sample for so long, then go on until the backlogs have drained."""
        simulation = self.simulation
        self._sampling_until = simulation.time() + minutes * 60
        for minute in range(ceil(minutes)):
            self._start_episodes()
            simulation.run(min(minutes - minute, 1) * 60)
            progress(minute + 1, ceil(minutes))
        self._depth = max(len(board.path) - 1 for board in simulation.boards)
        arrived = simulation.time()
        while (waiting := self.waiting()) and simulation.time() < arrived + _PATIENCE_SECONDS:
            simulation.run(2)
            arrived = simulation.time() if self.waiting() < waiting else arrived
        self._drain_seconds = simulation.time() - self._sampling_until

    def waiting(self) -> int:
        return sum(board.node.waiting() for board in self.simulation.boards if board.radio.on)

    def outcome(self) -> dict[str, Any]:
        counts = self.simulation.ether.counts
        return self.tally.against(self.start_station().archive.readings()) | {
            "depth": self._depth,
            "waiting": self.waiting(),
            "drain_seconds": round(self._drain_seconds),
            "packets": counts["sent"],
            "collisions": counts["collided"],
        }

    def _deliver(self, messages: Messages) -> Messages:
        if self.station is None:
            return []
        for topic, payload in messages:
            self.station.receive_frame(payload, topic)
            self.tally.arrived(payload)
        return self.station.tick(flush=bool(messages))

    def _start_episodes(self) -> None:
        boards, random = self.simulation.boards, self.simulation.random
        for board in random.sample(boards, ceil(len(boards) / _NODES_PER_EPISODE)):
            start = self.simulation.time() + random.uniform(0, 30)
            self._raised[board.site] = start, start + _EPISODE_SECONDS

    def _measure(self, board: Board, time: float) -> list[float]:
        if time > self._sampling_until:
            return []
        start, end = self._raised.get(board.site, (0, 0))
        gauss = self.simulation.random.gauss
        values = [gauss(150, 10) if start <= time < end else gauss(20, 3), gauss(12, 0.5), gauss(70, 2)]
        return self.tally.measured(board, values)
