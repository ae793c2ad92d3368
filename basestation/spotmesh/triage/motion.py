"""How one hotspot moves and changes size over a run of sightings."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from spotmesh.network import Network, project
from spotmesh.triage.lineage import Sites

Type = Literal["stationary", "shifting", "expanding", "contracting", "merging", "splitting"]

GROWTH = 1.5
"""The factor by which the number of sites must change for a hotspot to expand or contract."""
SHIFT = 0.7
"""How far the centre must move for it to shift, as a share of the sites' spread about it."""
SURE = 3.0
"""Standard errors by which a trend must stand out from the flicker."""


@dataclass(frozen=True)
class Motion:
    type: Type
    heading: float | None = None
    speed: float | None = None


def centre_of(sites: Sites, network: Network) -> NDArray[np.float64]:
    """The sites' mean position as in `Network.coordinates`, NaN if none has one."""
    points = network.coordinates[list(sites)]
    points = points[np.isfinite(points).all(axis=1)]
    if not len(points):
        return np.full(2, np.nan)
    centre: NDArray[np.float64] = points.mean(axis=0)
    if network.geographic:
        centre[0] = np.angle(np.exp(1j * np.radians(points[:, 0])).sum(), deg=True)
    return centre


def motion_of(
    times: NDArray[np.float64], slices: Sequence[Sites], centres: NDArray[np.float64], network: Network
) -> Motion:
    """The type, apart from merging and splitting, and the centre's velocity where it clearly moves."""
    if len(slices) < 2:
        return Motion("stationary")
    third = max(len(slices) // 3, 1)
    lost, gained = _turnover(slices[:third], slices[-third:])
    sizes = np.array([len(sites) for sites in slices])
    (slope,), size_is_sure = _trend(times, np.log(sizes)[:, None])
    # A young hotspot has too few sightings for the test, but one that has only ever grown is no flicker.
    steady = np.abs(np.diff(sizes)).sum() == (change := abs(sizes[-1] - sizes[0]))
    resized = (size_is_sure or steady) and change > 1 and abs(slope) * np.ptp(times) >= np.log(GROWTH)
    placed = np.isfinite(centres).all(axis=1)
    heading = speed = None
    moved = min(lost, gained) > 0.5
    if placed.sum() >= 2:
        path = project(centres[placed]) if network.geographic else centres[placed]
        velocity, is_sure = _trend(times[placed], path)
        moved = is_sure and np.hypot(*velocity) * np.ptp(times[placed]) > SHIFT * _spread(slices[-1], network)
        if moved:
            heading, speed = float(np.degrees(np.arctan2(*velocity)) % 360), float(np.hypot(*velocity))
    # A plume that lengthens from its source moves its centre too, but it gives up no ground.
    if moved and min(lost, gained) > (0.6 if resized else 0.1):
        return Motion("shifting", heading, speed)
    return (
        Motion("expanding" if slope > 0 else "contracting", heading, speed)
        if resized
        else Motion("stationary")
    )


def _turnover(early: Sequence[Sites], late: Sequence[Sites]) -> tuple[float, float]:
    """The share of the early sites that it has left, and of the late ones that are new."""
    before, after = (Counter(site for sites in run for site in sites) for run in (early, late))
    return (before - after).total() / before.total(), (after - before).total() / after.total()


def _trend(times: NDArray[np.float64], values: NDArray[np.float64]) -> tuple[NDArray[np.float64], bool]:
    """Each column's change per second by least squares, and whether that stands out from the scatter."""
    elapsed, centred = times - times.mean(), values - values.mean(axis=0)
    slope = elapsed @ centred / (elapsed @ elapsed)
    scatter = np.square(centred - np.outer(elapsed, slope)).sum() / max(len(times) - 2, 1)
    return slope, bool(slope @ slope * (elapsed @ elapsed) > SURE**2 * scatter + 1e-12)


def _spread(sites: Sites, network: Network) -> float:
    points = network.xy[list(sites)]
    points = points[np.isfinite(points).all(axis=1)]
    return float(np.sqrt(points.var(axis=0).sum())) if len(points) else 0.0
