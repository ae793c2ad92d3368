"""Put the firmware, settings and key of a site onto a board."""

from spotmesh.flashing.install import Flashed, flash, write_image

__all__ = ["Flashed", "flash", "write_image"]
