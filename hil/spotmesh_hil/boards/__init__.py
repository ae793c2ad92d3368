"""Virtual boards: real MicroPython behind a serial port, with an ESP32's peripherals played by the host."""

from spotmesh_hil.boards.board import VirtualBoard
from spotmesh_hil.boards.radio import Air, Router

__all__ = ["Air", "Router", "VirtualBoard"]
