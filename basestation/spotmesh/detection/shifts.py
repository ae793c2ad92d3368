"""A site that settles at a new level, alone. It is learnt afresh, but a notice stays up until it goes back."""

from dataclasses import dataclass, field

import numpy as np

from spotmesh.detection.event import Event, Scene
from spotmesh.detection.normal import to_scale
from spotmesh.detection.words import amount, moment, number, sites_phrase
from spotmesh.records import Evidence

BACK_STEPS = 3


@dataclass(eq=False)
class Shift:
    alarm: str
    track: int
    column: int
    sign: int
    halfway: float
    """Between the old level and the new, on the working scale and less the network's level."""
    back: int = 0


@dataclass
class Shifts:
    open: list[Shift] = field(default_factory=list)

    def begin(self, scene: Scene, event: Event) -> None:
        (track, column), member = max(event.members.items(), key=lambda item: item[1].level)
        context, channel = scene.context, scene.signals.names.names[track]
        one, sites = scene.signals.series[track, column], scene.context.site_names([column - 1])
        summary = (
            f"{channel} at {sites_phrase(context, sites)} has stayed at a new level since {moment(event.since)}: "
            f"{amount(context, channel, member.value)} against {number(member.normal)} before. No neighbour shows it, "
            "so check the site and its sensor."
        )
        alarm = context.open(
            scene.end, kind="fault", channel=channel, severity="warning", sites=sites, cause="shifted",
            evidence=(Evidence(sites[0]),), summary=summary,
        )  # fmt: skip
        halfway = one["normal"] + member.sign * member.level * one["spread"] / 2
        self.open.append(Shift(alarm, track, column, member.sign, float(halfway)))

    def review(self, scene: Scene) -> None:
        for shift in list(self.open):
            state, value = (
                scene.signals.tracks[shift.track],
                scene.signals.series["value"][shift.track, shift.column],
            )
            if not np.isnan(value):
                own = to_scale(value, state["offset"]) - state["common"]
                shift.back = shift.back + 1 if shift.sign * (own - shift.halfway) < 0 else 0
            if shift.back >= BACK_STEPS:
                scene.signals.relearn(shift.track, shift.column)
                self.close(scene, shift, scene.end, "")

    def close(self, scene: Scene, shift: Shift, time: float, why: str) -> None:
        self.open.remove(shift)
        scene.context.clear(shift.alarm, time, why)
