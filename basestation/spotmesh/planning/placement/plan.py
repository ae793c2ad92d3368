"""A finished plan, and the files that set up a station from it."""

from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

from spotmesh.errors import InputError
from spotmesh.files import write_csv
from spotmesh.network import Network
from spotmesh.planning.placement.edges import sensor_edges
from spotmesh.planning.placement.problem import Problem, rows_of
from spotmesh.planning.placement.relays import Mesh


@dataclass(frozen=True, eq=False)
class Plan:
    problem: Problem = field(repr=False)
    sensors: list[str]
    """Those already installed, then the new ones."""
    installed: list[str]
    label: str
    """What `objective` measures."""
    objective: float
    bound: float
    """No plan within the limits does better."""
    baseline: float
    """The objective with no new sensor."""
    seen: float
    """The weighted share of scenarios that some sensor sees."""
    cost: float
    """Of the new sensors and relays."""
    mesh: Mesh | None = None
    curve: list[tuple[int, float]] = field(default_factory=list)
    """Where asked for: the objective with each number of new sensors."""
    notes: tuple[str, ...] = ()

    @property
    def gap(self) -> float:
        """The most by which the best plan could differ, as a share. 0: this is the best."""
        return abs(self.objective - self.bound) / (max(abs(self.objective), abs(self.bound)) or 1)

    @property
    def summary(self) -> str:
        proof = f"within {self.gap:.2%} of the bound, {self.bound:.6g}" if self.gap else "no plan does better"
        return (
            f"{self.label}: {self.objective:.6g}, against {self.baseline:.6g} with no new sensor; {proof}. "
            f"Some sensor sees {self.seen:.0%} of the scenarios."
        )

    def table(self) -> tuple[list[str], list[list[object]]]:
        """Column names and a row per sensor, for people."""
        candidates = self.problem.candidates
        number = {name: index for index, name in enumerate(candidates.ids)}
        rows: list[list[object]] = []
        for name in self.sensors:
            cost = "installed" if name in self.installed else f"{candidates.cost[number[name]]:g}"
            rows.append([name, candidates.sites[number[name]], candidates.types[number[name]], cost])
        return ["Sensor", "Site", "Type", "Cost"], rows

    @property
    def sites(self) -> dict[str, list[str]]:
        """The types of sensor at each chosen site."""
        sites: dict[str, list[str]] = {}
        for _, site, kind, _ in self.table()[1]:
            sites.setdefault(str(site), []).append(str(kind))
        return sites

    def as_json(self) -> dict[str, Any]:
        names = (
            "sensors",
            "objective",
            "bound",
            "gap",
            "label",
            "baseline",
            "seen",
            "cost",
            "installed",
            "sites",
        )
        answer = {name: getattr(self, name) for name in names}
        return (
            answer
            | ({"mesh": self.mesh.as_json()} if self.mesh else {})
            | ({"curve": self.curve} if self.curve else {})
        )

    def write(self, folder: str | PathLike[str]) -> list[Path]:
        """Write sites.csv and edges.csv for `spotmesh init` and, for a mesh, its radio links."""
        sites, whole = self.sites, self.problem.network
        rows = rows_of(list(sites), whole)
        nodes = (
            self.mesh.network
            if self.mesh
            else Network(tuple(sites), whole.coordinates[rows], whole.geographic)
        )
        roles = {site: ("sensor", " ".join(types).strip()) for site, types in sites.items()}
        tables: dict[str, tuple[list[str], list[Any]]] = {
            "sites.csv": (
                ["site", *(("lon", "lat") if nodes.geographic else ("x", "y")), "role", "type"],
                [
                    (site, *point, *roles.get(site, ("relay", "")))
                    for site, point in zip(nodes.sites, nodes.coordinates.round(7).tolist(), strict=True)
                ],
            ),
            "edges.csv": (["a", "b", "length"], sensor_edges(list(sites), whole)),
        }
        if self.mesh:
            tables["links.csv"] = (["a", "b", "length"], self.mesh.links)
        if (Path(folder) / "spotmesh.toml").exists():
            raise InputError(
                "this is a station's folder, whose sites would be lost: write the plan elsewhere", folder
            )
        Path(folder).mkdir(parents=True, exist_ok=True)
        for name, (header, lines) in tables.items():
            with (Path(folder) / name).open("w", encoding="utf-8", newline="") as file:
                write_csv(file, header, lines)
        return [Path(folder) / name for name in tables]
