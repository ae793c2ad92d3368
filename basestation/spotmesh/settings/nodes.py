"""How the nodes are set up: sensors, sampling and radio."""

from spotmesh.settings.values import Section


class Fleet(Section):
    """The tables of spotmesh.toml that belong here."""
