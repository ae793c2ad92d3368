"""How the station runs: its broker, sources, notifications and storage."""

from spotmesh.settings.values import Section


class Operation(Section):
    """The tables of spotmesh.toml that belong here."""
