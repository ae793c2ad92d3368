"""The few numbers that must outlast a power cut."""

import json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from spotmesh_node.ports import Storage

_FILE, _FORMAT = "state", 1
_KEPT = ("owner", "reserved", "shift", "boots", "dropped", "channel", "undated", "corrections")
_RESERVE = 512
"""Sequence numbers claimed by one write. A power cut skips the rest of them, so none is used twice."""


class State:
    def __init__(self, storage: "Storage", owner: str) -> None:
        self._storage = storage
        self.owner = owner
        """Stands for the node's key. Another key's backlog would mean nothing to the station."""
        self.reserved = self.boots = self.dropped = self.channel = 0
        self.shift = 0
        """Added to each sequence as it is sent, to pass those that the board used before it was wiped."""
        self.undated = False
        """Whether samples wait for a correction."""
        self.corrections: list[list[int]] = []
        saved = self._load()
        self.foreign = saved.get("owner", owner) != owner
        if not self.foreign:
            for name in _KEPT:
                setattr(self, name, saved.get(name, getattr(self, name)))
        self.sequence = self.boot_sequence = self.reserved

    def start(self, unused: int) -> None:
        """After a cold boot. `unused` is past every sequence in the backlog."""
        self.sequence = self.boot_sequence = max(self.reserved, unused)
        self.reserved = self.sequence + _RESERVE
        self.boots += 1
        self.save()

    def next_sequence(self, dated: bool) -> int:
        self.sequence += 1
        if self.sequence > self.reserved or not (dated or self.undated):
            self.reserved = self.sequence + _RESERVE
            self.undated = self.undated or not dated
            self.save()
        return self.sequence - 1

    def pass_stored(self, unused: int) -> None:
        """Before this boot's first frame: keep clear of every sequence that the station already has."""
        if unused > self.boot_sequence + self.shift:
            self.shift = unused + _RESERVE - self.boot_sequence  # more may still be on their way to it
            self.save()

    def save(self) -> None:
        saved = {name: getattr(self, name) for name in _KEPT}
        saved["format"] = _FORMAT
        try:
            self._storage.write(_FILE, json.dumps(saved).encode())
        except OSError:
            pass  # a node with failed flash still reports, and `pass_stored` keeps its sequences apart

    def _load(self) -> "dict[str, Any]":
        try:
            saved = json.loads(self._storage.read(_FILE))
        except ValueError:
            return {}
        return saved if isinstance(saved, dict) else {}
