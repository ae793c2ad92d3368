"""The records of what is normal: a track for each signal, and in it a series for each site."""

import numpy as np

from spotmesh.detection.arrays import blank
from spotmesh.scanning.compiled import inline

SPANS = np.array([[1, 3], [2, 7], [4, 10], [6, 12], [12, 0]])
"""Each time scale: the steps averaged, and how long ago the prediction was made. 0 is no prediction."""
SCALES = len(SPANS)
BASELINE, GUARD = 168, 12
"""The level is the median of this many steps, which end this many steps ago."""
RING = BASELINE + GUARD
WARM_UP = 24
HARMONICS = 3
CROWD = 5
"""The fewest sites whose median says something about the network."""
EXCESS, EXTREME, JUMP = range(SCALES, SCALES + 3)
"""Variances beside those of the time scales: of a step's departure, a reading's, and a step's change."""

SERIES = blank(
    ring=np.full(RING, np.nan, np.float32),  # past values, less the network's level and the daily cycle
    usable=np.zeros(RING, np.uint8),  # reported, and in no alarm
    age=0,
    last=0,  # the step in which it last reported
    origin=np.nan,  # taken off before storing, so that single precision is enough
    level=0.0,
    cycle=np.zeros(2 * HARMONICS),
    variance=np.zeros(SCALES + 3),
    weight=np.zeros(SCALES + 3),
    resolution=0.0,
    value=np.nan,
    last_value=np.nan,
    held=False,  # in an alarm
    frozen=False,  # it or the whole network is, so nothing is learnt
    normal=np.nan,  # on the working scale, less the network's level
    spread=np.nan,
    excess=np.nan,  # the departure, in spreads
    extreme=np.nan,  # a site's furthest reading, in reaches; the network's height
    reach=np.nan,
    doubt=1.0,  # its spikes count this many times less
)

TRACK = blank(
    steps=0,
    direction=1,  # 1 rises, -1 falls, 0 both
    offset=np.nan,  # logs are taken of value + offset; 0 for a linear scale
    standard=False,
    charted=False,
    common=0.0,
    common_before=0.0,
    height=0.0,  # the long-run mean of the network's level
    spread=0.0,  # of a usual site
    fit=np.zeros((2, SCALES, 5)),  # [network or sites]: running sums for the prediction
    cycle_fit=np.zeros((2, 2)),
)


@inline
def to_scale(value: float, offset: float) -> float:
    if not offset:
        return value
    return float(np.log1p(value / offset)) if value > 0 else value / offset


@inline
def from_scale(level: float, offset: float) -> float:
    if not offset:
        return level
    return float(offset * np.expm1(min(level, 200.0))) if level > 0 else level * offset
