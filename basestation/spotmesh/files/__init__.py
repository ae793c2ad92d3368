"""Users' tables, in and out. Every command reads them through `read_table`."""

from spotmesh.files.hints import Hints
from spotmesh.files.readings import Recording, read_readings
from spotmesh.files.sites import network_of, read_network
from spotmesh.files.table import Table, read_table
from spotmesh.files.writing import as_cell, write_csv

__all__ = [
    "Hints",
    "Recording",
    "Table",
    "as_cell",
    "network_of",
    "read_network",
    "read_readings",
    "read_table",
    "write_csv",
]
