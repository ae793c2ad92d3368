"""The numbers under which sites and their channels are stored."""

import sqlite3

import numpy as np
from numpy.typing import NDArray

from spotmesh.records import Readings
from spotmesh.store.rows import Rows


class Catalogue:
    """Sites, channels and series (one channel of one site), each numbered from 0 in order of appearance."""

    def __init__(self) -> None:
        self.sites: list[str] = []
        self.site_number: dict[str, int] = {}
        self.channels: list[str] = []
        self.channel_number: dict[str, int] = {}
        self.series_number: dict[tuple[str, str], int] = {}
        self._parts: list[tuple[int, int]] = []
        self._table: NDArray[np.int32] = np.empty((0, 2), np.int32)

    def catch_up(self, database: sqlite3.Connection) -> None:
        """Learn the names that were stored since the last call."""
        for (name,) in database.execute(
            "SELECT name FROM sites WHERE id >= ? ORDER BY id", [len(self.sites)]
        ):
            self.add_site(name)
        newer = "SELECT site, channel FROM series WHERE id >= ? ORDER BY id"
        for site, channel in database.execute(newer, [len(self._parts)]):
            self.add_series(self.sites[site], channel)

    def add_site(self, site: str) -> int:
        self.sites.append(site)
        return self.site_number.setdefault(site, len(self.site_number))

    def add_series(self, site: str, channel: str) -> int:
        if channel not in self.channel_number:
            self.channel_number[channel] = len(self.channels)
            self.channels.append(channel)
        self._parts.append((self.site_number[site], self.channel_number[channel]))
        return self.series_number.setdefault((site, channel), len(self.series_number))

    @property
    def parts(self) -> NDArray[np.int32]:
        """Each series' site and channel numbers."""
        if len(self._table) < len(self._parts):
            self._table = np.concatenate([self._table, np.array(self._parts[len(self._table) :], np.int32)])
        return self._table

    def readings(self, rows: Rows) -> Readings:
        parts = self.parts[rows["series"]]
        return Readings(
            sites=tuple(self.sites),
            channels=tuple(self.channels),
            site=parts[:, 0].copy(),
            channel=parts[:, 1].copy(),
            time=rows["time"] / 1000,
            received=rows["received"] / 1000,
            value=rows["value"].copy(),
            flags=rows["flags"].copy(),
            position=np.column_stack([rows["x"], rows["y"]]),
        )
