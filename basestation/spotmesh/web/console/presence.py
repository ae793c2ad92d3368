"""Which sites are still reporting. What is old must never be shown as calm."""

from functools import cached_property

from spotmesh.detection import Status
from spotmesh.station import Station
from spotmesh.units import MINUTE

STALE_STEPS = 3
LONGEST_PAUSE = 20 * MINUTE
"""A site may report less often than the step, and a relay gives only its health, every five minutes."""


def detector_status(station: Station) -> Status:
    with station.lock:
        return station.replayed or station.detector.status()


def patience(step: float | None) -> float:
    """For how long a reading is current."""
    return max(STALE_STEPS * (step or 5 * MINUTE), MINUTE)


class Presence:
    """The station's sites as they stand at one moment."""

    def __init__(self, station: Station) -> None:
        self.network, self.detector = station.network, detector_status(station)
        self.latest, self.now = station.latest(), station.now()

    @cached_property
    def heard(self) -> dict[str, float]:
        """When the newest reading of each watched site arrived."""
        by_arrival = sorted(self.latest, key=lambda reading: reading.received)
        return {
            reading.site: reading.received for reading in by_arrival if reading.site in self.network.index
        }

    @cached_property
    def stale(self) -> bool:
        """Readings used to come, and none is current."""
        return self.now - max(self.heard.values(), default=self.now) > patience(self.detector.step)

    def is_reporting(self, site: str, heard: float | None) -> bool:
        if heard is None:
            return False
        given_up = self.stale or "silent" in self.detector.faults.get(site, ())
        return self.now - heard <= patience(self.detector.step) + (0 if given_up else LONGEST_PAUSE)
