"""A closed loop: firmware measures, the station stores, tasking chooses, signed waypoints return."""

from collections.abc import Iterator
from pathlib import Path
from typing import Self

import numpy as np

from spotmesh.network import Network
from spotmesh.planning.tasking import Survey, task
from spotmesh.planning.tasking.samples import last_position, station_samples
from spotmesh.station import Station
from spotmesh.station.folder import create_station
from spotmesh_hil.simulation import START, Board, Messages, Simulation
from spotmesh_hil.survey_fields import SIDE, Field, Floats, f_measure, lawnmower
from spotmesh_protocol.messages import MOST_WAYPOINTS

CHANNEL, ROVER = "level", "rover"
BATCH, TRAVEL = 3, 1500.0
"""Places in each order, and the metres that it may take."""
_PLANE = Network(("corner",), np.array([[8.0, 50.0]]))
_AREA = _PLANE.to_coordinates(np.array([[0, 0], [SIDE, SIDE]]))
_PIXELS = lawnmower(60)
_PATIENCE = 600.0


class Rover:
    """The vehicle under a node. It stays for one sample at each waypoint, and is the node's GPS."""

    board: Board

    def __init__(self, start: Floats) -> None:
        self.xy, self.travelled, self.samples = start, 0.0, 0
        self.route: list[tuple[int, int]] = []

    def position(self) -> tuple[int, int]:
        """The firmware asks just before it samples, by when the vehicle has reached its next waypoint."""
        if self.route:
            there = _PLANE.to_xy(np.array([self.route.pop(0)[::-1]]) / 1e6)[0]
            self.xy, self.travelled = there, self.travelled + float(np.hypot(*(there - self.xy)))
            self.board.xy = (there[0], there[1])
        self.samples += 1
        lon, lat = _PLANE.to_coordinates(self.xy[None])[0] * 1e6
        return round(lat), round(lon)

    def time_ms(self) -> None:
        return None


class Expedition:
    """One field, a station, a gateway, four relays and a rover, on a radio that loses 1 packet in 10."""

    def __init__(self, folder: Path, field: Field, start: Floats, began: float = START) -> None:
        self.field, self.rover = field, Rover(start)
        self.simulation = Simulation(self._deliver, loss=0.1, seed=field.seed, start=began, reach=0.45 * SIDE)
        self.station = Station(create_station(folder, config="").path, self.simulation.time, durable=False)
        self.simulation.add(
            self._enroll("gateway") | {"gateway": "serial"}, (SIDE / 2, SIDE / 2), lambda *_: []
        )
        for number, (x, y) in enumerate(lawnmower(2)):
            self.simulation.add(self._enroll(f"relay-{number}"), (x, y), lambda *_: [])
        config = self._enroll(ROVER, (CHANNEL, 1)) | {"jitter_m": 0}
        board = self.simulation.add(config, (start[0], start[1]), self._measure, self.rover)
        self.rover.board, board.node.on_waypoints = board, self.rover.route.extend
        self._settle()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.station.close()

    def adaptive(self, most: int) -> Iterator[tuple[int, float]]:
        """Go where tasking says. After each order, gives the samples so far and the F-measure."""
        while True:
            survey = self.survey(BATCH)
            yield self.rover.samples, self.score(survey)
            if self.rover.samples >= most:
                return
            self.visit([place.coordinates for place in survey.places])

    def mow(self, lanes: int) -> float:
        """The F-measure after a lawnmower survey. The rover must have begun at its first stop."""
        stops = [(lon, lat) for lon, lat in _PLANE.to_coordinates(lawnmower(lanes)[1:]).tolist()]
        for first in range(0, len(stops), MOST_WAYPOINTS):
            self.visit(stops[first : first + MOST_WAYPOINTS])
        return self.score(self.survey(0))

    def survey(self, count: int) -> Survey:
        samples, values = station_samples(self.station.archive, CHANNEL, 0.0, geographic=True)
        start = last_position(self.station.archive, ROVER, 0.0)
        return task(samples, values, count=count, start=start, travel=TRAVEL, area=_AREA)

    def score(self, survey: Survey) -> float:
        return f_measure(
            survey.rating_at(_PLANE.to_coordinates(_PIXELS)) > 0.5, self.field.depth(_PIXELS) > 0
        )

    def visit(self, points: list[tuple[float, float]]) -> None:
        node, before = self.rover.board.node, self.rover.board.node.waypoints
        self.station.send_waypoints(ROVER, "survey", points)
        if not self.simulation.run_until(lambda: node.waypoints != before, _PATIENCE):
            raise TimeoutError("the waypoints did not reach the rover")
        self._settle()

    def _settle(self) -> None:
        """Run until the rover has been everywhere and the station has all that it measured."""
        rover = self.rover

        def done() -> bool:
            return rover.samples > 0 and not rover.route and not rover.board.node.waiting()

        if not self.simulation.run_until(done, _PATIENCE + 60 * len(rover.route)):
            raise TimeoutError("the rover's readings did not reach the station")

    def _enroll(self, site: str, *channels: tuple[str, int]) -> dict[str, object]:
        return self.station.ring.enroll(site, channels, self.station.settings.sampling(site))

    def _measure(self, board: Board, time: float) -> list[float]:
        return [float(self.field.measure(self.rover.xy[None])[0])]

    def _deliver(self, messages: Messages) -> Messages:
        for link, bundle in messages:
            self.station.receive_frame(bundle, link)
        return [(str(link), bundle) for link, bundle in self.station.tick(flush=bool(messages))]
