"""Sites that settle at a new level. They are watched from there, and a notice stays up until they go back."""

from dataclasses import dataclass, field

from spotmesh.detection.event import NETWORK, Event, Key, Scene
from spotmesh.detection.words import amount, moment, number, sites_phrase
from spotmesh.records import Evidence

BACK_STEPS = 3


@dataclass(eq=False)
class Shift:
    alarm: str
    halfway: dict[Key, tuple[int, float]]
    """Which way each went, and the point between its old level and its new one."""
    back: int = 0


@dataclass
class Shifts:
    open: list[Shift] = field(default_factory=list)

    def begin(self, scene: Scene, event: Event, keys: list[Key]) -> None:
        context, signals = scene.context, scene.signals
        track, column = max(keys, key=lambda key: event.members[key].level)
        member, channel = event.members[track, column], signals.names.names[track]
        if column == NETWORK:
            sites = context.ledger.open[event.alarm].involved
        else:
            sites = context.site_names(sorted({column - 1 for _, column in keys if column != NETWORK}))
        summary = (
            f"{channel} has settled at a new level at {sites_phrase(context, sites)} since "
            f"{moment(event.since)}: {amount(context, channel, member.value)} against "
            f"{number(member.normal)} before. Check the sensor. It is watched from the new level."
        )
        facts = {"sites": sites, "evidence": tuple(map(Evidence, sites)), "summary": summary}
        alarm = context.open(
            scene.end, kind="fault", channel=channel, severity="info", cause="shifted", **facts
        )
        old = {key: float(signals.series["level"][key]) for key in keys}
        halfway = {key: (event.members[key].sign, (old[key] + signals.recent(*key)) / 2) for key in keys}
        self.open.append(Shift(alarm, halfway))

    def review(self, scene: Scene) -> None:
        signals = scene.signals
        for shift in list(self.open):
            back = [
                key for key, (sign, at) in shift.halfway.items() if sign * (signals.recent(*key, 1) - at) < 0
            ]
            shift.back = shift.back + 1 if 2 * len(back) > len(shift.halfway) else 0
            if shift.back >= BACK_STEPS:
                for key in back:
                    signals.accept(*key)
                self.close(scene, shift, scene.end, "")

    def close(self, scene: Scene, shift: Shift, time: float, why: str) -> None:
        self.open.remove(shift)
        scene.context.clear(shift.alarm, time, why)
