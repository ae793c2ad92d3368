"""The scan over growing windows and, over time, the cylinders that they make with each interval."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from spotmesh.errors import InputError
from spotmesh.parallel import Workers
from spotmesh.scanning.compiled import Flags, Floats, Indices, Integers, sum_by
from spotmesh.scanning.nulls import Null, in_pieces
from spotmesh.scanning.options import Options
from spotmesh.scanning.sample import Sample
from spotmesh.scanning.window_scores import best_windows, fill_lanes, raise_lanes
from spotmesh.scanning.windows import Block, Circles, Paths, grow_all
from spotmesh.scanning.zones import Limits, Scale, Zone, limits_of

MOST_INTERVALS = 1_000_000
_LANE_BYTES = 112 * 2**20


class WindowFamily:
    def __init__(self, sample: Sample, growth: Circles | Paths, options: Options) -> None:
        limits, workers = limits_of(sample, options), Workers(options.threads)
        self.sample, self.growth, self.sides, self.workers = sample, growth, options.sides, workers
        self.blocks = grow_all(growth, workers)
        self.places = len(growth.weight)
        self.skipped = limits.steps - limits.longest if limits.prospective else 0
        self.steps = limits.steps - self.skipped
        self.intervals = _intervals(limits, self.steps, thinned=options.method == "multiscale")
        self.w = self._by_place(sample.w)
        # Single precision is twice as fast, and its sums of counts round back to the exact ones. It will
        # not do for huge counts, nor for the gamma model, which tells tiny values apart.
        self.precision = np.float64 if sample.model == "gamma" or sample.y.sum() > 5e6 else np.float32
        lane = self.places * (self.steps + 1) * np.dtype(self.precision).itemsize
        lanes = min(_LANE_BYTES // lane, max(64, 1024 // workers.count))
        self.batch = int(np.clip(lanes // 64 * 64, 16, 256))

    def _by_place(self, cells: Floats) -> Floats:
        """[step, place]"""
        steps = cells.reshape(-1, self.sample.sites)[self.skipped :]
        return np.array([sum_by(self.growth.place, step, self.places) for step in steps])

    def _over_intervals(self, steps: Floats) -> Iterator[Floats]:
        """The sum of the steps of each interval."""
        previous, reached, total = 0, 0, steps[0]
        for begin, end in self.intervals:
            if end != previous:
                previous, reached, total = end, end - 1, steps[end - 1]
            if begin < reached:
                reached, total = begin, total + steps[begin:reached].sum(axis=0)
            yield total

    def maxima(self, null: Null, first: int, count: int) -> Floats:
        batches = range(first, first + count, self.batch)
        return np.concatenate([self._batch(null, at, min(self.batch, first + count - at)) for at in batches])

    def _batch(self, null: Null, first: int, count: int) -> Floats:
        model = self.sample.likelihood
        # Whole vectors, so that no lane is left to a scalar loop.
        best = np.zeros(-(-count // 64) * 64 if self.batch >= 64 else count)
        lanes = np.zeros((self.steps, self.places + 1, len(best)), self.precision)
        expected = model.mean * self.sample.w
        for offset, draws in in_pieces(null, first, count, max(1, len(expected) // 8)):
            fill_lanes(draws, expected, self.growth.place, offset, lanes)
        lanes[:, :, count:] = lanes[:, :, :1]
        for excess, w in zip(self._over_intervals(lanes), self._over_intervals(self.w), strict=True):
            for side in self.sides:
                signed = excess if side > 0 else -excess
                for block in self.blocks:
                    raise_lanes(block, model, side, signed, w, best)
        return best[:count]

    @cached_property
    def _best(self) -> tuple[Floats, Integers]:
        """Each centre's best gain, and that window's size and label (its interval and side)."""
        best, found = np.zeros(self.places), np.zeros((self.places, 2), np.int64)

        def search(y: Floats, block: Block) -> None:
            for number, sums in enumerate(
                zip(self._over_intervals(y), self._over_intervals(self.w), strict=True)
            ):
                for which, side in enumerate(self.sides):
                    best_windows(block, self.sample.likelihood, side, *sums, 2 * number + which, best, found)

        self.workers.map(search, self._by_place(self.sample.y), self.blocks)
        return best, found

    def observed(self) -> float:
        return float(self._best[0].max())

    def members(self, centre: int) -> Indices:
        first, start, members = self.blocks[centre // (len(self.blocks[0].start) - 1)]
        return members[start[centre - first] : start[centre - first + 1]]

    def zones(self, scale: Scale, taken: Flags) -> Iterator[Zone]:
        """SaTScan's rule: each centre's best window, unless it shares a site with a better one."""
        (best, found), place, sites = self._best, self.growth.place, self.sample.sites
        used = np.zeros(self.places, bool)
        used[place[np.flatnonzero(taken) % sites]] = True
        # Of equal windows the smallest, which leaves out the sites that add nothing.
        for centre in np.lexsort((found[:, 0], -best))[: np.count_nonzero(best)].tolist():
            if used[centre] or used[members := self.members(centre)[: found[centre, 0]]].any():
                continue
            (begin, end), side = self.intervals[found[centre, 1] // 2], self.sides[found[centre, 1] % 2]
            steps = np.arange(begin, end)[:, None] + self.skipped
            cells = (steps * sites + np.flatnonzero(np.isin(place, members))).ravel()
            yield Zone(
                cells,
                side,
                scale(best[centre]),
                int((place == centre).argmax()),
                self.growth.radius(centre, members),
            )
            used[place[np.flatnonzero(taken) % sites]] = True


def _intervals(limits: Limits, steps: int, thinned: bool) -> list[tuple[int, int]]:
    """(begin, end) of each, by end and then by length. `thinned` skips long ones that differ little."""
    lengths = list(range(limits.shortest, limits.longest + 1))
    if thinned:
        lengths = [length for length in lengths if length % _stride(length) == 0 or length == limits.shortest]
    elif not limits.prospective and len(lengths) * steps > MOST_INTERVALS:
        raise InputError(
            f"there are over {MOST_INTERVALS:,} intervals: lower max_duration or use longer steps"
        )
    ends = [steps] if limits.prospective else range(1, steps + 1)
    return [
        (end - length, end)
        for end in ends
        for length in lengths
        if length <= end and not (thinned and (steps - end) % _stride(length))
    ]


def _stride(length: int) -> int:
    return 1 << max(0, length.bit_length() - 3)
