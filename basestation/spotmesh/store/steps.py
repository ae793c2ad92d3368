"""Closed steps, kept for the console: each site's value, normal band and score, to about five digits."""

import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spotmesh.records import Step

ADD_STEP = "INSERT OR IGNORE INTO steps VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)"
ADD_STEP_SITES = "INSERT OR IGNORE INTO step_sites SELECT id, ? FROM steps WHERE channel = ? AND end = ?"

# Which bytes of each little-endian float32 are kept: three of value, low and high, and two of the score.
_KEPT = np.array([[0, 1, 1, 1]] * 3 + [[0, 0, 1, 1]], bool)
_HALF_OF_LOST = np.array([[0x80]] * 3 + [[0x8000]], "<u4")


class StepSummary(NamedTuple):
    """The whole network over time. Where steps are merged, the extremes survive."""

    end: NDArray[np.float64]
    median: NDArray[np.float64]
    lowest: NDArray[np.float64]
    highest: NDArray[np.float64]
    top_score: NDArray[np.float64]
    """The greatest distance from normal, in either direction."""
    reporting: NDArray[np.float64]


def summarise(step: Step) -> tuple[float | None, ...]:
    """A row of `steps`, after its channel and end."""
    values, scores = np.sort(step.value[np.isfinite(step.value)]), step.score[np.isfinite(step.score)]
    if not len(values):
        return None, None, None, None, 0
    median = (float(values[len(values) // 2]) + float(values[(len(values) - 1) // 2])) / 2
    top = float(np.abs(scores).max()) if len(scores) else None
    return median, float(values[0]), float(values[-1]), top, len(values)


def pack_step(step: Step, numbers: NDArray[np.int64]) -> bytes:
    """`numbers` gives the stored number of each of the step's sites."""
    table = np.full((4, numbers.max(initial=0) + 1), np.nan, "<f4")
    table[:, numbers] = step.value, step.low, step.high, step.score
    rounded = table.view("<u4") + _HALF_OF_LOST
    return zlib.compress(rounded.view(np.uint8).reshape(4, -1, 4).transpose(0, 2, 1)[_KEPT].tobytes(), 1)


def unpack_step(channel: str, end: float, sites: Sequence[str], data: bytes) -> Step:
    planes = np.frombuffer(zlib.decompress(data), np.uint8).reshape(_KEPT.sum(), -1)[:, : len(sites)]
    table = np.full((4, len(sites)), np.nan, "<f4")
    table.view(np.uint8).reshape(4, -1, 4).transpose(0, 2, 1)[_KEPT, : planes.shape[1]] = planes
    return Step(channel, end, sites, *table)
