"""The key ring: each node's key, what its frames mean, and the orders that it has yet to confirm.

It is a database of its own, so that `flash` and `keys` can change it while the station runs.
"""

import json
import secrets
import sqlite3
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from spotmesh.errors import InputError, suggestion
from spotmesh.ingest import keys_orders as orders
from spotmesh_protocol.frames import KEYS, MOST_NODES, SETTINGS, WAYPOINTS
from spotmesh_protocol.samples import MOST_CHANNELS
from spotmesh_protocol.signing import KEY_SIZE

FILE_NAME = "keys.db"
_FORMAT = 1
_TABLES = (
    """CREATE TABLE nodes (node INTEGER PRIMARY KEY, site TEXT NOT NULL, board TEXT NOT NULL,
        key BLOB NOT NULL, setup INTEGER NOT NULL DEFAULT 0, state TEXT NOT NULL DEFAULT 'active')""",
    "CREATE INDEX nodes_by_site ON nodes (site)",
    """CREATE TABLE setups (node INTEGER, setup INTEGER, channels TEXT NOT NULL, lon REAL, lat REAL,
        PRIMARY KEY (node, setup))""",
    *orders.TABLES,
)


@dataclass(frozen=True)
class Member:
    """One board."""

    node: int
    site: str
    board: str
    key: bytes
    setup: int
    state: str
    """`active`, `revoked`, or `replaced` by another board: its readings count, but it gets no orders."""

    @property
    def revoked(self) -> bool:
        return self.state == "revoked"


@dataclass(frozen=True)
class Setup:
    """What one flashing put on a board. Old ones are kept, since its backlog may still refer to them."""

    channels: list[tuple[str, int]]
    """Names, and decimals kept."""
    position: tuple[float, float] | None


class KeyRing:
    def __init__(self, folder: Path | str, random: Callable[[int], bytes] = secrets.token_bytes) -> None:
        self.path, self._random = Path(folder) / FILE_NAME, random
        if not self.path.exists():
            self.path.touch(0o600)
        self._db = sqlite3.connect(self.path, isolation_level=None, check_same_thread=False)
        try:
            self._prepare()
        except (sqlite3.DatabaseError, InputError) as error:
            self._db.close()
            raise InputError(f"cannot open the key ring: {error}", self.path) from error

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._db.close()

    def revision(self) -> tuple[int, int]:
        """Changes whenever this or another process has changed the ring."""
        return self._db.execute("PRAGMA data_version").fetchone()[0], self._db.total_changes

    def enroll(
        self,
        site: str,
        channels: Sequence[tuple[str, int]],
        sampling: Mapping[str, Any],
        position: tuple[float, float] | None = None,
        board: str = "",
    ) -> dict[str, Any]:
        """The configuration for a site's board. The same board keeps its number and key."""
        if len(channels) > MOST_CHANNELS:
            raise InputError(f"site {site!r} has {len(channels)} channels; a node carries {MOST_CHANNELS}")
        with self._transaction():
            known = [one for one in self._boards(site) if one.board == board and not one.revoked]
            node = known[0].node if known else self._admit(site, board)
            self._db.execute(
                "UPDATE nodes SET state = CASE node WHEN ? THEN 'active' ELSE 'replaced' END"
                " WHERE site = ? AND state != 'revoked'",
                (node, site),
            )
            setup = self._set_up(node, channels, position)
            version = orders.issue(self._db, node, SETTINGS, orders.settings(sampling, setup, channels))
            network = orders.network(self._db)
            if not known:
                orders.confirm(self._db, node, {SETTINGS: version, KEYS: network.version})
            return _configuration(self._active(site), channels, sampling, version, network)

    def nodes(self) -> list[Member]:
        return [Member(*row) for row in self._db.execute("SELECT * FROM nodes ORDER BY node")]

    def sites(self) -> list[str]:
        """Those with an active board."""
        return [member.site for member in self.nodes() if member.state == "active"]

    def member(self, node: int) -> Member | None:
        row = self._db.execute("SELECT * FROM nodes WHERE node = ?", (node,)).fetchone()
        return Member(*row) if row else None

    def setups(self, node: int) -> dict[int, Setup]:
        rows = self._db.execute("SELECT setup, channels, lon, lat FROM setups WHERE node = ?", (node,))
        return {
            setup: Setup([tuple(one) for one in json.loads(channels)], None if lon is None else (lon, lat))
            for setup, channels, lon, lat in rows
        }

    def revoke(self, site: str, node: int | None = None) -> list[int]:
        """Refuse the frames of a site's boards, or of one of them. Returns their numbers."""
        nodes = [member.node for member in self._boards(site) if node in (None, member.node)]
        if not nodes:
            raise self._unknown(site) if node is None else InputError(f"site {site!r} has no node {node}")
        with self._transaction():
            self._db.executemany("UPDATE nodes SET state = 'revoked' WHERE node = ?", zip(nodes))
        return nodes

    def rotate(self) -> None:
        """Start replacing the network key. A running station sees it through."""
        with self._transaction():
            orders.rotate(self._db)

    def network(self) -> orders.NetworkKeys:
        return orders.network(self._db)

    def set_sampling(self, site: str, sampling: Mapping[str, Any]) -> None:
        member = self._active(site)
        content = orders.settings(sampling, member.setup, self.setups(member.node)[member.setup].channels)
        with self._transaction():
            orders.issue(self._db, member.node, SETTINGS, content)

    def set_waypoints(self, site: str, waypoints: Sequence[tuple[float, float]]) -> None:
        """Where a mobile node should go, as (lon, lat). They replace any that it had."""
        with self._transaction():
            orders.issue(self._db, self._active(site).node, WAYPOINTS, orders.waypoints(waypoints))

    def pending(self, site: str) -> list[str]:
        """The orders that a site's board has not confirmed."""
        return [orders.NAMES[order.kind] for order in orders.due(self._db, self._active(site).node)]

    def due(self) -> list[orders.Order]:
        return orders.due(self._db)

    def confirm(self, versions: Mapping[int, Mapping[int, int]]) -> None:
        """Record the version of each kind of order that nodes say they have."""
        with self._transaction():
            for node, held in versions.items():
                orders.confirm(self._db, node, held)

    def _prepare(self) -> None:
        found = self._db.execute("PRAGMA user_version").fetchone()[0]
        if found > _FORMAT:
            raise InputError("a newer spotmesh wrote it")
        if found == 0:
            with self._transaction():
                # Another process may have made the tables while this one waited for the lock.
                if not self._db.execute("PRAGMA user_version").fetchone()[0]:
                    for statement in (*_TABLES, f"PRAGMA user_version = {_FORMAT}"):
                        self._db.execute(statement)
                    orders.start(self._db, self._random(KEY_SIZE))

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        before = self._db.total_changes
        self._db.execute("BEGIN IMMEDIATE")
        with self._db:
            yield
            if self._db.total_changes != before:
                orders.advance_rotation(self._db, self._random)

    def _boards(self, site: str) -> list[Member]:
        return [Member(*row) for row in self._db.execute("SELECT * FROM nodes WHERE site = ?", (site,))]

    def _active(self, site: str) -> Member:
        for member in self._boards(site):
            if member.state == "active":
                return member
        raise self._unknown(site)

    def _unknown(self, site: str) -> InputError:
        advice = suggestion(site, sites) if (sites := self.sites()) else "none has been flashed yet"
        return InputError(f"site {site!r} has no node: {advice}", self.path)

    def _admit(self, site: str, board: str) -> int:
        node: int = self._db.execute("SELECT coalesce(max(node), 0) + 1 FROM nodes").fetchone()[0]
        if node > MOST_NODES:
            raise InputError(f"all {MOST_NODES:,} node numbers are used", self.path)
        row = (node, site, board, self._random(KEY_SIZE))
        self._db.execute("INSERT INTO nodes (node, site, board, key) VALUES (?, ?, ?, ?)", row)
        return node

    def _set_up(self, node: int, channels: Sequence[tuple[str, int]], at: tuple[float, float] | None) -> int:
        wanted = Setup(
            [(name, decimals) for name, decimals in channels], None if at is None else (at[0], at[1])
        )
        known = self.setups(node)
        setup = next((number for number, one in known.items() if one == wanted), len(known))
        row = (node, setup, json.dumps(wanted.channels), *(wanted.position or (None, None)))
        self._db.execute("INSERT OR IGNORE INTO setups VALUES (?, ?, ?, ?, ?)", row)
        self._db.execute("UPDATE nodes SET setup = ? WHERE node = ?", (setup, node))
        return setup


def _configuration(
    member: Member,
    channels: Sequence[tuple[str, int]],
    sampling: Mapping[str, Any],
    version: int,
    network: orders.NetworkKeys,
) -> dict[str, Any]:
    return {
        "format": _FORMAT,
        "site": member.site,
        "node": member.node,
        "key": member.key.hex(),
        "setup": member.setup,
        "channels": [list(channel) for channel in channels],
        "network": {"version": network.version, "keys": [key.hex() for key in network.keys]},
        "settings_version": version,
        "sampling": dict(sampling),
    }
