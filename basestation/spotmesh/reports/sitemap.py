"""A map of sites for reports. It needs no tiles, no network and no WebGL."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle

import numpy as np
import plotly.graph_objects as go
from numpy.typing import ArrayLike, NDArray

from spotmesh.network import Network
from spotmesh.reports import page

COLOURS = (page.PALETTE[1], page.PALETTE[0], *page.PALETTE[2:6])
"""The first group is the one that matters most, so it has the warm colour."""
GREY = "rgba(128,138,150,0.9)"
RAMP = ("rgba(140,152,170,0.45)", "#e9cf96", "#f0a24a", "#dd5a24", "#b01248")
_OUTLINE_CELLS = 160

Points = NDArray[np.float64]


@dataclass(frozen=True)
class Group:
    """Sites to set apart: outlined as one area, or else ringed one by one."""

    name: str
    sites: ArrayLike
    """Indices into the network's sites."""
    outline: bool = True


@dataclass(frozen=True)
class Path:
    """A line over the map, such as a route or a hotspot's track."""

    name: str
    coordinates: ArrayLike
    """A row per point, as in `Network.coordinates`."""
    closed: bool = False
    """A boundary of the group with this name, which has no direction."""


def site_map(
    network: Network,
    values: ArrayLike | None = None,
    label: str = "",
    groups: Sequence[Group] = (),
    paths: Sequence[Path] = (),
    edges: ArrayLike | None = None,
    scale: tuple[float, float] | None = None,
) -> go.Figure:
    """The network's sites, coloured by `values`, with its edges, the groups and the paths.

    `scale` gives the values at the two ends of the colours. Unset, they stop a little short of the
    extremes, so that one extreme site does not wash out the rest.
    """
    points = _unwrapped(network.coordinates, network)
    stretch = 1 / np.cos(np.radians(np.nanmean(points[:, 1]))) if network.geographic and len(points) else 1.0
    size = float(np.clip(135 / np.sqrt(len(points) + 1), 3.5, 13))
    names = dict.fromkeys([group.name for group in groups] + [path.name for path in paths])
    colours = dict(zip(names, cycle(COLOURS)))
    figure = go.Figure()
    if (pairs := network.edges if edges is None else edges) is not None:
        figure.add_trace(_edges(points, np.asarray(pairs, np.int64).reshape(-1, 2)))
    figure.add_trace(_sites(network, points, size).update(_coloured(values, label, scale)))
    for group in groups:
        members = np.asarray(group.sites, np.int64)
        members = members[np.isfinite(points[members]).all(axis=1)]
        colour = colours[group.name]
        if group.outline and len(members):
            figure.add_trace(_outline(points, members, stretch, colour).update(legendgroup=group.name))
        figure.add_trace(_rings(group, points[members], colour, size))
    for path in paths:
        figure.add_trace(_line(path, _unwrapped(path.coordinates, network), colours[path.name]))
    across, up = ("Longitude", "Latitude") if network.geographic else ("x", "y")
    return figure.update_layout(
        height=_height(points, stretch),
        dragmode="pan",
        hovermode="closest",
        legend={"orientation": "h", "yanchor": "bottom", "y": 1.01, "x": 0},
        xaxis={"title": across, "zeroline": False},
        yaxis={"title": up, "zeroline": False, "scaleanchor": "x", "scaleratio": stretch},
    )


def _height(points: Points, stretch: float) -> int:
    """Pixels that suit the network's shape on a page of the usual width."""
    placed = points[np.isfinite(points).all(axis=1)]
    wide, tall = np.ptp(placed, axis=0) if len(placed) else (1.0, 1.0)
    return int(np.clip(140 + 800 * tall * stretch / (wide or 1e-9), 360, 680))


def _unwrapped(coordinates: ArrayLike, network: Network) -> Points:
    """Coordinates that keep a network across the 180th meridian in one piece."""
    points = np.array(coordinates, np.float64).reshape(-1, 2)
    longitudes = network.coordinates[np.isfinite(network.coordinates[:, 0]), 0]
    if network.geographic and len(longitudes) and np.ptp(longitudes % 360) < np.ptp(longitudes) - 1:
        points[:, 0] %= 360
    return points


def _edges(points: Points, pairs: NDArray[np.int64]) -> go.Scatter:
    breaks = np.full((len(pairs), 1, 2), np.nan)
    x, y = np.concatenate([points[pairs], breaks], axis=1).reshape(-1, 2).T
    line = {"color": "rgba(128,138,150,0.35)", "width": 1}
    return go.Scatter(x=x, y=y, mode="lines", line=line, hoverinfo="skip", showlegend=False)


def _sites(network: Network, points: Points, size: float) -> go.Scatter:
    return go.Scatter(
        x=points[:, 0],
        y=points[:, 1],
        text=[page.label(network.names.get(site, site)) for site in network.sites],
        mode="markers",
        marker={"size": size, "color": GREY, "line": {"width": 0.7, "color": GREY}},
        hovertemplate="%{text}<extra></extra>",
        showlegend=False,
    )


def _coloured(values: ArrayLike | None, label: str, scale: tuple[float, float] | None) -> dict[str, object]:
    shown = np.asarray(() if values is None else values, np.float64)
    if not np.isfinite(shown).any():
        return {}
    low, high = scale or np.percentile(shown[np.isfinite(shown)], [1, 99])
    bar = {
        "title": {"text": page.label(label), "side": "right"},
        "thickness": 12,
        "len": 0.7,
        "outlinewidth": 0,
    }
    known = {} if np.isfinite(shown).all() else {"symbol": np.where(np.isfinite(shown), "circle", "x-thin")}
    return {
        "marker": {"color": shown, "colorscale": RAMP, "cmin": low, "cmax": high, "colorbar": bar} | known,
        "hovertemplate": "%{text}<br>%{marker.color:.4~g}<extra></extra>",
    }


def _outline(points: Points, members: NDArray[np.int64], stretch: float, colour: str) -> go.Contour:
    """The ground that is close to the members, and closer to them than to any other site."""
    from scipy.spatial import KDTree

    plane = points * (1, stretch)
    placed = np.flatnonzero(np.isfinite(plane).all(axis=1))
    inside, outside = plane[members], plane[np.setdiff1d(placed, members)]
    gaps = KDTree(plane[placed]).query(inside, [2])[0]
    reach = 1.1 * float(np.median(gaps[(gaps > 0) & np.isfinite(gaps)].tolist() or [1.0]))
    x, y = np.linspace(inside.min(axis=0) - 1.2 * reach, inside.max(axis=0) + 1.2 * reach, _OUTLINE_CELLS).T
    grid = np.stack(np.meshgrid(x, y), axis=-1)
    depth = _depth(KDTree(inside).query(grid)[0], KDTree(outside).query(grid)[0], reach)
    red, green, blue = bytes.fromhex(colour[1:])
    return go.Contour(
        x=x,
        y=y / stretch,
        z=(depth / reach).astype(np.float32),
        contours={"type": "constraint", "operation": "<", "value": 0},
        fillcolor=f"rgba({red},{green},{blue},0.14)",
        line={"color": colour, "width": 2},
        hoverinfo="skip",
        showlegend=False,
    )


def _depth(to_member: Points, to_other: Points, reach: float) -> Points:
    """How far inside each cell is. Empty ground that members enclose is inside; another site is a hole."""
    from scipy.ndimage import label

    depth = np.minimum(to_other, reach) - to_member
    parts = label(depth <= 0, np.ones((3, 3)))[0]
    beyond = np.isin(parts, [0, parts[0, 0], *np.unique(parts[to_other < to_member])])
    return np.where(beyond, depth, reach)


def _rings(group: Group, points: Points, colour: str, size: float) -> go.Scatter:
    ring = {"size": size + (2 if group.outline else 8), "symbol": "circle-open", "color": colour}
    return go.Scatter(
        x=points[:, 0],
        y=points[:, 1],
        name=page.label(group.name),
        legendgroup=group.name,
        mode="markers",
        marker=ring | {"line": {"width": 1.5 if group.outline else 2.5}},
        hoverinfo="skip",
        showlegend=True,
    )


def _line(path: Path, points: Points, colour: str) -> go.Scatter:
    return go.Scatter(
        x=points[:, 0],
        y=points[:, 1],
        name=page.label(path.name),
        legendgroup=path.name,
        mode="lines" if path.closed else "lines+markers",
        line={"color": colour, "width": 2},
        marker={"symbol": "arrow", "angleref": "previous", "size": 11},
        showlegend=not path.closed,
    )
