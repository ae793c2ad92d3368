"""An exact sort in linear time for ordinary data: two radix passes on a rough key, then a repair."""

import numpy as np

from spotmesh.scanning.compiled import Floats, Indices, kernel

_HUGE = 1e150


@kernel
def descending(values: Floats, floor: float) -> tuple[Indices, Floats]:
    """The indices of the values that reach `floor`, highest first, and those values. NaN never does."""
    chosen = np.empty(len(values) + 1, np.uint32)
    count = 0
    for index in range(len(values)):
        chosen[np.uint32(count)] = index
        count += values[index] >= floor
    order, levels = chosen[:count], np.empty(count)
    if count > 24:
        _sort_roughly(values, order)
    for place in range(count):
        levels[place] = values[order[place]]
    if not _insertion_sort(order, levels, 1, 8 * count + 300):
        # The rough key told too few apart, so go on as Shell's sort.
        gap = count
        while gap > 1:
            gap = max(1, gap * 5 // 11) | 1
            _insertion_sort(order, levels, gap, count * count)
    return order, levels


@kernel
def _sort_roughly(values: Floats, order: Indices) -> None:
    count = len(order)
    stride = max(1, count // 16)
    centre, spread, sampled = 0.0, 1e-150, 0
    for place in range(0, count, stride):
        centre += min(max(values[order[place]], -_HUGE), _HUGE)
        sampled += 1
    centre /= sampled
    for place in range(0, count, stride):
        spread += min(abs(values[order[place]] - centre), _HUGE) * 2 / sampled

    bits = 4
    while 1 << 2 * bits < 64 * count and bits < 14:
        bits += 1
    mask, half = (1 << bits) - 1, 2.0 ** (2 * bits - 1) - 1
    keys = np.empty(count, np.uint32)
    low, high = np.zeros(mask + 1, np.uint32), np.zeros(mask + 1, np.uint32)
    for place in range(count):
        # Squashed into (-1, 1), so that outliers leave the bulk its share of the keys.
        offset = min(max(values[order[place]] - centre, -_HUGE), _HUGE)
        key = np.int64(half - half * offset / (abs(offset) + spread))
        keys[place] = key
        low[np.uint32(key & mask)] += 1
        high[np.uint32(key >> bits)] += 1
    below_low = below_high = 0
    for digit in range(mask + 1):
        low[digit], below_low = below_low, below_low + low[digit]
        high[digit], below_high = below_high, below_high + high[digit]

    halfway = np.empty(count, np.int64)
    for place in range(count):
        key = np.int64(keys[place])
        bucket = np.uint32(key & mask)
        slot = low[bucket]
        low[bucket] = slot + 1
        halfway[slot] = (key >> bits) << 32 | np.int64(order[place])
    for place in range(count):
        bucket = np.uint32(halfway[place] >> 32)
        slot = high[bucket]
        high[bucket] = slot + 1
        order[slot] = np.uint32(halfway[place] & 0xFFFFFFFF)


@kernel
def _insertion_sort(order: Indices, levels: Floats, gap: int, moves: int) -> bool:
    """Sort every `gap`-th entry, or give up after so many moves."""
    for place in range(gap, len(order)):
        level = levels[np.uint32(place)]
        if levels[np.uint32(place - gap)] >= level:
            continue
        index, hole = order[place], place
        while hole >= gap and levels[hole - gap] < level:
            order[hole], levels[hole] = order[hole - gap], levels[hole - gap]
            hole -= gap
            moves -= 1
        order[hole], levels[hole] = index, level
        if moves < 0:
            return False
    return True
