"""Readings in, alarms out, in event time. The station and `replay` both drive this."""

from collections.abc import Callable, Iterator
from typing import Literal, Self

import numpy as np

from spotmesh.detection import snapshot
from spotmesh.detection.admission import CLOSE, DONE, FAULTS, MOVE, ROW, SPIKE
from spotmesh.detection.arrays import Records
from spotmesh.detection.intake import LEAST_ALLOWANCE, Lookup, rows_of
from spotmesh.detection.ledger import Context, Findings
from spotmesh.detection.stages import ClosedStep, Signal, Stage, stages_for
from spotmesh.detection.state import CLASSES, State
from spotmesh.detection.status import Status, status_of
from spotmesh.detection.streams import NEVER
from spotmesh.detection.upkeep import adopt_learning, apply_network, apply_settings, judge, move_site
from spotmesh.detection.watcher import Watcher
from spotmesh.network import Network
from spotmesh.records import Alarm, Readings, Step
from spotmesh.scanning.compiled import Floats
from spotmesh.settings.detection import Watch

NO_NETWORK = Network()
CHUNK = 100_000
_NO_ROWS = np.zeros(0, ROW)


class Detector:
    """The alarms depend on the readings and their arrival times, never on how they are split into calls.

    `step` is the sampling interval where it is known. It is used if the settings state no step.
    """

    _stages: list[Stage]

    def __init__(
        self,
        settings: Watch,
        network: Network = NO_NETWORK,
        step: float | None = None,
        keep_steps: bool = True,
    ) -> None:
        self._settings, self._stated, self._keep_steps = settings, settings.detection.step or step, keep_steps
        self._load(State(), network)

    @classmethod
    def restore(
        cls,
        data: bytes,
        settings: Watch,
        network: Network = NO_NETWORK,
        step: float | None = None,
        keep_steps: bool = True,
    ) -> Self:
        """Carry on from a snapshot. Alarms that new settings close come with the next findings."""
        detector = cls(settings, network, step, keep_steps)
        detector._load(snapshot.load(data, CLASSES), network)
        return detector

    def snapshot(self) -> bytes:
        self._state.stages = [stage.state() for stage in self._stages]
        return snapshot.dump(self._state)

    def feed(self, readings: Readings) -> Findings:
        """Take readings in order of arrival."""
        state = self._state
        rows = rows_of(readings, self._context, self._sites, self._channels, state.now)
        if len(rows):
            state.now = float(rows["received"][-1])
            if self._known != (len(state.atlas.sites.names), len(state.channels.names)):
                self._make_room()
            if state.watcher is None:
                rows = self._hold(rows)
            if state.watcher is not None:
                self._run(rows, state.now)
        return self._found()

    def advance(self, now: float) -> Findings:
        """Let time pass. No reading fed later may have arrived before `now`."""
        state = self._state
        state.now = max(state.now, now)
        if state.watcher is not None:
            self._run(_NO_ROWS, state.now)
        for limit in state.limits.values():
            limit.advance(self._context, state.now)
        return self._found()

    def finish(self) -> Findings:
        """The recording is over: close the steps that are still open."""
        state = self._state
        if state.watcher is None and state.cadence.rows:
            self._begin(state.cadence.step)
        while (
            state.intake.clock["oldest"] != NEVER
            and state.intake.clock["oldest"] <= state.intake.clock["newest"]
        ):
            self._close_step()
        if state.watcher is not None:
            state.intake.check()
            self._review_health()
        return self._found()

    def play(
        self, readings: Readings, on_step: Callable[[Step], None] | None = None
    ) -> Iterator[tuple[int, list[Alarm]]]:
        """Feed a whole recording in parts, to keep memory flat. Yields the readings done, and alarms."""
        for start in range(0, len(readings) + CHUNK, CHUNK):
            found = self.feed(readings[start : start + CHUNK]) if start < len(readings) else self.finish()
            if on_step:
                for step in found.steps:
                    on_step(step)
            yield min(start + CHUNK, len(readings)), found.alarms

    def update_network(self, network: Network) -> None:
        apply_network(self._state, network)
        self._make_room()

    def learn(self, readings: Readings, on_step: Callable[[Step], None] | None = None) -> bool:
        """Learn from a recording, raising nothing. Returns False if more than it holds is known already."""
        own = self._state.watcher
        pupil = Detector(
            self._settings, self._state.atlas.network, own.step if own else self._stated, bool(on_step)
        )
        pupil._state.atlas.take_numbers(self._state.atlas)
        for name in self._state.channels.names:
            pupil._state.channels.number(name)
        for _ in pupil.play(readings, on_step):
            pass
        if not adopt_learning(self._state, pupil._state, self._context):
            return False
        self._stages = pupil._stages
        self._make_room()
        self._release_held_rows()
        return True

    def mark(self, alarm_id: str, verdict: Literal["real", "false"]) -> Findings:
        """A real event is left out of the threshold. A false alarm clears, and its level becomes normal."""
        judge(self._state, self._context, alarm_id, verdict == "real")
        return self._found()

    @property
    def open_alarms(self) -> list[Alarm]:
        return list(self._state.ledger.open.values())

    def status(self) -> Status:
        return status_of(
            self._state, self._settings, (note for stage in self._stages for note in stage.notes())
        )

    def _load(self, state: State, network: Network) -> None:
        self._state, self._sites, self._channels = state, Lookup(), Lookup()
        self._context = Context(self._settings, state.atlas, state.channels, state.ledger)
        self._stages = stages_for(self._settings)
        apply_settings(state, self._context, self._stated)
        for stage, saved in zip(self._stages, state.stages, strict=False):
            stage.load(saved)
        self.update_network(network)
        if state.watcher is None and self._stated:
            self._begin(self._stated)

    def _found(self) -> Findings:
        findings, self._context.findings = self._context.findings, Findings()
        return findings

    def _make_room(self) -> None:
        state = self._state
        # A site with no cases sends no rows, so it counts from the start.
        counting = any(channel.kind == "count" for channel in self._settings.channels.values())
        listed = [state.atlas.sites.number(site) for site in state.atlas.network.sites] if counting else []
        state.atlas.place_new_sites()
        self._known = len(state.atlas.sites.names), len(state.channels.names)
        if state.watcher is not None:
            state.intake.configure(self._context, state.watcher.step, max(listed, default=-1) + 1)

    def _hold(self, rows: Records) -> Records:
        """Keep readings until their interval is clear. The rules do not wait. Returns the rows after that."""
        state = self._state
        taken = state.cadence.hold(rows)
        self._apply_rules(rows[:taken], LEAST_ALLOWANCE)
        if state.cadence.clear:
            self._begin(state.cadence.step)
        return rows[taken:]

    def _begin(self, step: float) -> None:
        self._state.watcher = Watcher(step)
        self._make_room()
        self._release_held_rows()

    def _release_held_rows(self) -> None:
        for rows in self._state.cadence.release():
            self._run(rows, -np.inf, ruled=True)

    def _run(self, rows: Records, until: float, ruled: bool = False) -> None:
        state, context, done = self._state, self._context, 0
        intake, watcher = state.intake, state.watcher
        assert watcher is not None
        while True:
            reason, stop = intake.admit(rows, done, until)
            if state.limits and stop > done and not ruled:
                self._apply_rules(rows[done:stop], float(intake.clock["allowance"]))
            done = stop
            if reason == CLOSE:
                self._close_step()
            elif reason == FAULTS:
                self._review_health()
            elif reason == SPIKE:
                site, channel, time, _, value, _, _, late = rows[stop - 1].item()
                intake.streams["above"][channel, site], intake.streams["below"][channel, site] = (
                    np.inf,
                    -np.inf,
                )
                watcher.spike(context, channel, site, value, time, late)
            elif reason == MOVE:
                intake.sites["place"][rows["site"][stop]] = rows["place"][stop]
                move_site(state, int(rows["site"][stop]), rows["place"][stop])
            elif reason == DONE:
                return

    def _apply_rules(self, rows: Records, allowance: float) -> None:
        for limit in self._state.limits.values() if len(rows) else ():
            limit.take(self._context, rows, allowance)
            limit.advance(self._context, float(rows["received"][-1]))
            limit.publish(self._context)

    def _close_step(self) -> None:
        intake, watcher = self._state.intake, self._state.watcher
        assert watcher is not None
        end, values, count = intake.close()
        watcher.take(
            self._context, values, self._derive(watcher, end, values, count) if self._stages else {}, end
        )
        watcher.arm(intake.streams)
        if self._keep_steps:
            self._context.findings.steps += watcher.signals.steps(self._context, values, end)

    def _derive(self, watcher: Watcher, end: float, values: Floats, count: Records) -> dict[str, Signal]:
        names, sites = self._state.channels.names, self._state.atlas.sites.names[: values.shape[2]]
        held = np.zeros(len(sites), np.bool_)
        known = np.atleast_1d(watcher.signals.series["held"].any(axis=0))
        held[: len(known) - 1] = known[1:] | known[0]
        means, counts = (dict(zip(names, table, strict=False)) for table in (values[0], count))
        renewed = dict(
            zip(watcher.signals.names.names, watcher.signals.series["age"][:, 1:] == 0, strict=False)
        )
        step = ClosedStep(end, watcher.step, sites, means, counts, held, renewed)
        return {name: signal for stage in self._stages for name, signal in stage(step).items()}

    def _review_health(self) -> None:
        intake = self._state.intake
        clock = intake.clock
        streams = intake.streams[: clock["channels"], : clock["sites"]]
        self._state.health.review(
            self._context, intake.sites[: clock["sites"]], streams, clock["now"], clock["step"]
        )
