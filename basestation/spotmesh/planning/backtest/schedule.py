"""When and where the events of a backtest happen."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle

import numpy as np

from spotmesh.errors import InputError
from spotmesh.network import Network
from spotmesh.planning.backtest.events import OVERSHOOT, PAST_LIMIT, SHAPES, Event, Shapes, usual
from spotmesh.records import Readings
from spotmesh.settings.detection import Watch

RAMP_STEPS = 3
PATCH_STEPS, PLUME_STEPS = 1, 3
"""From an event's first site to its last."""
LEAST_LEARNING = 48
"""Steps before the first event."""


class Schedule:
    """The first third of the recording is left for learning. `readings` holds the one channel under test."""

    def __init__(
        self, readings: Readings, channel: str, network: Network, settings: Watch, step: float
    ) -> None:
        self.channel, self.step = channel, step
        self._settings, self._direction = settings.channel(channel), settings.direction(channel)
        self._counts = self._settings.kind == "count"
        order = np.argsort(readings.time, kind="stable")
        self._times, self._site, self._sites = (
            readings.time[order],
            readings.site[order],
            list(readings.sites),
        )
        # By readings rather than by the clock, so that a gap or a stray date takes no share of the events.
        self.steps = np.unique(self._times // step)
        if self._counts:
            self.steps = np.arange(self.steps[0], self.steps[-1] + 1)
        self.level, self.noise = usual(readings, step, self._counts)
        self._shapes = Shapes(self._sites, network)

    @property
    def scored(self) -> np.ndarray:
        return self.steps[max(len(self.steps) // 3, LEAST_LEARNING) :]

    def events(self, count: int, sizes: Sequence[float], length: int, seed: int) -> list[Event]:
        if len(self.scored) <= 2 * length:
            needed = max(LEAST_LEARNING + 2 * length, 3 * length) + 1
            raise InputError(
                f"a backtest needs at least {needed} steps, and this recording has {len(self.steps)}"
            )
        limited = (self._settings.limit, self._settings.minimum) != (None, None)
        kinds: list[float | None] = [*(sizes if self.noise.any() else ()), *([None] if limited else [])]
        if not kinds:
            raise InputError(
                f"{self.channel} never varies and has no limit, so there is nothing to size events by"
            )
        rng, shapes, events = np.random.default_rng(seed), cycle(SHAPES), list[Event]()
        while len(events) < count:
            # Every size is tried at the same time and place, so that luck does not come between them.
            placed, members = self._place(next(shapes), length, rng)
            sign = {"fall": -1, "both": rng.choice([-1, 1])}.get(self._direction, 1)
            events += [self._sized(placed, members, sign, size, rng) for size in kinds]
        return sorted(events[:count], key=lambda event: event.start)

    def _place(self, shape: str, length: int, rng: np.random.Generator) -> tuple[Event, list[int]]:
        """An event of no size yet, and its sites' numbers."""
        start = self.step * float(rng.choice(self.scored[:-length]))
        end = start + length * self.step
        during = slice(None) if self._counts else slice(*np.searchsorted(self._times, [start, end]))
        members = self._shapes.grow(shape, np.flatnonzero(np.bincount(self._site[during])), rng)
        crossing = min(PLUME_STEPS if shape == "plume" else PATCH_STEPS, length / 4) * self.step
        arrivals = start + np.linspace(0, crossing, len(members))
        sites = tuple(self._sites[site] for site in members)
        shape, ramp = shape if len(members) > 1 else "one site", min(RAMP_STEPS, length / 2) * self.step
        return Event(self.channel, start, end, shape, "", sites, arrivals, 0 * arrivals, ramp), members

    def _sized(
        self, event: Event, members: list[int], sign: int, size: float | None, rng: np.random.Generator
    ) -> Event:
        if size is not None:
            return replace(event, size=f"{size:g} x noise", changes=sign * size * self.noise[members])
        # It builds up for half its length, so that a lower tier is passed sooner than a higher one.
        changes = self._past_limit(rng) - self.level[members]
        return replace(event, size=PAST_LIMIT, changes=changes, ramp=(event.end - event.start) / 2)

    def _past_limit(self, rng: np.random.Generator) -> float:
        sides = ((self._settings.limit, 1), (self._settings.minimum, -1))
        least = 3 * float(np.median(self.noise))
        levels = [at + sign * max(OVERSHOOT * abs(at), least) for at, sign in sides if at is not None]
        return float(rng.choice(levels))
