"""How sites move together, learnt as a sparse factor of the precision matrix.

Each site is regressed on those of its nearest that come earlier in a fixed order (Vecchia's approximation,
which is exact for a small network). With W holding those regressions, the precision is Q = W'W. A site that
did not report is left out of every regression, which marginalises it.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spotmesh.detection.arrays import grown, helper
from spotmesh.scanning.compiled import Flags, Floats, Integers, inline, kernel

Small = NDArray[np.int32]
Singles = NDArray[np.float32]

MEMORY = 1000
"""Steps over which correlations are remembered."""
PARENTS = 20
"""The most sites that one is regressed on, in a network too large to be treated exactly."""
SHRINK, PRIOR_STEPS = 0.93, 30
"""A correlation is believed this far at most, and half as far after this many steps."""


class Pattern(NamedTuple):
    """Which sites each site is regressed on."""

    family: Small
    """A row per site: its parents, then itself, then -1."""
    size: Small
    slots: Small
    """For each row of `family`, where each of its pairs lies in `pairs`: the lower triangle, row by row."""
    pairs: Small
    start: Small
    """With `child` and `place`: site i stands in the families `child[start[i]:start[i + 1]]`, at `place`."""
    child: Small
    place: Small


def pattern_of(nearest: Small) -> Pattern:
    count = len(nearest)
    turn = (np.arange(count, dtype=np.uint32) * np.uint32(2654435769))[nearest]
    earlier = (nearest >= 0) & (turn < turn[:, :1])
    earlier &= earlier.cumsum(axis=1) <= (count if count <= 64 else PARENTS)
    size = earlier.sum(axis=1) + 1
    family = np.take_along_axis(nearest, np.argsort(~earlier, axis=1, kind="stable"), axis=1)[:, : size.max()]
    family = np.where(np.arange(family.shape[1]) < size[:, None], family, -1)
    a, b = (family[:, side].astype(np.int64) for side in np.tril_indices(family.shape[1]))
    keys, slots = np.unique(
        np.where(a < 0, 0, np.minimum(a, b) << 32 | np.maximum(a, b)), return_inverse=True
    )
    child, place = np.nonzero(family >= 0)
    by_site = np.argsort(family[child, place], kind="stable")
    start = np.r_[0, np.bincount(family[child, place], minlength=count).cumsum()]
    pairs = np.column_stack([keys >> 32, keys & 0xFFFFFFFF])
    parts = family, size, slots.reshape(a.shape), pairs, start, child[by_site], place[by_site]
    return Pattern(*(np.ascontiguousarray(part, np.int32) for part in parts))


@dataclass
class Covariance:
    """One channel's correlations between sites, at each time scale."""

    moments: Singles = field(default_factory=lambda: np.zeros((0, 0, 4), np.float32))
    """[scale, pair]: the weight, and the sums of ab, aa and bb over the steps in which both reported."""
    factor: Singles = field(default_factory=lambda: np.zeros((0, 0, 0), np.float32))
    """[scale, site]: that row of W, laid out as `Pattern.family`."""
    present: Flags = field(default_factory=lambda: np.zeros((0, 0), np.bool_))
    """[scale, site]: who reported when the factor was last brought up to date."""
    steps: int = 0

    def carry_over(self, old: Pattern | None, new: Pattern, scales: int) -> None:
        """Keep what is known of the pairs that are still neighbours."""
        moments = np.zeros((scales, len(new.pairs), 4), np.float32)
        if old is not None and self.moments.size:
            _, kept, to = np.intersect1d(_keys(old), _keys(new), assume_unique=True, return_indices=True)
            moments[:, to] = self.moments[:, kept]
        self.moments = moments
        self.factor = np.zeros((scales, *new.family.shape), np.float32)
        self.present = grown(np.zeros((0, 0), np.bool_), (scales, len(new.family)), False)


def _keys(pattern: Pattern) -> Integers:
    keys: Integers = pattern.pairs[:, 0].astype(np.int64) << 32 | pattern.pairs[:, 1]
    return keys


@kernel
def learn_scales(pairs: Small, moments: Singles, surfaces: Floats, held: Flags, steps: int) -> None:
    """Sites in an alarm teach nothing, or an event would make its own repeat look familiar."""
    # Steps in a row are much alike, so every other one teaches nearly as much.
    for scale in range(steps % 2, len(surfaces), 2):
        for site in range(len(held)):
            if held[site]:
                surfaces[scale, site] = np.nan
        learn_pairs(pairs, moments[scale], surfaces[scale], 1 - 2 / MEMORY)


@kernel
def learn_pairs(pairs: Small, moments: Singles, z: Floats, keep: float) -> None:
    for pair in range(len(pairs)):
        a, b = z[np.uint32(pairs[pair, 0])], z[np.uint32(pairs[pair, 1])]
        if not np.isnan(a + b):
            moments[pair, 0] = keep * moments[pair, 0] + 1
            moments[pair, 1] = keep * moments[pair, 1] + a * b
            moments[pair, 2] = keep * moments[pair, 2] + a * a
            moments[pair, 3] = keep * moments[pair, 3] + b * b


@kernel
def refresh(
    pattern: Pattern,
    moments: Singles,
    factor: Singles,
    present: Flags,
    z: Floats,
    turn: int,
    turns: int,
) -> None:
    """Fit again the rows whose family has changed, and every `turns`th of the others."""
    count, width = factor.shape
    stale = np.zeros(count, np.bool_)
    for site in range(count):
        stale[site] |= site % turns == turn
        if present[site] == np.isnan(z[site]):
            present[site] = not present[site]
            for entry in range(pattern.start[site], pattern.start[site + 1]):
                stale[pattern.child[entry]] = True
    lower, used = np.empty((width, width)), np.empty(width, np.int64)
    for site in range(count):
        if stale[site]:
            factor[site] = 0
            size = 0
            for place in range(pattern.size[site] if present[site] else 0):
                used[size] = place
                size += present[pattern.family[site, place]]
            _regress(pattern.slots[site], moments, used[:size], lower, factor[site])


@helper
def _regress(slots: Small, moments: Singles, used: Integers, lower: Floats, row: Singles) -> None:
    """The last row of the inverse Cholesky factor of the correlations among the places `used`."""
    # Pairs are learnt over different steps, so together they may claim more than is possible.
    trust = SHRINK
    while not _factorise(slots, moments, used, trust, lower):
        trust *= 0.85
    size = len(used)
    for a in range(size - 1, -1, -1):
        total = 1.0 if a == size - 1 else 0.0
        for b in range(a + 1, size):
            total -= lower[b, a] * row[used[b]]
        row[used[a]] = total * lower[a, a]


@helper
def _factorise(slots: Small, moments: Singles, used: Integers, trust: float, lower: Floats) -> bool:
    """Returns whether the correlations, believed this far, are consistent. The diagonal is kept inverted."""
    for a in range(len(used)):
        for b in range(a):
            slot = slots[used[a] * (used[a] + 1) // 2 + used[b]]
            weight, ab, aa, bb = moments[slot, 0], moments[slot, 1], moments[slot, 2], moments[slot, 3]
            lower[a, b] = trust * weight * ab / ((weight + PRIOR_STEPS) * np.sqrt(aa * bb + 1e-9))
    # Column by column, so that the sums for the rows below do not wait for one another.
    for b in range(len(used)):
        rest = 1.0
        for c in range(b):
            rest -= lower[b, c] ** 2
        if rest < 1 - SHRINK:
            return False
        lower[b, b] = 1 / np.sqrt(rest)
        for a in range(b + 1, len(used)):
            total = lower[a, b]
            for c in range(b):
                total -= lower[a, c] * lower[b, c]
            lower[a, b] = total * lower[b, b]
    return True


class Whitened(NamedTuple):
    """One surface z under W."""

    start: Small
    child: Small
    parts: Singles
    """W by columns, laid out as `Pattern.child`."""
    surprise: Floats
    """Wz, squared."""
    pull: Floats
    """Qz."""
    image: Floats
    """Ws for the zone s at hand."""


@helper
def whiten(pattern: Pattern, factor: Singles, z: Floats) -> Whitened:
    start, child, place = pattern.start, pattern.child, pattern.place
    parts, white, pull = np.empty(len(child), np.float32), np.zeros(len(z)), np.empty(len(z))
    for site in range(len(z)):
        value = 0.0 if np.isnan(z[site]) else z[site]
        for entry in range(np.uint64(start[site]), np.uint64(start[site + 1])):
            parts[entry] = factor[np.uint32(child[entry]), np.uint32(place[entry])]
            white[np.uint32(child[entry])] += parts[entry] * value
    for site in range(len(z)):
        total = 0.0
        for entry in range(np.uint64(start[site]), np.uint64(start[site + 1])):
            total += parts[entry] * white[np.uint32(child[entry])]
        pull[site] = total
    for site in range(len(z)):
        white[site] **= 2
    return Whitened(start, child, parts, white, pull, np.zeros(len(z)))


@inline
def shift_image(whitened: Whitened, site: int, sign: float) -> tuple[float, float, int]:
    """Add a site to the zone s, or take it out.

    Returns the change in s'Qs, and the summed surprise and the number of the rows of W that s newly touches.
    """
    start, child, parts, surprise, _, image = whitened
    change, energy, touched = 0.0, 0.0, 0
    for entry in range(np.uint64(start[site]), np.uint64(start[site + 1])):
        row, part = np.uint32(child[entry]), sign * parts[entry]
        fresh = (image[row] == 0) & (part != 0)
        energy, touched = energy + fresh * surprise[row], touched + fresh
        change += part * (2 * image[row] + part)
        image[row] += part
    return change, energy, touched
