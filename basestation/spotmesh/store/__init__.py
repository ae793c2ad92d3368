"""The station's SQLite database: `Store` writes it, and any number of `Archive`s read it."""

from spotmesh.store.archive import Archive
from spotmesh.store.writer import Store

__all__ = ["Archive", "Store"]
