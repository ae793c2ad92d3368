"""The records of the intake: the clock, each site, each stream (a channel at a site) and its open steps."""

import numpy as np

from spotmesh.detection.arrays import blank

OPEN_STEPS = 64
"""Steps that may wait at once. A reading further ahead closes the oldest."""
RECENT = 16
"""Readings of a stream that are remembered, to tell a duplicate."""
NEVER = 1 << 62

CLOCK = blank(
    step=0.0,
    allowance=0.0,
    now=-np.inf,
    settled=-np.inf,  # all that fell due up to here has been done
    next_check=np.inf,
    arrived=np.full(OPEN_STEPS, np.nan),  # when each open step's first reading came
    oldest=NEVER,
    newest=-NEVER,
    closed=-NEVER,  # steps before this one take no more readings
    awaited=0,  # the first stream that may still owe the oldest step a reading
    every_step=False,  # an empty step means something too: no cases
    nudge=0.0,  # the least change of position that counts
    sites=0,
    channels=0,
    late=0,
    duplicates=0,
)

SITE = blank(
    place=np.full(2, np.nan),
    heard=np.nan,
    newest=-np.inf,  # by its own clock
    missed=False,  # its last reading came after its step had closed
    least_lag=np.inf,
    behind=0,  # arrivals in a row that lagged alike
    behind_since=0.0,
    behind_by=0.0,
    shift=0.0,  # what is added to its times
    misdated=-np.inf,  # when its time was last wrong
)

STREAM = blank(
    recent=np.full(RECENT, np.nan),
    seen=0,
    time=-np.inf,
    value=np.nan,
    cadence=0.0,  # seconds between readings
    gap=0.0,  # before the newest reading
    heard=np.nan,
    pace=0.0,  # seconds between arrivals, which batching makes longer than the cadence
    patience=1.0,
    run=0,  # readings in a row with one value
    run_since=0.0,
    longest=0.0,
    changes=0,
    outside=-np.inf,  # when it was last out of range
    outlier=np.nan,
    faults=0,
    spared=False,  # neighbours confirm it, so a flat top is saturation
    above=np.inf,  # a reading past one of these is a spike
    below=-np.inf,
)

CHANNEL = blank(low=-np.inf, high=np.inf, counts=False, watched=True, battery=False, low_battery=np.nan)

CELL = blank(total=0.0, top=-np.inf, bottom=np.inf, count=0)
