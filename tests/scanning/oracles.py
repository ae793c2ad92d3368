"""The definitions, written as plainly as possible."""

import numpy as np


def components(sites, edges):
    left, found = set(sites), []
    while left:
        part, fringe = set(), {left.pop()}
        while fringe:
            part |= fringe
            fringe = {b for pair in edges for a, b in (pair, pair[::-1]) if a in fringe and b in left}
            left -= fringe
        found.append(frozenset(part))
    return found


def upper_level_sets(surface, edges):
    levels = set(surface[~np.isnan(surface)])
    return {zone for level in levels for zone in components(np.flatnonzero(surface >= level).tolist(), edges)}
