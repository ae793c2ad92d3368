"""Sends each order, signed, along its node's last route until the node confirms it."""

import secrets
import sqlite3
from collections.abc import Hashable, Iterator
from contextlib import suppress

from spotmesh.ingest.keys import KeyRing
from spotmesh.ingest.keys_orders import Order
from spotmesh_protocol import frames, messages
from spotmesh_protocol.signing import Signer

FIRST_RETRY, LAST_RETRY = 5.0, 300.0
_AT_ONCE = 8
"""Orders a call, since a change for every node at one moment would overflow the gateway."""


class Courier:
    def __init__(self, ring: KeyRing) -> None:
        self._ring = ring
        self._routes: dict[int, Hashable] = {}
        self._due: list[Order] = []
        self._sent: dict[Order, tuple[float, float]] = {}  # when, and how long to wait

    def reload(self) -> None:
        self._due = self._ring.due()
        self._sent = {order: self._sent[order] for order in self._due if order in self._sent}

    def heard(self, routes: dict[int, Hashable], versions: dict[int, dict[int, int]]) -> None:
        """Note where nodes spoke from, and which orders they hold."""
        self._routes |= routes
        for order, (sent, _) in self._sent.items():
            if order.node in routes:  # a leaf listens only just after it has spoken
                self._sent[order] = sent, FIRST_RETRY
        if versions:
            with suppress(sqlite3.OperationalError):  # a full disk: the nodes will say it again
                self._ring.confirm(versions)

    def dispatch(self, now: float, first: dict[int, Hashable]) -> Iterator[tuple[Hashable, bytes]]:
        """Frames that are due, with their routes. All those for the nodes in `first` go now."""
        allowed = _AT_ONCE
        for order in self._due:
            sent, wait = self._sent.get(order, (now, 0.0))
            if order.node not in self._routes or 0 <= now - sent < wait:
                continue
            if order.node in first or (allowed := allowed - 1) >= 0:
                self._sent[order] = now, min(max(2 * wait, FIRST_RETRY), LAST_RETRY)
                yield self._routes[order.node], self._seal(order)

    def _seal(self, order: Order) -> bytes:
        member = self._ring.member(order.node)
        assert member is not None
        signer, content = Signer(member.key), order.content
        if order.kind == frames.KEYS:
            content = messages.pack_keys(signer, secrets.token_bytes(messages.SALT_SIZE), [content])
        return frames.seal(signer, order.kind, order.node, messages.pack_order(order.version, content))
