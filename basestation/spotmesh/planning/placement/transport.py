"""EPANET's engine, with the hydraulics solved once and reused for every release."""

from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from spotmesh.errors import InputError
from spotmesh.planning.placement.problem import Floats

STEP = 300
"""Seconds between the readings of a simulated sensor."""
_SOURCE_QUALITY, _SOURCE_TYPE, _SETPOINT = 5, 7, 2
_EPILOGUE = 7
"""Words after the last period of a results file: four reaction rates, the periods, a flag, a mark."""


class Transport:
    """Carries a contaminant that neither decays nor reacts. Its files go in the working folder."""

    def __init__(self, model: Any, duration: float, path: str | PathLike[str]) -> None:
        from wntr.epanet.toolkit import ENepanet
        from wntr.network import write_inpfile

        _prepare(model, duration)
        write_inpfile(model, "model.inp", units="LPS")
        self.model, self.path, self.engine = model, path, ENepanet()
        self.notes: list[str] = []

    def __enter__(self) -> Self:
        from wntr.epanet.exceptions import EpanetException

        try:
            self.engine.ENopen("model.inp", "report.txt", "results.bin")
            self.engine.ENsolveH()
        except EpanetException as error:
            self.engine.ENclose()
            said = [line.strip() for line in Path("report.txt").read_text(errors="replace").splitlines()]
            cause = next((line for line in said if line.startswith("Error")), str(error))
            raise InputError(f"EPANET cannot run this model: {cause}", self.path) from None
        self.notes += [
            f"EPANET warns: {' '.join(warning.split())}" for warning in self.engine.errcodelist[:1]
        ]
        self._junctions = self.columns(self.model.junction_name_list)
        return self

    def __exit__(self, *_: object) -> None:
        self.engine.ENclose()

    def columns(self, nodes: list[str]) -> NDArray[np.intp]:
        return np.array([self.engine.ENgetnodeindex(node) - 1 for node in nodes], np.intp)

    def after_release(
        self, source: str, strength: float, start: float, release: float, horizon: float
    ) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """Each node's concentration, and the cubic metres drawn there, a row per step from `start`."""
        engine, node = self.engine, self.engine.ENgetnodeindex(source)
        engine.ENsetnodevalue(node, _SOURCE_TYPE, _SETPOINT)
        engine.ENopenQ()
        engine.ENinitQ(1)
        level = None
        while True:
            if level != (level := strength * (start <= engine.ENrunQ() < start + release)):
                engine.ENsetnodevalue(node, _SOURCE_QUALITY, level)
            if engine.ENnextQ() <= 0:
                break
        engine.ENsetnodevalue(node, _SOURCE_QUALITY, 0)
        engine.ENcloseQ()
        nodes, periods = (
            self.model.num_nodes,
            self._periods()[int(start // STEP) :][: int(horizon // STEP) + 1],
        )
        drawn = np.maximum(periods[:, :nodes], 0) * np.isin(np.arange(nodes), self._junctions) * (STEP / 1000)
        return np.array(periods[:, 3 * nodes : 4 * nodes]), drawn

    def flows(self) -> dict[str, Floats]:
        """Each link's flow at each step of the last run."""
        flows = self._periods()[:, 4 * self.model.num_nodes :][:, : self.model.num_links].astype(np.float64)
        return {name: flows[:, self.engine.ENgetlinkindex(name) - 1] for name in self.model.link_name_list}

    def _periods(self) -> NDArray[np.float32]:
        """A row per step: the nodes' demands, heads, pressures and qualities, then eight figures a link."""
        words = np.memmap("results.bin", np.float32, "r")
        count, width = int(words[-3:].view(np.int32)[0]), 4 * self.model.num_nodes + 8 * self.model.num_links
        return np.asarray(words[-_EPILOGUE - count * width : -_EPILOGUE]).reshape(count, width)


def _prepare(model: Any, duration: float) -> None:
    """Drop the model's own chemistry, and report at every step."""
    options = model.options
    options.time.duration, options.time.report_start, options.time.statistic = int(duration), 0, "NONE"
    options.time.report_timestep = options.time.quality_timestep = STEP
    options.quality.parameter, options.quality.inpfile_units, options.quality.tolerance = (
        "CHEMICAL",
        "mg/L",
        0.01,
    )
    options.hydraulic.hydraulics, options.report.status = None, "NO"
    options.hydraulic.unbalanced, options.hydraulic.unbalanced_value = "CONTINUE", 10
    options.reaction.bulk_coeff = options.reaction.wall_coeff = 0.0
    options.reaction.roughness_correl = None
    for name in list(model.source_name_list):
        model.remove_source(name)
    for _, node in model.nodes():
        node.initial_quality = 0.0
    for _, pipe in model.pipes():
        pipe.bulk_coeff = pipe.wall_coeff = None
    for _, tank in model.tanks():
        tank.bulk_coeff = None
