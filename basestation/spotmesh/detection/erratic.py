"""Sensors that spike again and again unconfirmed. They get one notice, not a page each time."""

from dataclasses import dataclass, field

from spotmesh.detection.budget import LEARNT
from spotmesh.detection.event import Event, Key, Scene
from spotmesh.detection.words import moment, sites_phrase
from spotmesh.records import Evidence

REPEATS = 3
MARGIN = 1.25
"""How much stronger than its earlier spikes a doubted sensor's next one must be."""


@dataclass
class Record:
    spikes: dict[str, tuple[float, float]] = field(default_factory=dict)
    """By alarm, when it cleared and its strength."""
    notice: str = ""
    until: float = 0.0


@dataclass
class Erratic:
    records: dict[Key, Record] = field(default_factory=dict)

    def note(self, scene: Scene, event: Event, key: Key) -> None:
        """A spike has cleared unconfirmed in this step."""
        context, signals, (track, column) = scene.context, scene.signals, key
        # With no neighbours nothing could confirm it, and a count has no sensor to doubt.
        if event.real or signals.tracks["standard"][track] or not context.atlas.layout.around(column - 1):
            return
        record = self.records.setdefault(key, Record())
        time, span = scene.end, LEARNT * context.settings.detection.false_alarms
        record.spikes = {alarm: spike for alarm, spike in record.spikes.items() if spike[0] > time - span}
        record.spikes[event.alarm] = time, event.strength * float(signals.series["doubt"][key])
        record.until = time + span
        if len(record.spikes) < REPEATS and not record.notice:
            return
        signals.series["doubt"][key] = MARGIN * max(strength for _, strength in record.spikes.values())
        sites, channel = context.site_names([column - 1]), signals.names.names[track]
        summary = (
            f"{channel} keeps spiking at {sites_phrase(context, sites)}, and no neighbour confirms it. "
            f"Check the sensor. Until {moment(record.until)}, only a stronger spike from it alarms. "
            "Hotspots and fixed limits are watched as before."
        )
        if record.notice:
            context.revise(record.notice, time, summary=summary)
        else:
            facts = {"sites": sites, "evidence": tuple(map(Evidence, sites)), "summary": summary}
            record.notice = context.open(
                time, kind="fault", channel=channel, severity="info", cause="erratic", **facts
            )

    def review(self, scene: Scene) -> None:
        for key in [key for key, record in self.records.items() if record.until <= scene.end]:
            self.trust(scene, key, scene.end, "")

    def judge(self, scene: Scene, alarm: str, real: bool, time: float) -> None:
        """Trust a sensor again if one of its spikes was real, or its notice false."""
        for key, record in list(self.records.items()):
            if alarm in record.spikes if real else alarm == record.notice:
                self.trust(scene, key, time, "It is trusted again.")

    def trust(self, scene: Scene, key: Key, time: float, why: str) -> None:
        scene.signals.series["doubt"][key] = 1.0
        if notice := self.records.pop(key).notice:
            scene.context.clear(notice, time, why)
