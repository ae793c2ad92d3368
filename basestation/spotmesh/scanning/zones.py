"""What every family of zones offers to the Monte Carlo test, and the limits that all of them keep."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from spotmesh.errors import InputError
from spotmesh.scanning.compiled import Flags, Floats, Integers
from spotmesh.scanning.nulls import Null
from spotmesh.scanning.options import Options
from spotmesh.scanning.sample import Sample

Scale = Callable[[float], float]
"""From a family's own score to the statistic by which all zones are compared."""


@dataclass(frozen=True, eq=False)
class Zone:
    cells: Integers
    side: float
    statistic: float
    centre: int | None = None
    radius: float | None = None


class Family(Protocol):
    batch: int
    """How many replicates are worth one task."""

    def maxima(self, null: Null, first: int, count: int) -> Floats:
        """The best score in each of these replicates."""

    def observed(self) -> float:
        """The same for the data."""

    def zones(self, scale: Scale, taken: Flags) -> Iterator[Zone]:
        """The data's zones, best first. Each avoids the cells that are `taken` when it is asked for."""


class Limits(NamedTuple):
    weight: float
    size: int
    sites: int
    steps: int
    shortest: int
    longest: int
    prospective: bool


def limits_of(sample: Sample, options: Options) -> Limits:
    steps = sample.steps
    if steps == 1 and (options.prospective or options.max_duration or options.min_duration > 1):
        raise InputError("prospective, min_duration and max_duration need data over time")
    if steps > 1 and options.max_sites and options.has_trees:
        raise InputError(
            f"over time, max_sites is for the circular and network methods, not for {options.method}"
        )
    longest = min(options.max_duration or max(1, steps // 2), steps)
    if options.min_duration > longest:
        raise InputError(
            f"min_duration is {options.min_duration} steps, but a cluster may last only {longest}"
        )
    # A hair more, so that rounding never shuts out a zone of exactly the share.
    weight = float(options.max_share) * sample.likelihood.weight * (1 + 1e-11)
    size = int(options.max_sites or len(sample.y))
    return Limits(
        weight, size, sample.sites, steps, int(options.min_duration), int(longest), bool(options.prospective)
    )
