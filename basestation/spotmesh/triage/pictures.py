"""Pages for `spotmesh rank` and `spotmesh track`."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import plotly.graph_objects as go
from numpy.typing import NDArray

from spotmesh.network import Network
from spotmesh.reports import sitemap
from spotmesh.reports.page import Section, label, write_page
from spotmesh.triage.posets import covers, levels
from spotmesh.triage.ranking import Ranking
from spotmesh.triage.tracks import Track, table_of
from spotmesh.units import DAY, HOUR, MINUTE, count_of, describe_duration

MOST_LABELS = 60
MOST_CURVES = 12
MOST_TRACKS = 6


def write_ranking(path: Path, ranking: Ranking) -> None:
    sections = [
        Section(
            "Hasse diagram", "A line runs down from one item to another that it outranks.", _hasse(ranking)
        ),
        Section(
            "Cumulative rank frequencies",
            "How often each of the first items takes a rank or a more urgent one. Higher goes first.",
            _curves(ranking),
        ),
        Section("Order", table=ranking.table()),
    ]
    write_page(path, "Which hotspot first", sections, ranking.summary)


def _hasse(ranking: Ranking) -> go.Figure:
    lines, level, ranks = covers(ranking.above), levels(ranking.above), ranking.ranks
    points = np.column_stack([_across(lines, level), -level])
    pairs = np.argwhere(lines)
    x, y = np.concatenate([points[pairs], np.full((len(pairs), 1, 2), np.nan)], axis=1).reshape(-1, 2).T
    few = len(level) <= MOST_LABELS
    items = go.Scatter(
        x=points[:, 0],
        y=points[:, 1],
        text=[f"{ranks[name]}. {label(name)}" for name in ranking.names],
        mode="markers+text" if few else "markers",
        textposition="top center",
        hoverinfo="text",
        marker={
            "size": 16 if few else 8,
            "color": [ranks[name] for name in ranking.names],
            "colorscale": "OrRd_r",
        }
        | {"line": {"width": 1, "color": "grey"}},
    )
    grey = {"color": f"rgba(128,138,150,{0.7 if few else 0.2})", "width": 1}
    figure = go.Figure([go.Scatter(x=x, y=y, mode="lines", line=grey, hoverinfo="skip"), items])
    hidden = {"visible": False}
    return figure.update_layout(
        height=int(np.clip(90 * level.max(), 360, 900)), showlegend=False, xaxis=hidden, yaxis=hidden
    )


def _across(lines: NDArray[np.bool_], level: NDArray[np.int64]) -> NDArray[np.float64]:
    """Spread each level in the order of its items' neighbours above, which uncrosses most lines."""
    across = np.zeros(len(level))
    for depth in range(level.max() + 1):
        items = np.flatnonzero(level == depth)
        pull = across @ lines[:, items] / np.maximum(lines[:, items].sum(axis=0), 1)
        across[items[np.argsort(pull, kind="stable")]] = (np.arange(len(items)) + 0.5) / len(items)
    return across


def _curves(ranking: Ranking) -> go.Figure:
    figure = go.Figure()
    for row in [row for tier in ranking.tiers for row in tier][:MOST_CURVES]:
        curve = ranking.shares[row].cumsum()
        shown = curve[: np.searchsorted(curve, 0.999) + 2]
        figure.add_scatter(x=np.arange(len(shown)) + 1, y=shown, name=label(ranking.names[row]), mode="lines")
    return figure.update_layout(xaxis_title="Rank", yaxis={"title": "Share of orders", "tickformat": ".0%"})


def write_tracks(path: Path, tracks: Sequence[Track], network: Network) -> None:
    largest = sorted(tracks, key=lambda found: -sum(len(at.sites) for at in found.path))[:MOST_TRACKS]
    sections = []
    if largest and np.isfinite(network.coordinates).any():
        text = "The largest hotspots as last seen, with the path of each moving one's centre."
        sections.append(Section("Map", text, _map(largest, network)))
    if largest:
        sections.append(Section("Size over time", figure=_sizes(largest)))
    sections.append(Section("Hotspots", table=table_of(tracks)))
    below = [
        (found.id, site.site, f"{site.metres:,.0f} m" if site.metres else "", _soon(site.seconds))
        for found in largest
        for site in found.downstream
    ]
    if below:
        sections.append(
            Section("Downstream", table=(("Hotspot", "Site", "Distance", "Arrives after"), below))
        )
    write_page(
        path, "Where the hotspots are heading", sections, f"{count_of(len(tracks), 'hotspot')} followed."
    )


def _soon(seconds: float | None) -> str:
    return "" if seconds is None else describe_duration(seconds)


def _map(tracks: Sequence[Track], network: Network) -> go.Figure:
    groups = [
        sitemap.Group(f"{found.id}: {found.type}", [network.index[s] for s in found.sites])
        for found in tracks
    ]
    if sources := [network.index[found.source] for found in tracks if found.source is not None]:
        groups.append(sitemap.Group("Likely source", sources, outline=False))
    paths = [
        sitemap.Path(f"Path of {found.id}", [at.centre for at in found.path if at.centre])
        for found in tracks
        if found.speed is not None
    ]
    return sitemap.site_map(network, groups=groups, paths=paths)


def _sizes(tracks: Sequence[Track]) -> go.Figure:
    figure, longest = go.Figure(), max(found.path[-1].time - found.path[0].time for found in tracks)
    unit, units = (
        (DAY, "Days") if longest > 3 * DAY else (HOUR, "Hours") if longest > 3 * HOUR else (MINUTE, "Minutes")
    )
    for found, colour in zip(tracks, sitemap.COLOURS, strict=False):
        times = [(at.time - found.path[0].time) / unit for at in found.path]
        sizes = [len(at.sites) for at in found.path]
        figure.add_scatter(x=times, y=sizes, name=label(found.id), line_color=colour, showlegend=True)
    return figure.update_layout(
        xaxis_title=f"{units} since first seen", yaxis={"title": "Sites", "rangemode": "tozero"}
    )
