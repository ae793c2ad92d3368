"""When and where the events of a backtest happen."""

from collections.abc import Sequence

import numpy as np

from spotmesh.errors import InputError
from spotmesh.network import Network
from spotmesh.planning.backtest.events import OVERSHOOT, PAST_LIMIT, SHAPES, Event, Shapes, usual
from spotmesh.records import Readings
from spotmesh.settings.detection import Watch

RAMP_STEPS = 3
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
        rng, shapes = np.random.default_rng(seed), list(SHAPES)
        starts = self.step * rng.choice(self.scored[:-length], count)
        made = (
            self._event(
                start, length, shapes[number // len(kinds) % len(shapes)], kinds[number % len(kinds)], rng
            )
            for number, start in enumerate(starts.tolist())
        )
        return sorted(made, key=lambda event: event.start)

    def _event(
        self, start: float, length: int, shape: str, size: float | None, rng: np.random.Generator
    ) -> Event:
        end = start + length * self.step
        reporting = (
            self._site if self._counts else self._site[slice(*np.searchsorted(self._times, [start, end]))]
        )
        members = self._shapes.grow(shape, np.flatnonzero(np.bincount(reporting)), rng)
        delays = np.minimum(np.arange(len(members)) // 2 * (shape == "plume"), length // 2)
        if size is None:
            # It builds up for half its length, so that a lower tier is passed sooner than a higher one.
            changes, ramp, label = self._past_limit(rng) - self.level[members], length / 2, PAST_LIMIT
        else:
            sign = {"fall": -1, "both": rng.choice([-1, 1])}.get(self._direction, 1)
            changes, ramp, label = (
                sign * size * self.noise[members],
                min(RAMP_STEPS, length / 2),
                f"{size:g} x noise",
            )
        sites, shape = tuple(self._sites[site] for site in members), shape if len(members) > 1 else "one site"
        return Event(
            self.channel,
            start,
            end,
            shape,
            label,
            sites,
            start + delays * self.step,
            changes,
            ramp * self.step,
        )

    def _past_limit(self, rng: np.random.Generator) -> float:
        sides = ((self._settings.limit, 1), (self._settings.minimum, -1))
        least = 3 * float(np.median(self.noise))
        levels = [at + sign * max(OVERSHOOT * abs(at), least) for at, sign in sides if at is not None]
        return float(rng.choice(levels))
