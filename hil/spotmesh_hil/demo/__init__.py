"""`spotmesh demo`. Only the air and the radio are made up, and the station is told of neither."""

import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from spotmesh.detection import replay
from spotmesh.records import Alarm, Readings
from spotmesh.station.folder import Folder
from spotmesh.units import HOUR, MINUTE
from spotmesh.web.server import Running, serve
from spotmesh_hil.demo.air import Air
from spotmesh_hil.demo.uplink import BrokerUplink
from spotmesh_hil.field import deploy, found_station, lay_out
from spotmesh_hil.simulation import Board, Messages, Simulation

NODES, LOSS, SPEED = 60, 0.15, 90
CHANNEL, LIMIT = "pm25", 50
HISTORY = 4 * HOUR
_SAMPLE_EVERY = 30
_REACH, _CORNER = 300.0, (-2.118, 57.141)
_CONFIG = f"""
[station]
name = "spotmesh demo (simulated)"

[detection]
step = "1min"

[channels.{CHANNEL}]
unit = "ug/m3"
valid = [0, 1000]
limit = {LIMIT}

[nodes]
sample_every = "{_SAMPLE_EVERY}s"

[storage]
commit_every = "1ms"  # of simulated time, which waits for each answer
"""


class Demo:
    running: Running
    _uplink: BrokerUplink

    def __init__(self, seed: int) -> None:
        start = time.time() // MINUTE * MINUTE + 1
        self.simulation = Simulation(self._deliver, LOSS, seed, start, _REACH)
        self._places = lay_out(NODES, _REACH, self.simulation.random)
        self.air = Air(self._places, start, seed)
        self.highest = 0.0
        self._history = 0
        self._held_since: float | None = None

    @contextmanager
    def serving(self, port: int) -> Iterator[None]:
        """A station in a temporary folder, with its broker and console."""
        with TemporaryDirectory(prefix="spotmesh-demo-") as folder:
            found_station(Path(folder), _CONFIG, self._places, _CORNER)
            made = Folder(folder)
            history = self._calm_history(made.network().sites)
            # This compiles detection where Ctrl-C can stop it, and before there is a console to hold up.
            replay(history[: len(history) // 4], made.network(), made.settings())
            with serve(folder, port, 0, self._clock) as self.running:
                station = self.running.station
                self._history = station.import_readings(history).stored
                station.learn(history.time[0], self._clock())
                deploy(self.simulation, station, self._places, [(CHANNEL, 1)], self._measure)
                login = replace(
                    station.folder.gateway_login(station.settings), port=self.running.mqtt_port or 0
                )
                with closing(BrokerUplink(login, self.simulation.boards[0].config["node"])) as self._uplink:
                    yield

    def alarms(self) -> list[Alarm]:
        """Oldest first."""
        return [case.alarm for case in reversed(self.running.station.alarms.recent())]

    def depth(self) -> int | None:
        """Hops to the deepest node, once every node has heard from the station."""
        boards = self.simulation.boards
        return max(len(one.path) - 1 for one in boards) if all(one.node.connected for one in boards) else None

    def outcome(self) -> dict[str, Any]:
        station = self.running.station
        return {
            "readings": station.counts["stored"],
            "rejected": sum(station.rejects.counts.values()),
            "alarms": [alarm.as_json() for alarm in self.alarms()],
            "history": self._history,
            "highest": self.highest,
            "limit": LIMIT,
            "simulated_seconds": round(self.simulation.time() - self.simulation.start),
        }

    def _calm_history(self, sites: Sequence[str]) -> Readings:
        """Some hours, as if the station had been running. It could not know what is normal otherwise."""
        end = self.simulation.start - 1
        times = np.arange(end - HISTORY, end, _SAMPLE_EVERY).repeat(NODES)
        site = np.arange(len(times), dtype=np.int32) % NODES
        values, flags = self.air.measure(site, times).round(1), np.zeros(len(site), np.uint8)
        return Readings(sites, [CHANNEL], site, 0 * site, times, times, values, flags)

    def _measure(self, board: Board, at: float) -> list[float]:
        value = round(float(self.air.measure(board.config["node"] - 1, at)), 1)
        self.highest = max(self.highest, value)
        board.battery_mv = board.battery_mv or self.simulation.random.randrange(3800, 4150)
        return [value]

    def _deliver(self, messages: Messages) -> Messages:
        self._held_since = time.monotonic()
        try:
            return self._uplink.exchange(messages)
        finally:
            self._held_since = None

    def _clock(self) -> float:
        # While simulated time waits for the station, the station's must creep on, or it would never commit.
        held_since = self._held_since
        return self.simulation.time() + (min(time.monotonic() - held_since, 0.1) if held_since else 0)
