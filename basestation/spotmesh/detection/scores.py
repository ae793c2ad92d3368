"""Each step's best score from every detector, as one table: a row per view, a column per kind of test.

View 0 fuses all channels. View `track + 1` is one channel.
"""

import numpy as np

from spotmesh.detection.arrays import Records, helper
from spotmesh.detection.series import SCALES, WARM_UP, from_scale
from spotmesh.detection.zones import CLASSES
from spotmesh.scanning.compiled import Flags, Floats, Integers, kernel

FUSED = 0
HOTSPOT = slice(0, SCALES * CLASSES)
"""By time scale, then size class."""
REGIONAL = slice(HOTSPOT.stop, HOTSPOT.stop + SCALES + 1)
"""By time scale, then the height against the long run."""
SPIKE = slice(REGIONAL.stop, REGIONAL.stop + SCALES + 1)
"""By time scale, then the single reading."""
COLUMNS = SPIKE.stop
_REGIONAL, _SPIKE, READING = REGIONAL.start, SPIKE.start, COLUMNS - 1


@helper
def toward(z: float, direction: int) -> float:
    """A departure as evidence, given the way in which its channel is watched."""
    return z * direction if direction else abs(z)


@kernel
def fuse(tracks: Records, z: Floats, witnesses: Flags) -> None:
    """Fill view 0 of z[view, scale, column] with the joint evidence, where two or more channels have any."""
    for scale in range(SCALES):
        for column in range(1, z.shape[2]):
            total, most, count = 0.0, -np.inf, 0
            for track in range(len(tracks)):
                own, direction = z[track + 1, scale, column], tracks[track].direction
                if witnesses[track] and not np.isnan(own):
                    own = own * direction if direction else (abs(own) - 0.8) / 0.6
                    total, most, count = total + own, max(most, own), count + 1
            if count > 1:
                # The strongest channel has its own view. Here it counts as far as others bear it out.
                rest = total - most
                z[FUSED, scale, column] = (rest + min(most, max(rest, 0.0) + 3)) / np.sqrt(count)


@kernel
def score_sites(tracks: Records, series: Records, z: Floats, hidden: Flags) -> tuple[Floats, Integers]:
    """The table with its regional and spike tests filled in, and the column of `series` behind each."""
    scores, source = np.full((len(z), COLUMNS), np.nan), np.zeros((len(z), COLUMNS), np.int64)
    for view in range(len(z)):
        direction = tracks[view - 1].direction if view else 1
        for column in range(z.shape[2]):
            if hidden[view, column]:
                continue
            doubt = 1.0
            for track in range(view - 1, view) if view else range(len(tracks)):
                doubt = max(doubt, series[track, column].doubt)
            for scale in range(SCALES + 1 if view else SCALES):
                score = (
                    series[view - 1, column].extreme
                    if scale == SCALES
                    else toward(z[view, scale, column], direction)
                )
                score, test = score / doubt, (_SPIKE if column else _REGIONAL) + scale
                if not np.isnan(score) and not score <= scores[view, test]:
                    scores[view, test], source[view, test] = score, column
    return scores, source


@kernel
def set_triggers(
    tracks: Records, series: Records, limits: Floats, channel_of: Integers, least: Floats, streams: Records
) -> None:
    """Tell the intake which readings are spikes, so that those need not wait for their step to close."""
    for number in range(len(tracks)):
        track = tracks[number]
        for site in range(series.shape[1] - 1 if channel_of[number] >= 0 else 0):
            one, stream = series[number, site + 1], streams[channel_of[number], site]
            stream.above, stream.below = np.inf, -np.inf
            if one.age >= WARM_UP and not one.held:
                normal, reach = one.normal + track.common, limits[number + 1, READING] * one.reach * one.doubt
                usual = from_scale(normal, track.offset)
                if track.direction >= 0:
                    stream.above = max(from_scale(normal + reach, track.offset), usual + least[number])
                if track.direction <= 0:
                    stream.below = min(from_scale(normal - reach, track.offset), usual - least[number])


@kernel
def describe(tracks: Records, series: Records, track: int) -> Floats:
    """For each site, in the channel's units: its normal, and the low and high ends of its normal band."""
    offset, common = tracks[track].offset, tracks[track].common
    if series[track, 0].held:
        common = series[track, 0].normal
    table = np.full((3, series.shape[1] - 1), np.nan)
    for site in range(series.shape[1] - 1):
        one = series[track, site + 1]
        if one.age >= WARM_UP:
            for row, spreads in enumerate((0.0, -3.0, 3.0)):
                level = one.normal + common + spreads * one.spread
                table[row, site] = from_scale(max(level, 0.0) if offset else level, offset)
    return table
