"""Scenarios from an EPANET model: a contaminant let in at each junction in turn."""

import tempfile
import warnings
from collections.abc import Callable, Sequence
from contextlib import chdir
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import numpy as np

from spotmesh.errors import InputError, require_extra, suggestion
from spotmesh.files import Hints, Table, read_table
from spotmesh.files.hints import NO_HINTS
from spotmesh.files.sites import positions
from spotmesh.files.table import Source
from spotmesh.network import Network
from spotmesh.planning.placement.candidates import distinct, each_type_at, read_types
from spotmesh.planning.placement.problem import Floats, Indices, Problem
from spotmesh.planning.placement.transport import STEP, Transport
from spotmesh.text import decode
from spotmesh.units import DAY, HOUR, MINUTE

LONGEST = 31 * DAY
BACKFLOW = 0.1
"""A pipe that carries this share of its water backwards is an edge both ways."""


def from_epanet(
    path: str | PathLike[str],
    *,
    objective: Literal["time", "impact"] = "time",
    sites: Source | None = None,
    types: Source | None = None,
    threshold: float = 1.0,
    strength: float = 100.0,
    release: float = 2 * HOUR,
    starts: Sequence[float] = (0.0,),
    horizon: float = 2 * DAY,
    most_sources: int = 300,
    hints: Hints = NO_HINTS,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Problem:
    """Hold each junction at `strength` mg/L for `release` seconds from each of `starts`, and watch.

    The impact is the minutes until a sensor sees over its threshold or, for the `impact` objective, the cubic
    metres of water over `threshold` drawn by then. `sites` lists the nodes that may take a sensor (by default
    every junction), and may give their true positions. Past `most_sources` junctions, an even sample is used.
    """
    require_extra("wntr", "wntr")
    if not (
        0 <= threshold < strength < np.inf and most_sources > 0 and STEP <= horizon <= LONGEST - max(starts)
    ):
        raise InputError(
            "a release must be stronger than the threshold, and watched for 5 minutes to 31 days"
        )
    if not (min(starts) >= 0 and release > 0):
        raise InputError("a release must begin at hour 0 or later, and last some time")
    model, kinds = _read_model(Path(path)), read_types(types, threshold, hints)
    table = None if sites is None else read_table(sites, hints)
    allowed, junctions = _allowed(model, table), model.junction_name_list
    sources = [
        junctions[row] for row in np.unique(np.linspace(0, len(junctions) - 1, most_sources).astype(int))
    ]
    runs = [(source, start) for source in sources for start in starts]
    pairs: list[tuple[Indices, Indices, Floats]] = []
    miss = np.zeros(len(runs))
    # EPANET puts scratch files of its own in the working folder.
    with (
        tempfile.TemporaryDirectory() as folder,
        chdir(folder),
        Transport(model, horizon + max(starts), path) as water,
    ):
        columns = water.columns(allowed)
        for number, (source, start) in enumerate(runs):
            quality, drawn = water.after_release(source, strength, start, release, horizon)
            harm = np.arange(len(quality)) * STEP / MINUTE
            if objective == "impact":
                harm = np.cumsum(np.sum(drawn, axis=1, where=quality > threshold, dtype=np.float64))
            over = np.hstack([(quality > least)[:, columns] for least in kinds.threshold])
            seen, miss[number] = np.flatnonzero(over.any(axis=0)), harm[-1]
            pairs.append((np.full(len(seen), number), seen, harm[over[:, seen].argmax(axis=0)]))
            progress(number + 1, len(runs))
        network, notes = _network(model, water.flows(), table)
    if len(sources) < len(junctions):
        notes.append(
            f"releases were tried at {len(sources)} of the {len(junctions):,} junctions: see --most-sources"
        )
    scenario, sensor, impact = (np.concatenate(column) for column in zip(*pairs, strict=True))
    offered, unit = each_type_at(allowed, kinds, table), "m3 drawn" if objective == "impact" else "min"
    notes += water.notes
    return Problem(
        offered, np.ones(len(runs)), miss, scenario, sensor, impact, objective, unit, network, tuple(notes)
    )


def _read_model(path: Path) -> Any:
    import wntr

    text = decode(path.read_bytes(), path)
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        (copy := Path(folder, "model.inp")).write_text(text, "utf-8", newline="")
        try:
            model = wntr.network.read_inpfile(str(copy))
        except Exception as error:  # wntr's reader lets out whatever a bad line happens to raise
            cause = " ".join(str(error.__cause__ or error).split())[:300]
            raise InputError(f"this is not a readable EPANET model: {cause}", path) from None
    if not model.num_junctions:
        raise InputError("this EPANET model has no junctions", path)
    return model


def _allowed(model: Any, table: Table | None) -> list[str]:
    if table is None:
        return list(model.junction_name_list)
    sites, nodes = distinct(table, "site"), set(model.node_name_list)
    for row, site in enumerate(sites):
        if site not in nodes:
            raise table.error(f"{site!r} is not a node of the model: {suggestion(site, nodes)}", row)
    return sites


def _network(model: Any, flows: dict[str, Floats], table: Table | None) -> tuple[Network, list[str]]:
    """The model's nodes, with an edge for each way that water runs through each link."""
    index = {name: number for number, name in enumerate(model.node_name_list)}
    edges: dict[tuple[int, int], float] = {}
    for name, link in model.links():
        ends, flow = (index[link.start_node_name], index[link.end_node_name]), flows[name]
        for pair, volume in ((ends, flow[flow > 0].sum()), ((ends[1], ends[0]), -flow[flow < 0].sum())):
            if volume > BACKFLOW * np.abs(flow).sum():
                edges[pair] = min(edges.get(pair, np.inf), getattr(link, "length", 0.0))
    drawn = np.array([node.coordinates for _, node in model.nodes()], np.float64)
    pairs, lengths = np.array(list(edges), np.int64).reshape(-1, 2), np.array(list(edges.values()))
    network = Network(tuple(index), drawn, False, pairs, lengths)
    points, geographic = (None, False) if table is None else positions(table)
    if table is None or points is None:
        return _to_scale(network)
    coordinates = np.full(drawn.shape, np.nan)
    coordinates[[index[site] for site in table.text("site")]] = points
    return replace(network, coordinates=coordinates, geographic=geographic), []


def _to_scale(network: Network) -> tuple[Network, list[str]]:
    """A model's drawing may be in any unit, or in none, so let the pipes' lengths tell."""
    drawn = network.coordinates
    if (
        at_origin := ~drawn.any(axis=1, keepdims=True)
    ).sum() > 1:  # where wntr puts a node that has no coordinates
        drawn = np.where(at_origin, np.nan, drawn)
    spans = replace(network, coordinates=drawn, lengths=None).edge_lengths
    known = (spans > 0) & (network.edge_lengths > 0)
    scale = float(np.median(network.edge_lengths[known] / spans[known])) if known.any() else 1.0
    if 50_000 < scale < 150_000 and not (np.abs(drawn) > (180, 90)).any():
        return replace(network, coordinates=drawn, geographic=True), []
    for unit in (1.0, 0.3048):
        if 0.97 < scale / unit < 1.15:  # pipes bend, so are a little longer than the straight line
            return replace(network, coordinates=drawn * unit), []
    note = (
        f"by its pipes' lengths the model is drawn at {scale:.3g} m a unit: --sites can give true positions"
    )
    return replace(network, coordinates=drawn * scale), [note]
