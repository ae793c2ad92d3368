"""The data of a scan as the caller gives them, and the cell that each entry belongs to."""

from collections.abc import Iterator, Set
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from spotmesh.errors import InputError
from spotmesh.network import Network
from spotmesh.scanning.checks import amounts, indices, numbers
from spotmesh.scanning.compiled import Flags, Floats, Integers
from spotmesh.scanning.layout import Layout, layout_of_arrays, layout_of_network, layout_of_raster
from spotmesh.scanning.options import MOST_CELLS


@dataclass(frozen=True, eq=False)
class Inputs:
    """`cases` or `values` is one of

    - an entry for each site;
    - an entry for each row of a long table, with `site` and perhaps `step`;
    - [site, step], with edges or coordinates;
    - a raster [row, column] or [row, column, step], with neither.

    Masked entries of a masked array are missing.
    """

    cases: ArrayLike | None = None
    values: ArrayLike | None = None
    population: ArrayLike | None = None
    expected: ArrayLike | None = None
    controls: ArrayLike | None = None
    risk: ArrayLike | None = None
    """Known relative risks, which scale the expected counts."""
    covariates: ArrayLike | None = None
    """A column for each covariate, whose effects are fitted."""
    site: ArrayLike | None = None
    step: ArrayLike | None = None
    xy: ArrayLike | None = None
    lonlat: ArrayLike | None = None
    edges: ArrayLike | None = None
    lengths: ArrayLike | None = None
    network: Network | None = None
    """In place of the four above, with the sites' ids."""
    step_labels: tuple[str, ...] | None = None
    """A step of several days or years is labelled `first/last`."""
    step_seconds: float | None = None

    def __post_init__(self) -> None:
        if isinstance(self.edges, Iterator | Set):  # such as a zip, or a graph's view of its edges
            object.__setattr__(self, "edges", list(self.edges))

    @property
    def name(self) -> str:
        return "values" if self.cases is None else "cases"

    @cached_property
    def observed(self) -> Floats:
        if self.cases is not None and self.values is None:
            array = amounts("cases", self.cases, whole=True)
        elif self.values is not None and self.cases is None:
            array = numbers("values", self.values, fill=1.0)
        else:
            raise InputError("give either cases or values")
        deepest = 1 if self.site is not None else 3 if self._unplaced else 2
        if not array.size or not 1 <= array.ndim <= deepest:
            raise InputError(f"{self.name} has the shape {array.shape}: give an entry for each site")
        return array

    @cached_property
    def present(self) -> Flags:
        given = self.values if self.cases is None else self.cases
        return (
            ~np.ma.getmaskarray(given) if np.ma.isMaskedArray(given) else np.ones(self.observed.shape, bool)
        )

    @property
    def _unplaced(self) -> bool:
        return all(part is None for part in (self.xy, self.lonlat, self.edges, self.network))

    @property
    def _site_axes(self) -> int:
        return 2 if self._unplaced and self.observed.ndim > 1 else 1

    @cached_property
    def layout(self) -> Layout:
        if self._site_axes == 2:
            return layout_of_raster(self.present.reshape(*self.observed.shape[:2], -1).sum(axis=2) == 0)
        if self.network is None:
            return layout_of_arrays(self._site_count(), self.xy, self.lonlat, self.edges, self.lengths)
        if any(part is not None for part in (self.xy, self.lonlat, self.edges, self.lengths)):
            raise InputError("a network holds the coordinates and edges already: give one or the other")
        if self.site is None and len(self.network.sites) != len(self.observed):
            raise InputError(
                f"{self.name} has {len(self.observed)} sites, but the network {len(self.network.sites)}"
            )
        return layout_of_network(self.network)

    def _site_count(self) -> int:
        if self.site is None:
            return len(self.observed)
        points = self.xy if self.lonlat is None else self.lonlat
        if points is not None:
            return len(np.atleast_2d(numbers("coordinates", points)))
        named = [
            indices(name, part, MOST_CELLS)
            for name, part in (("site", self.site), ("edges", self.edges))
            if part is not None
        ]
        return 1 + max(int(part.max(initial=0)) for part in named)

    @cached_property
    def _steps_of_entries(self) -> Integers:
        if self.step is not None:
            if self.site is None:
                raise InputError("step needs site: the index of each entry's site")
            return self._column("step", self.step, len(self.step_labels or ()) or MOST_CELLS)
        return np.arange(self.observed.shape[-1] if self.observed.ndim > self._site_axes else 1)

    @cached_property
    def steps(self) -> int:
        steps = int(self._steps_of_entries.max()) + 1
        if self.step_labels and self.step is None and len(self.step_labels) != steps:
            raise InputError(f"there are {len(self.step_labels)} step labels for {steps} steps")
        steps = len(self.step_labels or ()) or steps
        if steps * self.layout.sites > MOST_CELLS:
            raise InputError(
                f"{self.layout.sites:,} sites by {steps:,} steps is over the limit of {MOST_CELLS:,} cells"
            )
        return steps

    @cached_property
    def cell(self) -> Integers:
        """`step * sites + site` for each entry, flattened."""
        sites = self.layout.sites
        site = np.arange(sites)[:, None] if self.site is None else self._column("site", self.site, sites)
        return (self._steps_of_entries * sites + site).ravel()

    def _column(self, name: str, given: ArrayLike, count: int) -> Integers:
        column = indices(name, given, count)
        if column.shape != self.observed.shape:
            raise InputError(
                f"{name} has the shape {column.shape}, but {self.name} has {self.observed.shape}"
            )
        return column
