"""The real firmware on simulated boards, in virtual time. The same seed gives the same run."""

from collections.abc import Callable, Sequence
from math import inf
from random import Random
from typing import TYPE_CHECKING, Any

from spotmesh_hil.ether import Ether, SimulatedRadio
from spotmesh_hil.parts import Clock, Flash, PowerCut, Sensor, Uplink
from spotmesh_hil.timeline import Timeline
from spotmesh_node.node import Node
from spotmesh_protocol import topics

if TYPE_CHECKING:
    from spotmesh_node.ports import Gps
    from spotmesh_protocol.samples import Sample

Messages = list[tuple[str, bytes]]
"""Bundles, each with the topic on which its gateway listens."""
Measure = Callable[["Board", float], Sequence[float | None]]

START = 1_798_761_600.0  # the first moment of 2027
_REACTION_MS = 5.0
"""From a packet's arrival until the firmware looks at it."""
_STATION_MS = 200.0
"""The longest from a gateway's message until the station's answer."""


class Simulation:
    def __init__(
        self,
        deliver: Callable[[Messages], Messages],
        loss: float = 0.0,
        seed: int = 0,
        start: float = START,
        reach: float = 100.0,
    ) -> None:
        """`deliver` is the station. It is also called, with no messages, once a second."""
        self.deliver, self.start = deliver, start
        self.timeline, self.random = Timeline(), Random(seed)
        self.ether = Ether(self.timeline, loss, reach, self.random)
        self.boards: list[Board] = []
        self.on_sample: Callable[[Board, Sample], object] | None = None
        self._gateways: dict[str, Board] = {}
        self._upward: Messages = []
        self.timeline.at(1000.0, self._each_second)

    def time(self) -> float:
        """Unix seconds."""
        return self.start + self.timeline.now / 1000

    def add(
        self, config: dict[str, Any], xy: tuple[float, float], measure: Measure, gps: "Gps | None" = None
    ) -> "Board":
        """Switch on a board with a configuration from the key ring, at a place in metres."""
        board = Board(self, config, measure, gps)
        board.xy = xy
        self.boards.append(board)
        if board.uplink:
            self._gateways[board.topic] = board
        board.power_on()
        return board

    def run(self, seconds: float) -> None:
        self.timeline.run_until(self.timeline.now + seconds * 1000)

    def run_until(self, done: Callable[[], object], seconds: float, step: float = 1.0) -> bool:
        """Returns whether it was done within the time."""
        end = self.time() + seconds
        while not done() and self.time() < end:
            self.run(step)
        return bool(done())

    def send_up(self, topic: str, payload: bytes) -> None:
        if not self._upward:
            self.timeline.at(self.timeline.now + _STATION_MS, self._exchange)
        self._upward.append((topic, payload))

    def _each_second(self) -> None:
        self.timeline.at(self.timeline.now + 1000, self._each_second)
        if not self._upward:
            self._exchange()

    def _exchange(self) -> None:
        upward, self._upward = self._upward, []
        for topic, payload in self.deliver(upward):
            self._gateways[topic].hear_station(payload)


class Board:
    node: Node
    """The firmware as of the last boot."""

    def __init__(
        self, simulation: Simulation, config: dict[str, Any], measure: Measure, gps: "Gps | None"
    ) -> None:
        self.config, self.site, self.topic = config, str(config["site"]), topics.down(config["node"])
        self.measure, self.flash = measure, Flash()
        address = b"\x02\x00" + len(simulation.boards).to_bytes(4, "big")
        self.radio = SimulatedRadio(simulation.ether, address, self.wake)
        self.uplink = (
            Uplink(lambda sent: simulation.send_up(self.topic, sent)) if config.get("gateway") else None
        )
        self.battery_mv: int | None = None
        self.off_since = simulation.time()
        self._simulation, self._timeline, self._gps = simulation, simulation.timeline, gps
        self._wake_at = inf
        self._resume: bytes | None = None

    @property
    def xy(self) -> tuple[float, float]:
        return self.radio.xy

    @xy.setter
    def xy(self, xy: tuple[float, float]) -> None:
        self._simulation.ether.place(self.radio, xy)

    @property
    def path(self) -> list[int]:
        """Node numbers, from this one to its gateway."""
        mesh = self.node.transport.mesh
        assert mesh is not None
        return mesh.router.path

    def power_off(self) -> None:
        if self.radio.on:
            self.off_since = self._simulation.time()
        self.radio.switch(False)
        self._wake_at, self._resume = inf, None

    def power_on(self) -> None:
        simulation, resume = self._simulation, self._resume
        self.power_off()
        self.radio.switch(True)
        if self.uplink:
            self.uplink.inbox.clear()
        self._clock = Clock(self._timeline, simulation.random)
        channels = [name for name, _ in self.config["channels"]]
        sensor = Sensor(channels, lambda: self.measure(self, simulation.time()))
        ports = self.radio, self.uplink, self._gps, lambda: self.battery_mv, simulation.random.randbytes
        self.node = Node(self.config, self._clock, self.flash, [sensor], *ports, resume)
        self.node.on_sample = lambda sample: simulation.on_sample and simulation.on_sample(self, sample)
        self.wake()

    def hear_station(self, payload: bytes) -> None:
        if self.radio.on and self.uplink and self.uplink.connected:
            self.uplink.inbox.append(payload)
            self.wake()

    def wake(self, after_ms: float = _REACTION_MS) -> None:
        at = self._timeline.now + after_ms
        if at < self._wake_at:
            self._wake_at = at
            self._timeline.at(at, self._run)

    def _run(self) -> None:
        if self._timeline.now != self._wake_at:
            return
        if not self.radio.on:
            self.power_on()
            return
        self._wake_at = inf
        try:
            wait = self.node.poll()
            if sleep := self.config.get("leaf") and self.node.sleep_ms():
                self._resume, wait = self.node.suspend(sleep), sleep
                self.radio.switch(False)
        except PowerCut:
            self.power_off()
        else:
            self.wake(max(wait, 1) / self._clock.rate + 1e-3)
