"""Early warning for sensor networks."""

from importlib import import_module
from typing import Any

from spotmesh.errors import InputError

# Loaded on first use, so that the command starts without numba and pandas.
_HOMES = {
    "scan": "spotmesh.files.scans",
    "replay": "spotmesh.detection",
    "backtest": "spotmesh.planning.backtest",
    "place": "spotmesh.planning.placement",
    "task": "spotmesh.planning.tasking",
    "rank": "spotmesh.triage.ranking",
    "track": "spotmesh.triage.tracking",
    "read_readings": "spotmesh.files",
    "read_network": "spotmesh.files",
}

__all__ = ["InputError"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'spotmesh' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
