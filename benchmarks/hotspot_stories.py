"""Hotspots whose true type, heading and source are known, as a detector with some flicker would name them."""

import numpy as np

from spotmesh.network import Network
from spotmesh.triage.tracks import Track

STEPS, STEP = 16, 60.0
HEADING, SPEED = 60.0, 2.0
_DRIFT = SPEED * STEP * (STEPS - 1) * np.array([np.sin(np.radians(HEADING)), np.cos(np.radians(HEADING))])

# Each gives the discs, as (offset from the middle, radius), when the share `t` of the story has passed.
STORIES = {
    "stationary": lambda t: [(0, 500)],
    "shifting": lambda t: [((t - 0.5) * _DRIFT, 450)],
    "expanding": lambda t: [(0, 300 + 450 * t)],
    "contracting": lambda t: [(0, 750 - 450 * t)],
    "merging": lambda t: [(np.array([side * (1 - t) * 1400, 0]), 450) for side in (-1, 1)],
    "splitting": lambda t: [(np.array([0, side * t * 1400]), 450) for side in (-1, 1)],
}


def town(seed: int, side: int = 26) -> Network:
    """Sites about 160 m apart, well shaken off their grid."""
    grid = (np.indices((side, side)).reshape(2, -1).T - side / 2) * 160
    points = grid + np.random.default_rng(seed).uniform(-70, 70, grid.shape)
    return Network(tuple(map(str, range(side * side))), points, geographic=False)


def sightings_of(
    story: str, network: Network, seed: int, missed: float = 0.1
) -> list[tuple[float, list[str]]]:
    """The edge blurs by 15% of the radius, some sites are missed, and one in 500 is named in error."""
    rng, sightings = np.random.default_rng(seed), []
    for step in range(STEPS):
        discs = STORIES[story](step / (STEPS - 1))
        depth = np.min([np.hypot(*(network.xy - centre).T) / radius for centre, radius in discs], axis=0)
        chance = rng.random(len(depth))
        named = (depth < rng.normal(1, 0.15, len(depth))) & (chance > missed) | (chance < 0.002)
        sightings.append((step * STEP, [network.sites[site] for site in np.flatnonzero(named)]))
    return sightings


def main_track(tracks: list[Track]) -> Track:
    return max(tracks, key=lambda found: sum(len(sighting.sites) for sighting in found.path))


def river(seed: int, size: int = 120) -> Network:
    """A branching river that drains to site 0."""
    rng = np.random.default_rng(seed)
    edges = np.array([(site, rng.integers(max(site - 6, 0), site)) for site in range(1, size)])
    lengths = rng.uniform(300, 900, size - 1)
    return Network(tuple(map(str, range(size))), np.full((size, 2), np.nan), edges=edges, lengths=lengths)


def river_release(
    network: Network, seed: int, missed: float = 0.1
) -> tuple[str, list[tuple[float, list[str]]]]:
    """The first site that a 40-minute release reaches, and its sightings as it drifts at 1 m/s."""
    assert network.edges is not None and network.lengths is not None  # noqa: PT018
    rng = np.random.default_rng(seed)
    site = source = int(rng.integers(len(network.sites) // 2, len(network.sites)))
    arrivals = {source: 0.0}
    while site:
        arrivals[lower := int(network.edges[site - 1, 1])] = arrivals[site] + network.lengths[site - 1]
        site = lower
    return str(source), [
        (
            time,
            [str(site) for site, at in arrivals.items() if at <= time < at + 2400 and rng.random() > missed],
        )
        for time in np.arange(STEPS) * 300.0
    ]
