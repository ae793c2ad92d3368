"""The steps of a space-time scan. They are counted back from the end, so only the first can be short."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from spotmesh.errors import InputError
from spotmesh.units import DAY, YEAR, iso

MOST_STEPS = 100_000
MONTH = YEAR / 12


@dataclass(frozen=True, eq=False)
class Steps:
    bounds: NDArray[np.float64]
    """Step k is [bounds[k], bounds[k + 1])."""
    labels: tuple[str, ...]
    seconds: float | None

    def of(self, times: NDArray[np.float64]) -> NDArray[np.int64]:
        return np.searchsorted(self.bounds, times, side="right") - 1


def numbered_steps(first: float, after: float, length: float, seconds: float | None = None) -> Steps:
    """For times that are plain numbers, such as years."""
    bounds = _back(first, after, length)
    return Steps(bounds, tuple(_span(f"{a:.0f}", f"{b - 1:.0f}") for a, b in pairwise(bounds)), seconds)


def calendar_steps(first: float, after: float, length: float) -> Steps:
    """For Unix times. A length of whole months follows the calendar."""
    bounds = _back(first, after, length)
    if in_months(length):
        end = np.datetime64(int(after), "s")
        month = end.astype("M8[M]")
        months = month - np.arange(len(bounds), -1, -1) * round(length / MONTH)
        # The same day of each month, or the start of the next where a month is too short for it.
        moments = np.minimum(months + (end - month), months + 1).astype("M8[s]").astype(np.float64)
        bounds = np.concatenate([[first], moments[moments > first]])
    return Steps(bounds, _labels(bounds), length)


def in_months(length: float) -> bool:
    return abs(length / MONTH - round(length / MONTH)) < 1e-9 and length >= MONTH


def calendar_unit(times: NDArray[np.float64]) -> str | None:
    """The largest of numpy's year, month and day on whose starts all these times fall."""
    moments = (times * 1000).round().astype("M8[ms]")
    return next((unit for unit in "YMD" if (moments.astype(f"M8[{unit}]") == moments).all()), None)


def _back(first: float, after: float, length: float) -> NDArray[np.float64]:
    count = int(np.ceil((after - first) / length - 1e-9))
    if count > MOST_STEPS:
        raise InputError(
            f"the period has {count:,} steps, over the limit of {MOST_STEPS:,}: use a longer step"
        )
    return np.maximum(after - length * np.arange(count, -1, -1), first)


def _labels(bounds: NDArray[np.float64]) -> tuple[str, ...]:
    unit = calendar_unit(bounds)
    if unit is None:
        return tuple(f"{iso(start)}/{iso(end)}" for start, end in pairwise(bounds.tolist()))
    dates = bounds.astype("M8[s]").astype(f"M8[{unit}]")
    return tuple(_span(str(start), str(after - 1)) for start, after in pairwise(dates))


def _span(first: str, last: str) -> str:
    return first if first == last else f"{first}/{last}"


SECONDS_IN = {"Y": YEAR, "M": MONTH, "D": DAY}
