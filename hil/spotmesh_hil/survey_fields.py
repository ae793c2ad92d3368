"""Seeded fields with one hotspot of known outline, to be found by sampling."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

SIDE = 1000.0
SHAPES = ("ellipse", "plume", "ring")
BACKGROUND, RISE, NOISE = 20.0, 20.0, 4.0
EDGE = 8.0
"""The rise fades out over a few times this many metres."""


class Field:
    """A square of `SIDE` metres. The hotspot covers 4 to 12% of it."""

    def __init__(self, seed: int, noise: float = NOISE) -> None:
        self.seed, self.noise = seed, noise
        self.shape, self._rng = SHAPES[seed % len(SHAPES)], np.random.default_rng(seed)
        area, turn = self._rng.uniform(0.04, 0.12) * SIDE**2, np.exp(2j * np.pi * self._rng.random())
        along = np.linspace(-1, 1, 80)
        # Each shape is the union of discs along a spine.
        if self.shape == "ellipse":
            width = np.sqrt(area / np.pi / (ratio := self._rng.uniform(1, 2.5)))
            spine, radius = along * width * np.sqrt(ratio**2 - 1) + 0j, width * np.sqrt(1 - along**2)
        elif self.shape == "plume":
            width = np.sqrt(area / 14)
            spine = width * (3 * along + 0.8j * np.sin(3 * along + self._rng.uniform(0, 6)))
            radius = width * (0.9 + 0.4 * along)
        else:
            width = np.sqrt(area / np.pi / 8)
            spine, radius = 2 * width * np.exp(1j * np.pi * along), np.full(len(along), width)
        self._spine = np.column_stack([(spine * turn).real, (spine * turn).imag])
        self._radius: Floats = radius
        low, high = (self._spine - radius[:, None]).min(axis=0), (self._spine + radius[:, None]).max(axis=0)
        self._spine += self._rng.uniform(-low, SIDE - high)

    def depth(self, xy: Floats) -> Floats:
        """Metres inside the outline; negative outside."""
        depth: Floats = (self._radius - np.linalg.norm(xy[:, None] - self._spine, axis=2)).max(axis=1)
        return depth

    def measure(self, xy: Floats) -> Floats:
        inside = 0.5 + 0.5 * np.tanh(self.depth(xy) / EDGE / 2)
        return BACKGROUND + RISE * inside + self._rng.normal(0, self.noise, len(xy))


def lawnmower(lanes: int) -> Floats:
    """Evenly spaced stops over the whole square, up one lane and down the next."""
    stops = (np.indices((lanes, lanes)).transpose(1, 2, 0) + 0.5) * SIDE / lanes
    stops[1::2] = stops[1::2, ::-1]
    return stops.reshape(-1, 2)


def f_measure(named: NDArray[np.bool_], true: NDArray[np.bool_]) -> float:
    """The harmonic mean of precision and recall."""
    return float(2 * (named & true).sum() / (named.sum() + true.sum()))
