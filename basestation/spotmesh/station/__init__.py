"""The base station: a synchronous core, and the threads that connect it to the world."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from spotmesh.station.operated import Station

__all__ = ["Station"]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `token` and `status` start without numba.
    if name != "Station":
        raise AttributeError(f"module 'spotmesh.station' has no attribute {name!r}")
    from spotmesh.station.operated import Station

    return Station
