"""Which sites are watched, which wait to be adopted, and where each one is."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spotmesh.errors import InputError, suggestion
from spotmesh.network import Network
from spotmesh.records import Flag, Readings
from spotmesh.settings.detection import Channel
from spotmesh.store import Store

MOST_WAITING = 1000
NEAR_NULL_ISLAND = 0.01
"""Degrees. A GPS with no fix reports 0,0 or a rounding of it."""


class Roster:
    def __init__(self, store: Store, listed: Network) -> None:
        self._store, self.listed = store, listed
        self._adopted: dict[str, bool] = store.kept("adopted")
        self.waiting: dict[str, dict[str, Any]] = store.kept("waiting")
        self.excesses = {site: entry["excess"] for site, entry in self.waiting.items() if "excess" in entry}
        """Waiting sites that have passed a fixed limit, with its channel."""
        for site in self.waiting.keys() & listed.index.keys():
            self._stop_waiting(site)
        self._positions = np.full((0, 2), np.nan)
        self._network: Network | None = None
        numbers = [store.site_number(site) for site in listed.sites]
        self.positions[numbers] = listed.coordinates
        for number, x, y in store.read("SELECT id, x, y FROM sites WHERE x IS NOT NULL"):
            self.positions[number] = x, y
        self._forget_outdated_moves(numbers)

    def _forget_outdated_moves(self, numbers: list[int]) -> None:
        """A position edited in the sites file is newer than whatever readings said before."""
        before = self._store.kept("listed")
        for site, number, place in zip(
            self.listed.sites, numbers, self.listed.coordinates.tolist(), strict=True
        ):
            if np.isfinite(place).all() and before.get(site) != place:
                self._store.keep("listed", site, place)
                self._store.write("UPDATE sites SET x = NULL, y = NULL WHERE id = ?", number)
                self.positions[number] = place

    @property
    def positions(self) -> NDArray[np.float64]:
        """By stored site number."""
        if (missing := len(self._store.names.sites) - len(self._positions)) > 0:
            self._positions = np.vstack([self._positions, np.full((missing + 256, 2), np.nan)])
        return self._positions

    def __len__(self) -> int:
        return len(self.listed.index | self._adopted)

    def watched(self, site: str) -> bool:
        return site in self.listed.index or site in self._adopted

    def network(self) -> Network:
        """The listed sites, then the adopted ones, where they are now."""
        self._network = self._network or self._survey()
        return self._network

    def _survey(self) -> Network:
        joined = [site for site in self._adopted if site not in self.listed.index]
        sites, people = (*self.listed.sites, *joined), self.listed.population
        numbers = [self._store.site_number(site) for site in sites]
        if people is not None:
            people = np.concatenate([people, np.zeros(len(joined))])
        return replace(self.listed, sites=sites, coordinates=self.positions[numbers], population=people)

    def adopt(self, site: str) -> None:
        self._store.site_number(site)
        self._adopted[site], self._network = True, None
        self._store.keep("adopted", site, True)
        self._stop_waiting(site)

    def place(self, site: str, position: Iterable[float]) -> None:
        point = np.array([list(position)], np.float64)
        if point.shape != (1, 2) or not self.plausible(point).all():
            raise InputError("that is no position: give a latitude and longitude, or x and y in metres")
        self.move(np.array([self._store.site_number(site)]), point)

    def check_waiting(self, site: str) -> None:
        if site not in self.waiting:
            hint = suggestion(site, self.waiting) if self.waiting else "none is waiting"
            raise InputError(f"no site {site!r} waits to be adopted: {hint}")

    def dismiss(self, site: str) -> None:
        """Make room in the list. The site comes back if it reports again."""
        self.check_waiting(site)
        self._stop_waiting(site)

    def _stop_waiting(self, site: str) -> None:
        self.excesses.pop(site, None)
        if self.waiting.pop(site, None):
            self._store.keep("waiting", site, None)

    def let_wait(self, site: str, source: str, now: float) -> bool:
        """Whether the site is on the waiting list, or there is room for it."""
        if site not in self.waiting and len(self.waiting) < MOST_WAITING:
            self.waiting[site] = {
                "site": site,
                "first": now,
                "last": now,
                "readings": 0,
                "source": source,
                "channels": [],
            }
        return site in self.waiting

    def note_waiting(self, site: str, channel: str, readings: int, now: float) -> None:
        entry = self.waiting[site]
        entry.update(
            last=now, readings=entry["readings"] + readings, channels=sorted({*entry["channels"], channel})
        )
        self._store.keep("waiting", site, entry)

    def note_excesses(self, readings: Readings, channels: Mapping[str, Channel]) -> None:
        """A mistyped name must not be the reason that nobody hears of an event."""
        unwatched = readings[readings.flags & (Flag.UNWATCHED | Flag.CACHED).value == Flag.UNWATCHED]
        for number in np.unique(unwatched.channel).tolist():
            name, own = readings.channels[number], unwatched[unwatched.channel == number]
            if channel := channels.get(name):
                low, high = np.array([channel.minimum, channel.limit], np.float64)
                for site in {
                    readings.sites[at] for at in own.site[(own.value < low) | (own.value > high)]
                } & self.waiting.keys():
                    self.excesses[site] = self.waiting[site]["excess"] = name
                    self._store.keep("waiting", site, self.waiting[site])

    def plausible(self, points: NDArray[np.float64]) -> NDArray[np.bool_]:
        x, y = np.abs(points).T
        if not self.listed.geographic:
            return np.asarray((x < 1e9) & (y < 1e9))
        return np.asarray((x <= 180) & (y <= 90) & (np.maximum(x, y) > NEAR_NULL_ISLAND))

    def move(self, sites: NDArray[np.integer[Any]], points: NDArray[np.float64]) -> None:
        """Put sites at the last of their points."""
        moved = np.unique(sites[(self.positions[sites] != points).any(axis=1)])
        self.positions[sites] = points
        for number in moved.tolist():
            self._network = None
            self._store.write(
                "UPDATE sites SET x = ?, y = ? WHERE id = ?", *self.positions[number].tolist(), number
            )
