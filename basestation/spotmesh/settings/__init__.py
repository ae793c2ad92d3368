"""spotmesh.toml. Every key has a default."""

from pathlib import Path

from spotmesh.settings.console import Display
from spotmesh.settings.loading import load_toml
from spotmesh.settings.nodes import Fleet
from spotmesh.settings.station import Operation


class Settings(Fleet, Operation, Display):
    """The whole file."""


def load_settings(path: Path | None) -> Settings:
    """The settings in a file, or the defaults."""
    return Settings() if path is None else load_toml(path, Settings)
