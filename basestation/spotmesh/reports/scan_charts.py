"""A scan's charts: its replicates, and its tree of zones."""

from collections.abc import Callable

import numpy as np
import plotly.graph_objects as go
from numpy.typing import NDArray

from spotmesh.reports.page import label
from spotmesh.reports.sitemap import COLOURS, GREY, RAMP
from spotmesh.scanning.zone_tree import ZoneTree

MOST_BRANCHES = 40
MOST_DOTS = 1500


def chance_chart(null: NDArray[np.float64], marks: dict[str, float]) -> go.Figure:
    counts, edges = np.histogram(null[np.isfinite(null)], bins=40)
    bars = go.Bar(
        x=(edges[1:] + edges[:-1]) / 2, y=counts, name="Replicates", marker={"color": GREY, "line_width": 0}
    )
    lines = [
        go.Scatter(x=[score, score], y=[0, counts.max()], name=name, mode="lines", line_color=colour)
        for (name, score), colour in zip(marks.items(), COLOURS, strict=False)
    ]
    layout = {"height": 300, "bargap": 0.05, "xaxis_title": "Score", "yaxis_title": "Replicates"}
    return go.Figure([bars, *lines]).update_layout(layout, legend={"orientation": "h", "y": 1.15})


def tree_chart(tree: ZoneTree, name_of: Callable[[int], str]) -> go.Figure:
    """The branches that hold the highest scores. Each stands over its peak."""
    place = _places(tree)
    zones = np.flatnonzero(np.isin(tree.peak, list(place)))
    x = np.array([place[peak] for peak in tree.peak[zones].tolist()], np.float64)
    above = np.where(tree.parent[zones] < 0, zones, tree.parent[zones])
    joins = np.array([place.get(peak, own) for peak, own in zip(tree.peak[above].tolist(), x, strict=True)])
    # Only where a branch ends does it need a line: from its peak down to the merge, and across.
    ends = np.flatnonzero((joins != x) | (above == zones) | ~np.isin(above, zones))
    tops = tree.level[zones[[np.argmax(x == x[end]) for end in ends]]]
    feet, gap = tree.level[above[ends]], np.full(len(ends), np.nan)
    lines = go.Scatter(
        x=np.column_stack([x[ends], x[ends], joins[ends], gap]).ravel(),
        y=np.column_stack([tops, feet, feet, gap]).ravel(),
        mode="lines",
        line={"color": GREY, "width": 1},
        hoverinfo="skip",
    )
    best = np.argsort(tree.llr[zones])[-MOST_DOTS:]
    figure = go.Figure([lines, _dots(tree, zones[best], x[best], name_of)])
    return figure.update_layout(height=380, showlegend=False, xaxis_visible=False, yaxis_title="Level")


def _places(tree: ZoneTree) -> dict[int, int]:
    """A column for each chosen peak, next to the branch that it merges into, so that no lines cross."""
    by_score = tree.peak[np.argsort(-tree.llr, kind="stable")].tolist()
    chosen = set(list(dict.fromkeys(by_score))[:MOST_BRANCHES])
    under: dict[int, list[int]] = {}
    order: list[int] = []
    for zone, (parent, peak) in enumerate(zip(tree.parent.tolist(), tree.peak.tolist(), strict=True)):
        peaks = under.pop(zone, [peak] if peak in chosen else [])
        if parent < 0:
            order += peaks
        elif peaks:
            beside = under.get(parent, [])
            under[parent] = peaks + beside if peak == tree.peak[parent] else beside + peaks
    return {peak: column for column, peak in enumerate(dict.fromkeys(order))}


def _dots(
    tree: ZoneTree, zones: NDArray[np.int64], x: NDArray[np.float64], name_of: Callable[[int], str]
) -> go.Scatter:
    bar = {"title": {"text": "LLR", "side": "right"}, "thickness": 12, "outlinewidth": 0}
    return go.Scatter(
        x=x,
        y=tree.level[zones],
        text=[f"{tree.size[zone]:,} around {label(name_of(int(tree.peak[zone])))}" for zone in zones],
        mode="markers",
        marker={"color": tree.llr[zones], "colorscale": RAMP, "size": 7, "colorbar": bar},
        hovertemplate="%{text}<br>LLR %{marker.color:.4~g}<extra></extra>",
    )
