"""How the console looks: tiles, layers and floor plan."""

from spotmesh.settings.values import Section


class Display(Section):
    """The tables of spotmesh.toml that belong here."""
