"""The files that set up a station from a plan."""

import json
from pathlib import Path
from typing import Any

from spotmesh.errors import InputError
from spotmesh.files import write_csv
from spotmesh.network import Network
from spotmesh.planning.placement.edges import sensor_edges
from spotmesh.planning.placement.problem import rows_of
from spotmesh.planning.placement.relays import Mesh

_FILES = ("sites.csv", "edges.csv", "links.csv", "relays.toml")


def write_layout(
    folder: Path, sensors: dict[str, list[str]], whole: Network, mesh: Mesh | None
) -> list[Path]:
    """`sensors` has the types at each chosen site of the `whole` network."""
    chosen = Network(tuple(sensors), whole.coordinates[rows_of(list(sensors), whole)], whole.geographic)
    nodes = mesh.network if mesh else chosen
    points = nodes.coordinates.round(7 if nodes.geographic else 3).tolist()
    sites = [
        (site, *point, "sensor" if site in sensors else "relay", " ".join(sensors.get(site, ())))
        for site, point in zip(nodes.sites, points, strict=True)
    ]
    tables: list[tuple[list[str], list[Any]]] = [
        (["site", *(("lon", "lat") if nodes.geographic else ("x", "y")), "role", "type"], sites),
        (["a", "b", "length"], sensor_edges(list(sensors), whole)),
        *([(["a", "b", "length"], mesh.links)] if mesh else []),
    ]
    paths = _cleared(folder)
    for path, (header, rows) in zip(paths, tables, strict=False):
        with path.open("w", encoding="utf-8", newline="") as file:
            write_csv(file, header, rows)
    if mesh:
        relays = (json.dumps(site, ensure_ascii=False) for site in nodes.sites if site not in sensors)
        paths[3].write_text("".join(f"\n[nodes.sites.{site}]\nsensors = []\n" for site in relays), "utf-8")
    return paths if mesh else paths[:2]


def _cleared(folder: Path) -> list[Path]:
    """Make room. Only an earlier plan is replaced, since a user's own tables often have the same names."""
    paths = [folder / name for name in _FILES]
    is_plan = paths[0].is_file() and paths[0].read_bytes().partition(b"\n")[0].endswith(b",role,type")
    for path in paths:
        if path.exists() and not is_plan:
            raise InputError(
                "this file is not from a plan and would be lost: give --out another folder", path
            )
    folder.mkdir(parents=True, exist_ok=True)
    for path in paths:
        path.unlink(missing_ok=True)
    return paths
