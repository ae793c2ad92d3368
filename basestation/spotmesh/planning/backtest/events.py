"""Made-up events, sized to a recording's own noise, and the readings that they would have given."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from spotmesh.network import Network
from spotmesh.records import Readings
from spotmesh.scanning.graph import graph_of
from spotmesh.settings.detection import Channel

Floats = NDArray[np.float64]

SHAPES = {"one site": 1, "small patch": 4, "plume": 6, "wide patch": 12}
"""The most sites in each. None takes more than a third of the network."""
PAST_LIMIT = "past the limit"
OVERSHOOT = 0.25
"""Such an event levels off this share of the limit beyond it."""
BLOCK_STEPS = 168


@dataclass(frozen=True, eq=False)
class Event:
    channel: str
    start: float
    end: float
    shape: str
    size: str
    sites: tuple[str, ...]
    arrivals: Floats
    """When it reaches each site."""
    changes: Floats
    """What it adds at each site when it has built up, in the channel's units."""
    ramp: float
    """Seconds that it takes to build up."""

    def change(self, member: NDArray[np.int64], time: Floats) -> Floats:
        built = np.clip((time - self.arrivals[member]) / self.ramp, 0, 1)
        return np.asarray(self.changes[member] * built * (time < self.end))


def usual(readings: Readings, step: float, counts: bool) -> tuple[Floats, Floats]:
    """Each site's usual level, and its usual noise from step to step, for readings of one channel."""
    steps = (readings.time // step).astype(np.int64)
    by_step = pd.Series(readings.value).groupby([readings.site, steps])
    if counts:
        sums, span, every = by_step.sum(), int(np.ptp(steps)) + 1, range(len(readings.sites))
        mean, square = (
            (sums**power).groupby(level=0).sum().reindex(every, fill_value=0) / span for power in (1, 2)
        )
        # Less than half a case a step would often be no event at all.
        return np.asarray(mean, float), np.sqrt(np.maximum(np.asarray(square - mean**2, float), 0.25**2))
    means = by_step.mean()
    site, at = (means.index.get_level_values(level).to_numpy() for level in (0, 1))
    residual = means - means.groupby([site, at // BLOCK_STEPS]).transform("median")
    together = residual.groupby(at)
    away = (
        (residual - together.transform("median").where(together.transform("count") >= 5, 0))
        .abs()
        .groupby(site)
    )
    # A coarse sensor repeats its value more often than not, which leaves it a median deviation of zero.
    noise = (1.4826 * away.median()).where(away.median() > 0, 1.2533 * away.mean())
    level = means.groupby(site).median()
    typical = noise.median()
    every = range(len(readings.sites))
    noise = noise.clip(lower=0.3 * typical).reindex(every, fill_value=typical)
    return np.asarray(level.reindex(every, fill_value=level.median()), float), np.asarray(noise, float)


class Shapes:
    """Connected sets of sites, grown along the network's own edges."""

    def __init__(self, sites: list[str], network: Network) -> None:
        number = {site: index for index, site in enumerate(sites)}
        renumbered = np.array([number.get(site, -1) for site in network.sites], np.int64)
        edges = renumbered[network.neighbours]
        self._graph = graph_of(edges[(edges >= 0).all(axis=1)], len(sites))

    def grow(self, shape: str, live: NDArray[np.int64], rng: np.random.Generator) -> list[int]:
        """A patch spreads evenly from a live site, and a plume winds on from its newest site."""
        start, neighbours = self._graph
        members, free = [int(rng.choice(live))], set(live.tolist())
        while len(members) < min(SHAPES[shape], max(len(live) // 3, 2)):
            free.discard(members[-1])
            ways = (free.intersection(neighbours[start[site] : start[site + 1]].tolist()) for site in members)
            open_ways = [way for way in ways if way]
            if not open_ways:
                break
            members.append(int(rng.choice(sorted(open_ways[-1 if shape == "plume" else 0]))))
        return members


def inject(event: Event, readings: Readings, channel: Channel, step: float) -> Readings:
    """The readings as they would have been during the event."""
    member = np.array([readings.sites.index(site) for site in event.sites])
    own = readings.channels.index(event.channel)
    if channel.kind == "count":
        return _with_more_counts(event, readings, member, own, step)
    rows, which = np.nonzero((readings.site[:, None] == member) & (readings.channel == own)[:, None])
    value, before = readings.value.copy(), readings.value[rows]
    low, high = channel.valid or (-np.inf, np.inf)
    # A sensor saturates at the end of its range, and what is never negative does not become so.
    after = np.clip(
        before + event.change(which, readings.time[rows]), np.where(before >= 0, max(low, 0), low), high
    )
    value[rows] = np.where((before >= low) & (before <= high), after, before)
    return replace(readings, value=value)


def _with_more_counts(
    event: Event, readings: Readings, member: NDArray[np.int64], channel: int, step: float
) -> Readings:
    """Quiet steps have no row to add to, so the event's counts come as rows of their own."""
    # The odd millisecond keeps them from being taken for copies of real rows.
    times = np.arange(event.start + step / 2, event.end, step) + 0.001
    which, time = np.tile(np.arange(len(member)), len(times)), np.repeat(times, len(member))
    rng = np.random.default_rng([abs(int(event.start)), *member])
    at = np.searchsorted(np.maximum.accumulate(readings.received), time)
    columns: dict[str, Any] = {
        "site": member[which],
        "channel": channel,
        "time": time,
        "received": time,
        "flags": 0,
    }
    columns |= {"value": rng.poisson(np.abs(event.change(which, time)))}
    if readings.position is not None:
        columns |= {"position": np.nan}
    return replace(
        readings,
        **{name: np.insert(getattr(readings, name), at, new, axis=0) for name, new in columns.items()},
    )
