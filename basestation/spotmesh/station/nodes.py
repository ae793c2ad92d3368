"""Our own nodes, as the station knows them: frames that await their answer, health, and thresholds."""

import logging
import sqlite3
from collections import Counter
from collections.abc import Iterable
from typing import Any

from spotmesh.errors import InputError, suggestion
from spotmesh.ingest.frames import Batch, FrameReceiver, Reply
from spotmesh.ingest.frames_health import Health
from spotmesh.ingest.keys import KeyRing, Member
from spotmesh.ingest.keys_orders import NAMES
from spotmesh.ingest.loose import NOWHERE, Gathered
from spotmesh.ingest.rejects import Rejects
from spotmesh.records import Readings
from spotmesh.settings import Settings
from spotmesh.settings.detection import BATTERY
from spotmesh.settings.nodes import NodeSetup
from spotmesh.store import Store

log = logging.getLogger(__name__)
Arrival = tuple[str, bytes, float]
"""The link that it came through, a bundle of frames, and when."""


class NodeDesk:
    def __init__(
        self, store: Store, ring: KeyRing, settings: Settings, rejects: Rejects, counts: Counter[str]
    ) -> None:
        self._store, self._ring, self._settings, self._rejects = store, ring, settings, rejects
        self._counts = counts
        self._receiver = FrameReceiver(ring, dict(store.read("SELECT node, seen FROM seen")))
        self._health: dict[str, dict[str, Any]] = store.kept("health")
        self._changes: dict[str, dict[str, dict[str, float]]] = store.kept("thresholds")
        self.unanswered: list[tuple[Batch, bool]] = []
        self._ring_version = ring.revision()[0]
        self._issue(ring.sites())

    def _issue(self, sites: Iterable[str]) -> None:
        for site in sites:
            try:
                self._ring.set_sampling(site, self._sampling(site, self._changes.get(site, {})))
            except (InputError, sqlite3.OperationalError) as error:
                log.warning("The node at %r keeps its old settings: %s", site, error)

    def read(self, arrivals: list[Arrival]) -> list[Readings]:
        """The new readings, which the caller must add to the store before the next commit."""
        batch = self._receiver.decode(arrivals)
        self._counts.update(frames=len(batch.to_answer), duplicates=batch.duplicates)
        shown = {cause: (link, frame) for link, cause, frame in batch.rejects}
        for cause, count in batch.rejected.items():
            link, frame = shown.get(cause, ("", b""))
            self._rejects.add(str(link) or "nodes", cause, frame.hex(), count)
        # With no room to hold them, readings are watched but stay unknown, so that nodes send them again.
        if held := not self._store.full:
            self._receiver.accept(batch)
            for node, seen in batch.seen.items():
                self._store.replace("REPLACE INTO seen VALUES (?, ?)", node, seen)
        self.unanswered.append((batch, held))
        return [batch.readings, self._note_health(batch.health)] if batch.health else [batch.readings]

    def _note_health(self, reports: list[Health]) -> Readings:
        """Batteries become readings, so that they have a history and detection sees them run down."""
        batteries = Gathered()
        for health in reports:
            self._health[health.site] = vars(health)
            self._store.keep("health", health.site, vars(health))
            if health.battery is not None:
                batteries.add(health.site, BATTERY, health.time, health.time, health.battery, 0, NOWHERE)
        return batteries.readings()

    def answer(self, now: float | None, *, stored: bool) -> list[Reply]:
        """To be called after each try at a commit. `now` is None while the clock is wrong."""
        batches, self.unanswered = self.unanswered, []
        acknowledge = self._receiver.acknowledge
        return [
            reply
            for batch, held in batches
            for reply in (
                acknowledge(batch, now) if stored and held else acknowledge(batch, now, stored=False)
            )
        ]

    def orders(self, now: float) -> list[Reply]:
        # Flashing, in another process, gives a node the file's thresholds again.
        if (version := self._ring.revision()[0]) != self._ring_version:
            self._ring_version = version
            self._issue(self._changes)
        return self._receiver.orders(now)

    def describe(self, heard: dict[str, float]) -> dict[str, dict[str, Any]]:
        """Each node's latest health, when it was heard, its thresholds, and its unconfirmed orders."""
        due: dict[int, list[str]] = {}
        for order in self._ring.due():
            due.setdefault(order.node, []).append(NAMES[order.kind])
        described = {}
        for member in (member for member in self._ring.nodes() if member.state == "active"):
            health = self._health.get(member.site, {})
            described[member.site] = health | {
                "heard": max(health.get("time", 0), heard.get(member.site, 0)) or None,
                "thresholds": self._sampling(member.site, self._changes.get(member.site, {}))["thresholds"],
                "channels": self._channels_of(member),
                "changes": self._changes.get(member.site, {}),
                "pending": due.get(member.node, []),
            }
        return described

    def configure(self, site: str, changes: dict[str, dict[str, float]]) -> None:
        """Lay thresholds over those of spotmesh.toml. Each table replaces the one set before."""
        changes = self._changes.get(site, {}) | changes
        sampling = self._sampling(site, changes)
        named = {channel for table in changes.values() for channel in table}
        for channel in sorted(named - set(self._channels(site))):
            raise InputError(
                f"the node has no channel {channel!r}: {suggestion(channel, self._channels(site))}"
            )
        self._ring.set_sampling(site, sampling)
        self._changes[site] = changes
        self._store.keep("thresholds", site, changes)

    def _channels(self, site: str) -> list[str]:
        for member in self._ring.nodes():
            if member.site == site and member.state == "active":
                return self._channels_of(member)
        raise InputError(f"the site {site!r} has no node")

    def _channels_of(self, member: Member) -> list[str]:
        return [name for name, _ in self._ring.setups(member.node)[member.setup].channels]

    def _sampling(self, site: str, changes: dict[str, dict[str, float]]) -> dict[str, Any]:
        if not changes:
            return self._settings.sampling(site)
        nodes = self._settings.nodes
        own = nodes.sites.get(site, NodeSetup())
        own = own.model_copy(update={key: getattr(own, key) | table for key, table in changes.items()})
        nodes = nodes.model_copy(update={"sites": {site: own}})
        return self._settings.model_copy(update={"nodes": nodes}).sampling(site)
