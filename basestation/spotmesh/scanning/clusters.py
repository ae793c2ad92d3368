"""From the zones of all families to the clusters that are reported."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from math import inf

import numpy as np

from spotmesh.scanning.layout import Layout
from spotmesh.scanning.likelihood import gain
from spotmesh.scanning.monte_carlo import Trial
from spotmesh.scanning.options import Options
from spotmesh.scanning.outline import Outliner
from spotmesh.scanning.result import Cluster
from spotmesh.scanning.sample import Sample
from spotmesh.scanning.zones import Family, Zone

_WORTH_AN_OUTLINE = 0.2


def separate_zones(
    families: Sequence[Family], trial: Trial, cells: int, outliner: Outliner | None
) -> Iterator[Zone]:
    """The best zone, then the best that overlaps none before it, and so on."""
    taken = np.zeros(cells, bool)
    streams = [family.zones(partial(trial.scale, number), taken) for number, family in enumerate(families)]
    heads = [next(stream, None) for stream in streams]
    while any(heads):
        scores = [head.statistic if head else trial.scale(number, 0) for number, head in enumerate(heads)]
        best = max(filter(None, heads), key=lambda head: head.statistic)
        zone = replace(best, statistic=float(trial.combine(np.array(scores))))
        if outliner and (not taken.any() or (trial.p_value(zone.statistic) or 0) <= _WORTH_AN_OUTLINE):
            zone = outliner.redraw(zone, taken)
        taken[best.cells] = taken[zone.cells] = True
        yield zone
        for number, head in enumerate(heads):
            if head and taken[head.cells].any():
                heads[number] = next(streams[number], None)


def describe(zone: Zone, sample: Sample, layout: Layout, trial: Trial, options: Options) -> Cluster:
    y, w, observed, expected = (
        float(part[zone.cells].sum()) for part in (sample.y, sample.w, sample.observed, sample.expected)
    )
    llr = float(sample.llr(np.array(gain(sample.likelihood, y, w))))
    step, site = np.divmod(zone.cells, sample.sites)
    if layout.absent is not None:
        step, site = step[~layout.absent[site]], site[~layout.absent[site]]
    over_time, per = sample.steps > 1, 1.0 if sample.values is None else w
    p_value = trial.p_value(zone.statistic)
    return Cluster(
        sites=np.flatnonzero(np.bincount(site)),
        llr=llr,
        p_value=p_value,
        statistic=float(zone.statistic) if trial.standardised else llr,
        observed=observed / per,
        expected=expected / per,
        relative_risk=_relative_risk(sample, observed, expected),
        direction="high" if zone.side > 0 else "low",
        centre=zone.centre,
        radius=zone.radius,
        start=int(step[0]) if over_time else None,
        end=int(step[-1]) if over_time else None,
        slices=tuple(np.split(site, np.flatnonzero(np.diff(step)) + 1)) if over_time else None,
        recurrence=1 / p_value if options.prospective and p_value else None,
        gumbel_p=trial.gumbel_p(zone.statistic) if options.gumbel else None,
    )


def _relative_risk(sample: Sample, observed: float, expected: float) -> float | None:
    if sample.values is not None:
        return None
    if sample.model == "expectation":
        return observed / expected
    total = float(sample.y.sum())
    return observed / expected * (total - expected) / (total - observed) if observed < total else inf
