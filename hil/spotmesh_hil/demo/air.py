"""Made-up dust over a town: weather that all sites share, each site's own habits, noise, and plumes."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from spotmesh.units import MINUTE

PEAK = 14.0
"""What a plume adds at its centre, in ug/m3."""
_USUAL, _NOISE = 11.0, 0.09
_ALONG, _ACROSS = 220.0, 130.0
FIRST_PLUME, CROSSING, EVERY = 3 * MINUTE, 60 * MINUTE, 120 * MINUTE
_RISE = 2 * MINUTE


class Air:
    def __init__(self, places: Sequence[tuple[float, float]], start: float, seed: int) -> None:
        self._start, self._random = start, np.random.default_rng(seed)
        self._xy = np.array(places) - np.mean(places, axis=0)
        self._usual = _USUAL * self._random.lognormal(0, 0.1, len(places))
        # A row of slow waves for each site, and a last one for the weather.
        self._periods = self._random.uniform(30 * MINUTE, 400 * MINUTE, (len(places) + 1, 4))
        self._phases = self._random.uniform(0, 2 * np.pi, self._periods.shape)
        self._heading = self._random.uniform(0, 2 * np.pi)

    def measure(self, site: ArrayLike, time: ArrayLike) -> NDArray[np.float64]:
        site, since = np.asarray(site), np.asarray(time) - self._start
        swing = 0.05 * self._waves(np.full_like(site, -1), since) + 0.015 * self._waves(site, since)
        usual = self._usual[site] * np.exp(swing + self._random.normal(0, _NOISE, site.shape))
        return np.asarray(usual + self._plume(site, since))

    def plumes_released(self, time: float) -> int:
        return int((time - self._start - FIRST_PLUME) // EVERY) + 1

    def _waves(self, row: NDArray[np.int64], since: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.asarray(
            np.sin(2 * np.pi * since[..., None] / self._periods[row] + self._phases[row]).sum(-1)
        )

    def _plume(self, site: NDArray[np.int64], since: NDArray[np.float64]) -> NDArray[np.float64]:
        """Each starts on the windward side and drifts out on the other. The wind turns in between."""
        number, age = np.divmod(since - FIRST_PLUME, EVERY)
        heading = self._heading + 2.4 * number
        x, y = self._xy[site].T
        edge = np.abs(self._xy).max()
        along = x * np.cos(heading) + y * np.sin(heading) - edge * (2.6 * age / CROSSING - 0.6)
        across = y * np.cos(heading) - x * np.sin(heading)
        strength = PEAK * np.minimum(age / _RISE, 1) * (number >= 0)
        return np.asarray(strength * np.exp(-((along / _ALONG) ** 2 + (across / _ACROSS) ** 2) / 2))
