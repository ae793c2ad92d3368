"""A node: it measures, keeps what it measured until the station has it, and relays for others.

It touches no hardware and never waits. Everything that it needs is passed in: see ports.pyi.
"""

import json
from os import urandom

from spotmesh_node.backlog import Backlog
from spotmesh_node.identity import Identity
from spotmesh_node.orders import Orders
from spotmesh_node.outbox import Outbox
from spotmesh_node.sampling import Instruments, Schedule
from spotmesh_node.state import State
from spotmesh_node.status import Reporter
from spotmesh_node.thresholds import ALARM
from spotmesh_node.timing import Timekeeper
from spotmesh_node.transport import Transport
from spotmesh_protocol import frames, messages
from spotmesh_protocol.samples import DATED, UNDATED
from spotmesh_protocol.wire import Malformed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from spotmesh_node.ports import Clock, Gps, Radio, Random, Sensor, Storage, Uplink
    from spotmesh_protocol.samples import Position, Sample

_LONGEST_WAIT_MS = 3_600_000  # well within what ticks_diff can span
_AWAKE_MS = 8000
"""How long a leaf goes on trying without an answer."""
_SHORTEST_SLEEP_MS = 3000


class Node:
    def __init__(
        self,
        config: "dict[str, Any]",
        clock: "Clock",
        storage: "Storage",
        sensors: "list[Sensor]",
        radio: "Radio | None" = None,
        uplink: "Uplink | None" = None,
        gps: "Gps | None" = None,
        battery: "Callable[[], int | None] | None" = None,
        random: "Random" = urandom,
        resume: "bytes | None" = None,
    ) -> None:
        self.on_sample: Callable[[Sample], object] | None = None
        self.on_waypoints: Callable[[list[Position]], object] | None = None
        self.connected = False
        """Whether the node has a route and has heard from the station."""
        self._leaf, self._battery = bool(config.get("leaf")) and uplink is None, battery
        self._identity = identity = Identity(config["node"], config["key"], random)
        self._state = state = State(storage, identity.fingerprint())
        self._orders = Orders(config, identity, storage)
        self._backlog = Backlog(storage, state, config.get("backlog_kb", 512), config.get("flush_ms", 60_000))
        now, offset, planned, introduced = self._wake(resume)
        self._time = time = Timekeeper(clock, state, now, offset)
        self._schedule = Schedule(time, self._orders.sampling, planned)
        self._instruments = Instruments(sensors, config["channels"], gps, config.get("jitter_m", 10))
        self._reporter = Reporter(identity, state, time, config.get("health_ms", 300_000), self._status)
        self._reporter.introduced = introduced
        self.transport = Transport(config, identity, state, self._receive)
        self.transport.attach(radio, self._orders.keys, uplink, self._reporter.ask)
        self._outbox = Outbox(identity, self._backlog, state, time, self.transport.send)
        self._routed, self._rejected = False, 0
        self._awake_until: int | None = None

    @property
    def latest(self) -> "dict[str, float | None] | None":
        return self._instruments.latest

    @property
    def alarmed(self) -> bool:
        """Whether a threshold is passed and confirmed."""
        return self._schedule.thresholds.level == ALARM

    @property
    def waypoints(self) -> "list[Position]":
        return self._orders.waypoints

    def time_ms(self) -> "int | None":
        """Unix time, once it is known."""
        return None if self._time.offset is None else self._time.update() + self._time.offset

    def waiting(self) -> int:
        """Samples that the station has not acknowledged."""
        return self._backlog.waiting()

    def flush(self) -> None:
        self._backlog.flush()

    def poll(self) -> int:
        """Do all that is due. Returns the ms until more will be, unless something arrives first."""
        now = self._time.update()
        if self._awake_until is None:
            self._awake_until = now + _AWAKE_MS
        more = self.transport.listen(now)
        if now >= self._schedule.due():
            self.sample()
        if now >= self._backlog.flush_at:
            self._backlog.flush()
        due = min(self._talk(now), self.transport.speak(now), self._schedule.due(), self._backlog.flush_at)
        if self._leaf and now < self._awake_until:
            due = min(due, self._awake_until)
        return 0 if more else max(0, min(due - now, _LONGEST_WAIT_MS))

    def sample(self, time_ms: "int | None" = None) -> None:
        """Read the sensors now. `time_ms` is a Unix time to stamp them with in place of the node's own."""
        now, schedule = self._time.update(), self._schedule
        position, values = self._instruments.locate(self._time), self._instruments.read()
        stamp, was = schedule.stamp(), schedule.thresholds.level
        level = schedule.thresholds.check(values)
        schedule.plan(stamp)
        if values.count(None) == len(values):
            return
        dating = UNDATED if time_ms is None and self._time.offset is None else DATED
        sequence, stamp = self._state.next_sequence(dating == DATED), stamp if time_ms is None else time_ms
        sample = sequence, stamp, dating, schedule.sampling.setup, position, values
        self._backlog.add(sample, level == ALARM, now)
        if level:
            self._backlog.flush()
        if self._leaf or ALARM in (level, was):
            self._outbox.note(sample, now, 0, 0)
            self._awake_until = now + _AWAKE_MS
        else:
            self._outbox.note(sample, now, schedule.sampling.hold_ms, schedule.interval())
        if self.on_sample:
            self.on_sample(sample)

    def sleep_ms(self) -> int:
        """How long a leaf may sleep now, or 0. Above a threshold it stays awake."""
        now, schedule = self._time.update(), self._schedule
        if not self._leaf or self._awake_until is None or schedule.thresholds.level:
            return 0
        finished = self._reporter.settled and not self.waiting() and self.transport.idle()
        gap = min(schedule.due() - now, _LONGEST_WAIT_MS * 24)
        return gap if gap >= _SHORTEST_SLEEP_MS and (finished or now >= self._awake_until) else 0

    def suspend(self, sleep_ms: int) -> bytes:
        """What the node needs to go on after a deep sleep: keep it in RTC memory."""
        self._backlog.flush()
        state, time = self._state, self._time
        woken = time.update() + sleep_ms, time.offset, self._schedule.planned, self._reporter.introduced
        return json.dumps([state.owner, state.sequence, state.boot_sequence, woken]).encode()

    def _wake(self, resume: "bytes | None") -> "tuple[int, int | None, int | None, bool]":
        """Running time, clock offset, the next sample's time, and whether the station has answered yet."""
        state = self._state
        unused, running = self._backlog.survey()
        try:
            owner, sequence, boot_sequence, woken = json.loads(resume or b"")
            if owner == state.owner:
                state.sequence, state.boot_sequence = sequence, boot_sequence
                return woken[0], woken[1], woken[2], woken[3]
        except ValueError:
            pass
        state.start(unused)
        return running + self._orders.sampling.interval_ms if running >= 0 else 0, None, None, False

    def _talk(self, now: int) -> int:
        """Hand the transport what is due for the station. Returns when more will be."""
        reporter, outbox, was, self._routed = (
            self._reporter,
            self._outbox,
            self._routed,
            self.transport.routed(),
        )
        self.connected = self._routed and reporter.introduced
        if not self._routed:
            return now + _LONGEST_WAIT_MS
        if not was:
            outbox.hurry(now)
            if not reporter.settled:
                reporter.soon(now)
        if now >= reporter.due:
            if reporter.ignored():
                self.transport.distrust(now)
            self.transport.send(reporter.report(now))
        if self.connected and now >= outbox.due:
            outbox.poll(now)
        return min(reporter.due, outbox.due) if self.connected else reporter.due

    def _receive(self, frame: bytes) -> bool:
        """Returns whether the frame was the station's answer to a question still open."""
        kind, now = frames.kind_of(frame), self._time.now
        try:
            if kind < frames.ACK or not self._identity.is_mine(frame):
                raise Malformed("not from the station")
            if kind in frames.ORDERS:
                self._obey(frame, now)
                return False
            body = frames.body_of(frame)
            if kind == frames.TIME:
                awaited = self._reporter.answered(body, now)
            else:
                awaited = self._outbox.answered(body, kind == frames.ACK)
        except Malformed:
            self._rejected += 1
            return False
        if awaited:
            if kind == frames.HEARD:
                self._backlog.flush()
            self._outbox.due, self._awake_until = 0, now + _AWAKE_MS
        return awaited

    def _obey(self, frame: bytes, now: int) -> None:
        kind = frames.kind_of(frame)
        applied = self._orders.receive(frame)
        if applied or self._reporter.settled:  # a repeated order means that the confirmation went astray
            self._reporter.soon(now)
        if applied and kind == frames.SETTINGS:
            self._schedule.configure(self._orders.sampling)
        elif applied and kind == frames.KEYS:
            self.transport.use_keys(self._orders.keys)
        elif applied and self.on_waypoints:
            self.on_waypoints(self._orders.waypoints)

    def _status(self) -> dict[str, int]:
        state, status = self._state, self.transport.status()
        for name, kind in zip(messages.VERSIONS, frames.ORDERS):
            status[name] = self._orders.versions[kind]
        status["setup"], status["boots"] = self._orders.sampling.setup, state.boots
        status["oldest"] = self._backlog.oldest() + state.shift if self._reporter.introduced else 0
        status["backlog"], status["dropped"] = self.waiting(), state.dropped
        status["failing"] = self._instruments.failing
        status["rejected"] += self._rejected
        try:
            status["battery"] = int(self._battery() or 0) if self._battery else 0
        except Exception:
            status["battery"] = 0
        return status
