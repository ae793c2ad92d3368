"""Redraw the boundary of a zone that has raised an alarm."""

import numpy as np

from spotmesh.detection.covariance import Pattern, Singles, shift_image, whiten
from spotmesh.scanning.compiled import Flags, Floats, kernel
from spotmesh.scanning.graph import Graph

COHESION, RELUCTANCE = 0.2, 0.5
"""The prior log odds of belonging: so much for each neighbour inside over those outside, less so much."""
MOST_MOVES = 40


@kernel
def redraw(graph: Graph, pattern: Pattern, factor: Singles, z: Floats, zone: Flags) -> Floats:
    """Move the boundary site by site while that fits better. Returns each site's log odds of belonging."""
    start, neighbours = graph
    whitened = whiten(pattern, factor, z)
    pull = whitened.pull
    along = length = size = 0.0
    for site in range(len(z)):
        if zone[site]:
            along, size = along + pull[site], size + 1
            length += shift_image(whitened, site, 1.0)[0]
    odds = np.empty(len(z))
    for _ in range(MOST_MOVES):
        choice, most = -1, 1e-9
        for site in range(len(z)):
            inside = outside = 0
            for edge in range(start[site], start[site + 1]):
                inside, outside = inside + zone[neighbours[edge]], outside + (not zone[neighbours[edge]])
            odds[site] = -np.inf
            if np.isnan(z[site]) or not (zone[site] or inside):
                continue
            sign = -1.0 if zone[site] else 1.0
            changed = length + shift_image(whitened, site, sign)[0]
            shift_image(whitened, site, -sign)
            gain = (max(along + sign * pull[site], 0.0) ** 2 / changed - along**2 / length) / 2
            odds[site] = sign * gain + COHESION * (inside - outside) - RELUCTANCE
            if sign * odds[site] > most and size + sign >= 2:
                choice, most = site, sign * odds[site]
        if choice < 0:
            break
        sign = -1.0 if zone[choice] else 1.0
        along, size = along + sign * pull[choice], size + sign
        length += shift_image(whitened, choice, sign)[0]
        zone[choice] = not zone[choice]
    return odds
