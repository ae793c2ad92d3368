"""A small town's air network, run through a real station on a clock of our own."""

import numpy as np

from spotmesh.network import Network
from spotmesh.station import Station
from spotmesh.station.folder import create_station
from spotmesh.units import iso

START = 1_772_409_600.0  # Monday 2 March 2026, 00:00 UTC
STEP = 600
CALM_STEPS = 200
PLUME_STEPS = 10
SIDE = 7

MARKUP = "<img src=x onerror=alert(1)>"
"""The id of a site at the plume's heart."""
SILENT = "s48"
CONFIG = """
[detection]
step = "10min"

[channels.pm25]
unit = "<b>ug</b>/m3"
limit = 100
"""


class Clock:
    def __init__(self, time):
        self.time = time

    def __call__(self):
        return self.time


class Town:
    def __init__(self):
        self.cells = np.array([(column, row) for row in range(SIDE) for column in range(SIDE)], float)
        sites = [MARKUP if number == 24 else f"s{number}" for number in range(SIDE**2)]
        self.network = Network(
            tuple(sites), (-2.1, 57.1) + self.cells * (0.009, 0.005), names={"s0": "Harbour"}
        )
        self.random = np.random.default_rng(0)

    def rows(self, time, plume_at=None, without=()):
        values = 12 * np.exp(0.05 * self.random.standard_normal(SIDE**2))
        if plume_at:
            values += 25 * np.exp(-((self.cells - plume_at) ** 2).sum(axis=1) / 2)
        readings = zip(self.network.sites, values.round(2).tolist(), strict=True)
        return [reading(site, value, time) for site, value in readings if site not in without]

    def build(self, path):
        """Calm, and then a plume that drifts east below the limit. The clock's last time."""
        create_station(path, self.network, CONFIG)
        clock = Clock(START)
        with Station(path, clock=clock, durable=False) as station:
            for step in range(CALM_STEPS + PLUME_STEPS):
                clock.time = START + step * STEP + 1
                late = step - CALM_STEPS
                plume_at = (1.2 + 0.2 * late, 3) if late >= 0 else None
                send(station, self.rows(clock.time, plume_at, [SILENT] if late > -20 else []))
        return clock.time


def reading(site, value, time, channel="pm25"):
    return {"time": iso(time), "site": site, "channel": channel, "value": value}


def send(station, rows):
    receipt = station.push(rows)
    station.tick(flush=True)
    receipt.result(60)
