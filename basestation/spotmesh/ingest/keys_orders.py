"""The key ring's record of orders: what each node should have, and what it has confirmed.

The network key changes in three stages, each begun once every active node has confirmed the one before,
so that no two neighbours are ever without a key in common.
"""

from collections.abc import Callable, Mapping, Sequence
from sqlite3 import Connection
from typing import Any, NamedTuple

from spotmesh.errors import InputError
from spotmesh_protocol import messages
from spotmesh_protocol.frames import DOWN_BODY, KEYS, SETTINGS, WAYPOINTS
from spotmesh_protocol.signing import KEY_SIZE

NAMES = {SETTINGS: "settings", WAYPOINTS: "waypoints", KEYS: "network key"}
STEADY, OFFERED, SWITCHED = "steady", "offered", "switched"
TABLES = (
    """CREATE TABLE orders (node INTEGER, kind INTEGER, version INTEGER NOT NULL DEFAULT 0, content BLOB,
        confirmed INTEGER NOT NULL DEFAULT 0, PRIMARY KEY (node, kind))""",
    "CREATE TABLE network (version INTEGER, keys BLOB, stage TEXT, rotate INTEGER)",
)
_LONGEST_CONTENT = DOWN_BODY - 5  # the rest is for the version


class Order(NamedTuple):
    node: int
    kind: int
    version: int
    content: bytes
    """The network's keys are still in the clear here."""


class NetworkKeys(NamedTuple):
    version: int
    keys: list[bytes]
    """Nodes sign with the first and accept both."""
    stage: str


def settings(sampling: Mapping[str, Any], setup: int, channels: Sequence[tuple[str, int]]) -> bytes:
    content = messages.sampling_of(dict(sampling), setup, channels).pack()
    if len(content) > _LONGEST_CONTENT:
        raise InputError("a node's thresholds do not fit one frame: give it fewer, or keep fewer decimals")
    return content


def waypoints(points: Sequence[tuple[float, float]]) -> bytes:
    if len(points) > messages.MOST_WAYPOINTS:
        raise InputError(f"a node takes {messages.MOST_WAYPOINTS} waypoints, not {len(points)}")
    for lon, lat in points:
        if not (abs(lon) <= 180 and abs(lat) <= 90):
            raise InputError(f"the waypoint at longitude {lon}, latitude {lat} is off the globe")
    return messages.pack_waypoints([(round(lat * 1e6), round(lon * 1e6)) for lon, lat in points])


def issue(db: Connection, node: int, kind: int, content: bytes) -> int:
    """Order a node to hold `content`. Returns the order's version, which is new only if the content is."""
    db.execute(
        "INSERT INTO orders (node, kind, version, content) VALUES (?, ?, 1, ?) ON CONFLICT (node, kind)"
        " DO UPDATE SET version = max(version, confirmed) + 1, content = excluded.content"
        " WHERE content IS NOT excluded.content",
        (node, kind, content),
    )
    return int(
        db.execute("SELECT version FROM orders WHERE node = ? AND kind = ?", (node, kind)).fetchone()[0]
    )


def confirm(db: Connection, node: int, held: Mapping[int, int]) -> None:
    # A node is ahead only of a ring restored from a backup. Numbering the order past it delivers it afresh.
    db.executemany(
        "INSERT INTO orders (node, kind, confirmed) VALUES (?, ?, ?) ON CONFLICT (node, kind)"
        " DO UPDATE SET confirmed = excluded.confirmed,"
        " version = iif(excluded.confirmed > version AND content NOTNULL, excluded.confirmed + 1, version)"
        " WHERE confirmed != excluded.confirmed",
        [(node, kind, version) for kind, version in held.items()],
    )


def due(db: Connection, node: int | None = None) -> list[Order]:
    """What active nodes, or one of them, have not confirmed."""
    rows = db.execute(
        "SELECT node, kind, iif(kind = :keys, network.version, orders.version) AS wanted,"
        " iif(kind = :keys, keys, content) FROM orders JOIN nodes USING (node), network"
        " WHERE state = 'active' AND confirmed < wanted" + ("" if node is None else " AND node = :node"),
        {"keys": KEYS, "node": node},
    )
    return [Order(*row) for row in rows]


def network(db: Connection) -> NetworkKeys:
    version, keys, stage = db.execute("SELECT version, keys, stage FROM network").fetchone()
    return NetworkKeys(version, [keys[at : at + KEY_SIZE] for at in range(0, len(keys), KEY_SIZE)], stage)


def start(db: Connection, key: bytes) -> None:
    db.execute("INSERT INTO network VALUES (1, ?, ?, 0)", (key, STEADY))


def rotate(db: Connection) -> None:
    """Ask for a new key. A rotation under way finishes first: its key may be the one that leaked."""
    db.execute("UPDATE network SET rotate = 1")


def advance_rotation(db: Connection, random: Callable[[int], bytes]) -> None:
    while True:
        _, keys, stage = network(db)
        if stage == STEADY:
            if not db.execute("SELECT rotate FROM network").fetchone()[0]:
                return
            db.execute("UPDATE network SET rotate = 0")
            keys, stage = [keys[0], random(KEY_SIZE)], OFFERED
        elif any(order.kind == KEYS for order in due(db)):
            return
        else:
            keys, stage = (keys[::-1], SWITCHED) if stage == OFFERED else (keys[:1], STEADY)
        db.execute("UPDATE network SET version = version + 1, keys = ?, stage = ?", (b"".join(keys), stage))
