"""From a recording and the user's choices to the trials, and from those to a result."""

from collections.abc import Sequence

import numpy as np

from spotmesh.detection import network_for, overridden
from spotmesh.detection.cadence import Cadence
from spotmesh.detection.detector import NO_NETWORK
from spotmesh.detection.replaying import Recorded, strays_brought_in
from spotmesh.errors import InputError, suggestion
from spotmesh.network import Network
from spotmesh.parallel import Progress, Workers
from spotmesh.planning.backtest.choices import rules_to_compare
from spotmesh.planning.backtest.results import Backtest, Outcome
from spotmesh.planning.backtest.schedule import Schedule
from spotmesh.planning.backtest.trials import STATISTICAL, Ground, Trial, run_trial, source
from spotmesh.records import Flag, Readings
from spotmesh.scanning.checks import between
from spotmesh.settings.detection import Watch
from spotmesh.units import DAY

SIZES = (3.0, 6.0, 12.0)
MOST_EVENTS, MOST_BUDGETS = 10_000, 50


def backtest(
    recording: Readings | Recorded,
    network: Network | None = None,
    settings: Watch | None = None,
    *,
    channel: str | None = None,
    step: float | str | None = None,
    false_alarms: float | str | Sequence[float | str] = (),
    events: int = 96,
    sizes: Sequence[float] = SIZES,
    length: int = 12,
    seed: int = 0,
    threads: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Backtest:
    """Add made-up events to a recording, and see what each budget and each rule makes of them.

    `sizes` are multiples of a site's usual noise, and `length` is in steps. With no `false_alarms`, the
    budgets are that of the settings, a quarter of it and four times it.
    """
    budgets: Sequence[float | str] = (
        [false_alarms] if isinstance(false_alarms, str | float | int) else false_alarms
    )
    _check(events, sizes, length, seed, len(budgets))
    readings, network = _unpacked(recording, network)
    settings = overridden(settings or Watch(), step)
    channel = _channel(readings, settings, channel)
    own = _usable(readings, channel, settings)
    seconds = settings.detection.step or _interval(own)
    schedule = Schedule(own, channel, network, settings, seconds)
    ground = Ground(readings, network, seconds, schedule.events(events, sizes, length, seed))

    budgets = budgets or [settings.detection.false_alarms * times for times in (4, 1, 0.25)]
    watches = [
        overridden(Watch(detection=settings.detection, channels=settings.channels), seconds, b)
        for b in budgets
    ]
    # No budget bears on a rule, so the first trial tries them all.
    rules = rules_to_compare(settings, channel, network, seconds)
    watches[0] = watches[0].model_copy(update={"rules": rules})
    trials = Workers(threads, scheduler).map(run_trial, ground, watches, progress)

    names = (_budget_name(*pair) for pair in zip(budgets, watches, strict=True))
    outcomes = [
        _outcome(name, STATISTICAL, trial, ground, schedule)
        for name, trial in zip(names, trials, strict=True)
    ]
    outcomes += [_outcome(rule.name, rule.name, trials[0], ground, schedule) for rule in rules]
    span, noise = _span(schedule), float(np.median(schedule.noise))
    return Backtest(
        channel, settings.channel(channel).unit, seconds, *span, noise, list(ground.events), outcomes
    )


def _check(events: int, sizes: Sequence[float], length: int, seed: int, budgets: int) -> None:
    between("events", events, 1, MOST_EVENTS, whole=True)
    between("length", length, 1, 10_000, whole=True)
    between("seed", seed, 0, 2**63 - 1, whole=True)
    between("the number of budgets", budgets, 0, MOST_BUDGETS, whole=True)
    for size in sizes:
        between("a size", size, 0, 1e6)


def _unpacked(recording: Readings | Recorded, listed: Network | None) -> tuple[Readings, Network]:
    """The readings, and the sites as listed or else as the rows place them."""
    if isinstance(recording, Readings):
        return strays_brought_in(recording), listed or NO_NETWORK
    network = network_for(listed, recording.network) if listed and listed.sites else recording.network
    return strays_brought_in(recording.readings), network


def _channel(readings: Readings, settings: Watch, name: str | None) -> str:
    if name is not None and name not in readings.channels:
        raise InputError(f"the recording has no channel {name!r}: {suggestion(name, readings.channels)}")
    watched = [channel for channel in readings.channels if settings.direction(channel) != "none"]
    if name is None and len(watched) != 1:
        raise InputError(f"say which channel gets the events, with --channel: {', '.join(readings.channels)}")
    return name or watched[0]


def _usable(readings: Readings, channel: str, settings: Watch) -> Readings:
    low, high = settings.channel(channel).valid or (-1e30, 1e30)
    rows = (
        (readings.channel == readings.channels.index(channel))
        & (readings.value >= low)
        & (readings.value <= high)
    )
    # A reading from a wrong clock, or from a backlog, says nothing of when the recording was live.
    rows &= (readings.flags & Flag.CACHED == 0) & (np.abs(readings.received - readings.time) < 30 * DAY)
    if not rows.any():
        raise InputError(f"the recording has no valid reading of {channel}")
    return readings[rows]


def _interval(readings: Readings) -> float:
    order = np.lexsort((readings.time, readings.site))
    gaps = np.diff(readings.time[order])[np.diff(readings.site[order]) == 0]
    return Cadence(gaps=[float(np.median(gaps[gaps > 0]))] if gaps.any() else []).step


def _budget_name(given: float | str, watch: Watch) -> str:
    return (
        f"budget {given}" if isinstance(given, str) else f"budget 1/{watch.detection.false_alarms / DAY:.4g}d"
    )


def _span(schedule: Schedule) -> tuple[float, float]:
    return float(schedule.scored[0] * schedule.step), float((schedule.scored[-1] + 1) * schedule.step)


def _outcome(name: str, caught_by: str, trial: Trial, ground: Ground, schedule: Schedule) -> Outcome:
    start, end = _span(schedule)
    own = (alarm for alarm in trial.background if source(alarm) == caught_by and start < alarm.opened <= end)
    alarms = [
        (alarm.opened, min(alarm.cleared or end, end))
        for alarm in own
        if not caught_by or alarm.channel == schedule.channel
    ]
    results = [
        (event, catches.get(caught_by)) for event, catches in zip(ground.events, trial.catches, strict=True)
    ]
    return Outcome.of(
        name, "rule" if caught_by else "budget", alarms, len(schedule.scored) * schedule.step, results
    )
