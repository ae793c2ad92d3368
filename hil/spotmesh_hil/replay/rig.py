"""Drive boards and a station in step, in the recording's time, and compare the alarms with a plain replay."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from spotmesh.detection import replay
from spotmesh.errors import InputError
from spotmesh.flashing.connection import PATIENCE
from spotmesh.ingest.keys import KeyRing
from spotmesh.network import Network
from spotmesh.records import Alarm, Readings
from spotmesh.settings import Settings
from spotmesh.station import Station
from spotmesh.station.folder import create_station
from spotmesh_hil.replay.script import Script
from spotmesh_hil.replay.stage import Actor, staged

MOST_BOARDS = 100
SAME_MOMENT = 1.0
"""A station stamps each frame a millisecond after the last, so a burst of them moves an alarm a little."""


class _Cued(Settings):
    def sampling(self, site: str) -> dict[str, Any]:
        """The nodes measure only on cue, and hold nothing back."""
        return super().sampling(site) | {"interval_ms": 0, "hold_ms": 0}


@dataclass(frozen=True)
class Outcome:
    readings: int
    """As the station stored them."""
    boards: int
    alarms: list[Alarm]
    missing: list[Alarm]
    """Raised by a plain replay, but not through the boards."""
    extra: list[Alarm]

    @property
    def equal(self) -> bool:
        return not (self.missing or self.extra)

    def as_json(self) -> dict[str, Any]:
        lists = {
            name: [alarm.as_json() for alarm in getattr(self, name)]
            for name in ("alarms", "missing", "extra")
        }
        return {"readings": self.readings, "boards": self.boards, "equal": self.equal} | lists


def replay_on_boards(
    readings: Readings,
    network: Network,
    settings: Settings,
    devices: Sequence[str] = (),
    say: Callable[[str], None] = lambda message: None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Outcome:
    script = Script(readings, network.geographic)
    channels = script.channels
    if len(channels) > MOST_BOARDS:
        raise InputError(f"{len(channels)} sites need more than {MOST_BOARDS} boards: pick some with --site")
    expected = replay(readings, network, settings, interval=settings.nodes.sample_every).alarms
    cued = _Cued.model_construct(**dict(settings))
    with TemporaryDirectory(prefix="spotmesh-") as scratch:
        folder = create_station(Path(scratch, "station"), network, "").path
        with KeyRing(folder) as ring:
            configs = [ring.enroll(site, carried, cued.sampling(site)) for site, carried in channels.items()]
        with staged(configs, devices, Path(scratch, "boards"), say) as actors:
            stored, alarms = _Run(folder, cued, actors, script).perform(progress)
    return Outcome(stored, len(configs), alarms, unmatched(expected, alarms), unmatched(alarms, expected))


def unmatched(alarms: list[Alarm], others: list[Alarm]) -> list[Alarm]:
    """Those that have no twin of their own among the others."""
    spare, lone = list(others), []
    for alarm in alarms:
        twin = next((index for index, other in enumerate(spare) if _alike(alarm, other)), None)
        if twin is None:
            lone.append(alarm)
        else:
            del spare[twin]
    return lone


def _alike(a: Alarm, b: Alarm) -> bool:
    gap = max(abs(a.opened - b.opened), abs((a.cleared or 0) - (b.cleared or 0)))
    return gap < SAME_MOMENT and (a.kind, a.cause, a.channel, {*a.sites}) == (
        b.kind,
        b.cause,
        b.channel,
        {*b.sites},
    )


class _Run:
    def __init__(self, folder: Path, settings: Settings, actors: list[Actor], script: Script) -> None:
        self._actors, self._script = {actor.site: actor for actor in actors}, script
        self._now = float(script.readings.received[0]) - 1
        self._station = Station(folder, lambda: self._now, durable=False, settings=settings)

    def perform(self, progress: Callable[[int, int], None]) -> tuple[int, list[Alarm]]:
        with self._station as station:
            actors, due = list(self._actors.values()), 0
            self._serve(actors, due)
            for received, cues in self._script.arrivals():
                last = {cue.site: cue for cue in cues}
                for cue in cues:
                    self._actors[cue.site].play(cue, more=cue is not last[cue.site])
                self._now = received + 0.0005  # the station rounds its clock down to a millisecond
                due += sum(len(cue.values) for cue in cues)
                self._serve([self._actors[site] for site in last], due)
                progress(due, len(self._script.readings))
            station.finish()
            station.tick(flush=True)
            alarms = sorted((case.alarm for case in station.archive.cases()), key=lambda alarm: alarm.opened)
            return station.counts["stored"], alarms

    def _serve(self, actors: list[Actor], due: int) -> None:
        """Pass frames up and answers down until so many readings are stored. As a rule one tick does it."""
        deadline = time.monotonic() + PATIENCE * 3
        while True:
            for actor in actors:
                while actor.bundles:
                    self._station.receive_frame(actor.bundles.pop(0), actor.site)
            if self._station.inbox:
                for site, bundle in self._station.tick(flush=True):
                    self._actors[site].send(bundle)
            if self._station.counts["stored"] >= due and all(actor.ready for actor in actors):
                return
            if time.monotonic() > deadline:
                causes = ", ".join(self._station.rejects.counts) or "none was refused"
                raise InputError(f"readings of site {actors[0].site!r} did not reach the station ({causes})")
            for actor in actors:
                actor.listen()
