"""A finished plan."""

from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from spotmesh.planning.placement.layout import write_layout
from spotmesh.planning.placement.problem import Problem
from spotmesh.planning.placement.relays import Mesh


class Sensor(NamedTuple):
    id: str
    site: str
    type: str
    cost: float
    installed: bool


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
        text = f"{self.label}: {self.objective:.6g}, against {self.baseline:.6g} with no new sensor; {proof}."
        seen = f" Some sensor sees {self.seen:.0%} of the scenarios."
        return text if self.problem.objective == "distance" else text + seen

    @property
    def chosen(self) -> list[Sensor]:
        offered = self.problem.candidates
        number = {name: index for index, name in enumerate(offered.ids)}
        return [
            Sensor(
                name, offered.sites[row], offered.types[row], float(offered.cost[row]), name in self.installed
            )
            for name, row in ((name, number[name]) for name in self.sensors)
        ]

    @property
    def sites(self) -> dict[str, list[str]]:
        """The types of sensor at each chosen site."""
        sites: dict[str, list[str]] = {}
        for sensor in self.chosen:
            sites.setdefault(sensor.site, []).extend([sensor.type] if sensor.type else [])
        return sites

    def table(self) -> tuple[list[str], list[list[object]]]:
        """Column names and a row per sensor, for people."""
        return ["Sensor", "Cost"], [
            [one.id, "installed" if one.installed else f"{one.cost:g}"] for one in self.chosen
        ]

    def as_json(self) -> dict[str, Any]:
        names = "sensors objective bound gap label baseline seen cost installed sites curve"
        return {name: getattr(self, name) for name in names.split()} | {
            "mesh": self.mesh and self.mesh.as_json()
        }

    def write(self, folder: str | PathLike[str]) -> list[Path]:
        """Write sites.csv and edges.csv for `spotmesh init` and, for a mesh, links.csv and relays.toml."""
        return write_layout(Path(folder), self.sites, self.problem.network, self.mesh)
