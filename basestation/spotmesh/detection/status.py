"""How far learning has come, how the budget is being spent, and which sites have faults."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from spotmesh.detection.budget import LEARNT
from spotmesh.detection.series import WARM_UP
from spotmesh.detection.state import State
from spotmesh.settings.detection import Watch
from spotmesh.units import count_of, describe_duration


@dataclass(frozen=True)
class Status:
    budget: float
    """Mean seconds between false alarms."""
    summary: str
    step: float | None = None
    steps: int = 0
    watched: float = 0.0
    """Seconds of closed steps."""
    learning: float = 0.0
    """From 0 to 1."""
    alarms: int = 0
    """Statistical alarms in the time watched, of which the budget allows `allowed`."""
    allowed: float = 0.0
    late: int = 0
    duplicates: int = 0
    channels: dict[str, dict[str, float]] = field(default_factory=dict)
    """For each watched channel, its `learning` and how many `sites` had a vote in the last step."""
    faults: dict[str, tuple[str, ...]] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    def as_json(self) -> dict[str, Any]:
        return asdict(self)


def status_of(state: State, settings: Watch, notes: Iterable[str]) -> Status:
    budget, watcher = settings.detection.false_alarms, state.watcher
    if watcher is None:
        return Status(
            budget, "Waiting for enough readings to tell their interval. Fixed limits apply already."
        )
    needed = LEARNT * budget / watcher.step
    learning, signals = min(watcher.budget.steps / needed, 1.0), watcher.signals
    channels = {
        name: {
            "learning": min(learning, float(signals.tracks["steps"][track]) / needed),
            "sites": int(np.isfinite(signals.series["value"][track, 1:]).sum()),
        }
        for track, name in enumerate(signals.names.names)
    }
    watched, clock = watcher.steps * watcher.step, state.intake.clock
    return Status(
        budget,
        _summary(watcher.steps, watcher.budget.steps, needed, watcher.step),
        watcher.step,
        watcher.steps,
        watched,
        learning,
        watcher.events.raised,
        watched / budget,
        int(clock["late"]),
        int(clock["duplicates"]),
        channels,
        _faults(state),
        (*notes, *_notes(state, settings)),
    )


def _summary(steps: int, learnt: int, needed: float, step: float) -> str:
    history = describe_duration(learnt * step)
    if not learnt:
        wait = describe_duration(max(WARM_UP - steps, 1) * step)
        return f"Learning what is normal: watching begins in {wait}. Fixed limits apply already."
    if learnt < needed:
        share = f"{history} of the {describe_duration(needed * step)} that the budget needs"
        return f"Watching with a cautious threshold, learnt from {share}."
    return f"Watching with a threshold learnt from {history} of this network's history."


def _faults(state: State) -> dict[str, tuple[str, ...]]:
    faults: dict[str, tuple[str, ...]] = {}
    for alarm in state.ledger.open.values():
        for part in alarm.evidence if alarm.kind == "fault" else ():
            faults[part.site] = (*faults.get(part.site, ()), alarm.cause)
    return faults


def _notes(state: State, settings: Watch) -> list[str]:
    atlas, notes = state.atlas, []
    alone = np.flatnonzero(np.diff(atlas.layout.graph.start) == 0)
    if len(alone) and len(atlas.layout.nearest) > 1:
        lacks = "position" if atlas.network.edges is None else "edge"
        notes.append(
            f"no {lacks} is known for {count_of(len(alone), 'site')} (first: {atlas.sites.names[alone[0]]}), "
            "so no hotspot can be found there"
        )
    if np.isnan(atlas.places).any() and any(rule.within for rule in settings.rules):
        notes.append("a site with no position cannot join others under a rule's `within`")
    if state.intake.clock["duplicates"] and any(c.kind == "count" for c in settings.channels.values()):
        notes.append("rows with the same site, channel and time count once: give a count's total in one row")
    if unseen := [name for name in settings.channels if name not in state.channels.numbers]:
        notes.append(f"no reading has come on the declared channel {', '.join(unseen)}")
    return notes
