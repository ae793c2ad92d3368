"""The station's end of the wire: signed frames in, new readings and signed answers out."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from spotmesh.ingest.frames_health import Health, health_of
from spotmesh.ingest.frames_ledger import Ledger
from spotmesh.ingest.frames_orders import Courier
from spotmesh.ingest.frames_readings import Layout, Names, Run
from spotmesh.ingest.keys import KeyRing, Member, Setup
from spotmesh.ingest.plain_runs import Head, PlainRuns
from spotmesh.records import Readings
from spotmesh_protocol import frames, messages, samples
from spotmesh_protocol.signing import Signer
from spotmesh_protocol.wire import Malformed

Reply = tuple[Any, bytes]
"""A route as it was given to `decode`, and a bundle to send along it."""

FRESH = 120.0
"""A status stamped further than this from its arrival is a recording, or comes from a clock not yet set."""
_MOST_EXAMPLES = 100


class _Rejected(Exception):
    """A frame is turned away for this cause."""


@dataclass(frozen=True, slots=True)
class _Sender:
    member: Member
    signer: Signer
    setups: dict[int, Setup]
    layouts: dict[int, Layout]


class _Signed(NamedTuple):
    route: Hashable
    sender: _Sender
    frame: bytes
    received: float


@dataclass
class Batch:
    """What some messages held. Commit `readings` and `seen` together, then have it acknowledged."""

    readings: Readings = field(init=False)
    seen: dict[int, bytes] = field(default_factory=dict)
    health: list[Health] = field(default_factory=list)
    rejected: Counter[str] = field(default_factory=Counter)
    rejects: list[tuple[Hashable, str, bytes]] = field(default_factory=list)
    """The first few, each with its route and cause."""
    samples: int = 0
    duplicates: int = 0

    runs: list[Run] = field(default_factory=list, repr=False)
    ledgers: dict[int, Ledger] = field(default_factory=dict, repr=False)
    to_answer: list[tuple[Hashable, Signer, bytes, float]] = field(default_factory=list, repr=False)
    routes: dict[int, Hashable] = field(default_factory=dict, repr=False)
    versions: dict[int, dict[int, int]] = field(default_factory=dict, repr=False)
    stamps: dict[int, float] = field(default_factory=dict, repr=False)

    def reject(self, route: Hashable, cause: str, data: bytes) -> None:
        self.rejected[cause] += 1
        if len(self.rejects) < _MOST_EXAMPLES:
            self.rejects.append((route, cause, data))


class FrameReceiver:
    def __init__(self, ring: KeyRing, seen: Mapping[int, bytes]) -> None:
        self._ring, self._revision = ring, (-1, -1)
        self._ledgers = {node: Ledger.unpack(blob) for node, blob in seen.items()}
        self._senders: dict[int, _Sender | None] = {}
        self._stamps: dict[int, float] = {}
        self._names, self._courier = Names(), Courier(ring)

    def decode(self, arrivals: Iterable[tuple[Hashable, bytes, float]]) -> Batch:
        """Verify and read (route, bundle, time of arrival). Nothing counts as stored until it is accepted."""
        self._refresh()
        batch = Batch()
        signed = list(self._verified(batch, arrivals))
        plain = PlainRuns([frames.body_of(one.frame) for one in signed])
        for one, head in zip(signed, plain.heads, strict=True):
            try:
                self._read(batch, one, plain, head)
            except samples.UnknownAnchor:
                pass  # no fault: left unanswered, the node sends it again with its position
            except Malformed:
                batch.reject(one.route, "malformed", one.frame)
            except _Rejected as cause:
                batch.reject(one.route, str(cause), one.frame)
        batch.readings, batch.runs = plain.after(self._names.readings(batch.runs)), []
        batch.seen = {node: ledger.pack() for node, ledger in batch.ledgers.items()}
        return batch

    def accept(self, batch: Batch) -> None:
        """Count the batch as stored, so that the next one repeats none of it."""
        self._ledgers |= batch.ledgers
        self._stamps |= batch.stamps
        batch.ledgers, batch.stamps = {}, {}

    def acknowledge(self, batch: Batch, now: float | None, stored: bool = True) -> list[Reply]:
        """The answers to a batch that is on disk. `now` is None while the station's clock is wrong.

        If it could not be `stored`, the answers make nodes keep their samples but go on sending new ones.
        """
        if stored:
            self.accept(batch)
        kind = frames.ACK if stored else frames.HEARD
        answers: list[tuple[Hashable, bytes]] = []
        for route, signer, frame, received in batch.to_answer:
            node, tag = frames.node_of(frame), frames.tag_of(frame)
            if frames.kind_of(frame) != frames.STATUS:
                answers.append((route, frames.seal(signer, kind, node, tag)))
                continue
            # The node takes this for the middle of the round trip, so the wait for the disk must not skew it.
            middle = 0 if now is None else round((received + now) * 500)
            body = messages.pack_time(
                tag, middle, (batch.ledgers.get(node) or self._ledgers[node]).stored.stop()
            )
            answers.append((route, frames.seal(signer, frames.TIME, node, body)))
        self._courier.heard(batch.routes, batch.versions)
        if batch.routes and now is not None:
            self._refresh()
            # Ahead of the acknowledgement, after which a leaf goes to sleep.
            answers[:0] = self._courier.dispatch(now, batch.routes)
        return _bundled(answers)

    def orders(self, now: float) -> list[Reply]:
        """Settings, waypoints and network keys that are due to be sent, or sent again."""
        self._refresh()
        return _bundled(self._courier.dispatch(now, {}))

    def _refresh(self) -> None:
        if (revision := self._ring.revision()) != self._revision:
            self._revision = revision
            self._senders.clear()
            self._courier.reload()

    def _sender(self, node: int) -> _Sender | None:
        if node not in self._senders:
            member = self._ring.member(node)
            setups = self._ring.setups(node)
            self._senders[node] = _Sender(member, Signer(member.key), setups, {}) if member else None
        return self._senders[node]

    def _verified(self, batch: Batch, arrivals: Iterable[tuple[Hashable, bytes, float]]) -> Iterator[_Signed]:
        for route, payload, received in arrivals:
            try:
                bundled = frames.unbundle(payload)
            except Malformed:
                batch.reject(route, "malformed", payload)
                continue
            for frame in bundled:
                try:
                    yield _Signed(route, self._verify(frame), frame, received)
                except _Rejected as cause:
                    batch.reject(route, str(cause), frame)

    def _verify(self, frame: bytes) -> _Sender:
        if frames.version_of(frame) != frames.VERSION:
            raise _Rejected("unknown version")
        sender = self._sender(frames.node_of(frame))
        if sender is None:
            raise _Rejected("unknown node")
        if not frames.is_signed(sender.signer, frame):
            raise _Rejected("bad signature")
        if sender.member.revoked:
            raise _Rejected("revoked key")
        return sender

    def _read(self, batch: Batch, signed: _Signed, plain: PlainRuns, head: Head) -> None:
        route, sender, frame, received = signed
        node, kind = sender.member.node, frames.kind_of(frame)
        if node not in batch.ledgers:
            batch.ledgers[node] = self._ledgers[node].copy() if node in self._ledgers else Ledger()
        stored, layout = batch.ledgers[node].stored, sender.layouts.get(head.setup)
        if kind == frames.STATUS:
            fresh = self._read_status(batch, sender, frames.body_of(frame), received)
        elif not frames.URGENT <= kind <= frames.BACKLOG:
            raise Malformed("not a frame for the station")
        elif head.samples and layout and len(layout.channels) == head.width and head.first == stored.stop():
            fresh = True  # a usual and wholly new run, which the short cut has read already
            stored.add(head.first, head.first + head.samples)
            batch.samples += head.samples
            plain.keep(head, layout, received, kind == frames.URGENT)
        else:
            fresh = self._read_samples(batch, sender, frame, received)
        if fresh:  # a recording must not draw a node's orders away from it
            batch.routes[node] = route
        batch.to_answer.append((route, sender.signer, frame, received))

    def _read_samples(self, batch: Batch, sender: _Sender, frame: bytes, received: float) -> bool:
        ledger, body = batch.ledgers[sender.member.node], frames.body_of(frame)
        anchored = ledger.anchor and samples.first_sequence(body) >= ledger.anchored_at
        run = samples.unpack(body, ledger.anchor if anchored else None)
        setup = run[0][3]
        if setup not in sender.setups or len(sender.setups[setup].channels) != len(run[0][5]):
            raise _Rejected("unknown setup")
        if setup not in sender.layouts:
            sender.layouts[setup] = self._names.layout(sender.member.site, sender.setups[setup])
        fresh = ledger.enter(run)
        batch.samples += len(fresh)
        batch.duplicates += len(run) - len(fresh)
        if fresh:
            batch.runs.append(
                (sender.layouts[setup], fresh, received, frames.kind_of(frame) == frames.URGENT)
            )
        return bool(fresh)

    def _read_status(self, batch: Batch, sender: _Sender, body: bytes, received: float) -> bool:
        status, node = messages.unpack_status(body), sender.member.node
        batch.ledgers[node].close_below(status["oldest"])
        stamp, last = status["time"] / 1000, batch.stamps.get(node) or self._stamps.get(node, 0.0)
        if abs(stamp - received) > FRESH or stamp <= last <= received + FRESH:
            return False
        batch.stamps[node] = stamp
        batch.versions[node] = dict(
            zip(frames.ORDERS, map(status.__getitem__, messages.VERSIONS), strict=True)
        )
        parent = self._sender(status["parent"] & frames.MOST_NODES)
        setup = sender.setups.get(status["setup"])
        batch.health.append(
            health_of(status, sender.member, setup, parent.member if parent else None, received)
        )
        return True


def _bundled(answers: Iterable[tuple[Hashable, bytes]]) -> list[Reply]:
    by_route = defaultdict(list)
    for route, frame in answers:
        by_route[route].append(frame)
    return [
        (route, bundle)
        for route, some in by_route.items()
        for bundle in frames.bundles(some, frames.DOWN_BUNDLE)
    ]
