"""Samples to columns of readings, with as little Python as possible for each value."""

from dataclasses import dataclass
from itertools import chain
from math import nan
from operator import mul
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from spotmesh.ingest.keys import Setup
from spotmesh.records import Flag, Readings
from spotmesh_protocol.samples import DATED, UNDATED

if TYPE_CHECKING:
    from spotmesh_protocol.samples import Sample


@dataclass(frozen=True, slots=True)
class Layout:
    """A node's setup, with its names as indices."""

    site: int
    channels: list[int]
    decimals: list[int]
    position: tuple[float, float]


Run = tuple[Layout, "list[Sample]", float, bool]
"""New samples of one frame, when it arrived, and whether it was urgent."""


class Names:
    """The sites and channels met so far. Every batch shares these lists, which only grow."""

    def __init__(self) -> None:
        self.sites: list[str] = []
        self.channels: list[str] = []
        self._sites: dict[str, int] = {}
        self._channels: dict[str, int] = {}

    def layout(self, site: str, setup: Setup) -> Layout:
        return Layout(
            _index(site, self.sites, self._sites),
            [_index(name, self.channels, self._channels) for name, _ in setup.channels],
            [decimals for _, decimals in setup.channels],
            setup.position or (nan, nan),
        )

    def readings(self, runs: list[Run]) -> Readings:
        if not runs:
            none, index = np.empty(0), np.empty(0, np.int32)
            flags, position = np.empty(0, np.uint8), np.empty((0, 2))
            return Readings(self.sites, self.channels, index, index, none, none, none, flags, position)
        layouts, samples, received, urgent = zip(*runs, strict=True)
        _, times, dating, _, fixes, values = zip(*chain.from_iterable(samples), strict=True)
        scaled = np.array(list(chain.from_iterable(values)), np.float64)  # a missing value becomes NaN
        kept = ~np.isnan(scaled)
        run = np.repeat(np.arange(len(runs)), list(map(len, samples)))
        position = np.array([layout.position for layout in layouts])[run]
        if moved := [row for row, fix in enumerate(fixes) if fix]:
            position[moved] = np.array([fixes[row] for row in moved])[:, ::-1] / 1e6
        arrived, dated = np.array(received)[run], np.array(dating)
        time = np.where(dated >= UNDATED, arrived, np.array(times, np.float64) / 1000)
        flags = np.array(urgent)[run] * int(Flag.URGENT) | (dated != DATED) * int(Flag.RESTAMPED)
        site = np.array([layout.site for layout in layouts], np.int32)[run]
        channel = _spread([layout.channels for layout in layouts], samples)[kept]
        decimals = _spread([layout.decimals for layout in layouts], samples)[kept]
        # Dividing by a whole power of ten gives the very float that the decimal text would.
        value = scaled[kept] * 10.0 ** np.maximum(-decimals, 0) / 10.0 ** np.maximum(decimals, 0)
        row = np.repeat(np.arange(len(run)), list(map(len, values)))[kept]
        columns = site[row], channel, time[row], arrived[row], value, flags[row].astype(np.uint8)
        return Readings(self.sites, self.channels, *columns, position[row])


def _spread(by_channel: list[list[int]], samples: "tuple[list[Sample], ...]") -> NDArray[np.int32]:
    """Each run's entries for its channels, once for each of its samples."""
    return np.fromiter(chain.from_iterable(map(mul, by_channel, map(len, samples))), np.int32)


def _index(name: str, names: list[str], indices: dict[str, int]) -> int:
    if name not in indices:
        indices[name] = len(names)
        names.append(name)
    return indices[name]
