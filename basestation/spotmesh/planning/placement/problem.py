"""A placement problem, whatever its scenarios came from."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from spotmesh.errors import InputError
from spotmesh.network import Network

Objective = Literal["impact", "time", "distance", "coverage"]
Floats = NDArray[np.float64]
Indices = NDArray[np.integer[Any]]

MAX_PAIRS = 50_000_000


@dataclass(frozen=True, eq=False)
class Candidates:
    """The sensors that could be bought, each of one type at one site."""

    ids: Sequence[str]
    sites: Sequence[str]
    types: Sequence[str]
    cost: Floats
    installed: NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Problem:
    """`scenario`, `sensor` and `impact` list each sensor that sees each scenario once, by scenario."""

    candidates: Candidates
    weight: Floats
    """An entry per scenario, as has `miss`."""
    miss: Floats
    """The impact if no sensor sees it; NaN where the user has yet to say."""
    scenario: Indices
    sensor: Indices
    impact: Floats
    """The harm done, time passed or distance by when that sensor sees it."""
    objective: Objective = "impact"
    unit: str = ""
    network: Network = field(default_factory=Network)
    notes: tuple[str, ...] = ()


def check_size(pairs: int) -> None:
    if pairs > MAX_PAIRS:
        raise InputError(
            f"{pairs:,} pairs of scenario and sensor are over the limit of {MAX_PAIRS:,}: use fewer"
        )


def weighted_graph(network: Network, ends: Indices, size: int) -> Any:
    """Edges for scipy's graph routines, between the given ends. An unknown length counts as 1."""
    from scipy.sparse import csr_array

    lengths = np.nan_to_num(network.edge_lengths, nan=1.0)
    return csr_array((lengths, ends.T.astype(np.int32)), shape=(size, size))


def rows_of(sites: Sequence[str], network: Network) -> Indices:
    """Where the sites are in the network. Each must have a position."""
    for site in sites:
        if site not in network.index or np.isnan(network.coordinates[network.index[site], 0]):
            raise InputError(f"site {site!r} has no position: give it one in a table of sites, with --sites")
    return np.array([network.index[site] for site in sites], np.intp)
