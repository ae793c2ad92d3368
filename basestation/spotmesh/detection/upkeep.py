"""What changes a running detector besides readings: settings, the network, verdicts and imported learning."""

import numpy as np

from spotmesh.detection.event import ECHO, Scene
from spotmesh.detection.health import Health
from spotmesh.detection.intake import Intake
from spotmesh.detection.ledger import Context
from spotmesh.detection.rules import limits_of
from spotmesh.detection.series import SERIES, WARM_UP
from spotmesh.detection.state import State
from spotmesh.detection.watcher import Watcher
from spotmesh.network import Network
from spotmesh.scanning.compiled import Floats

# These may change freely. Any other setting of a channel changes what its learnt values mean.
_READ_AFRESH = {"unit", "valid", "limit", "minimum", "direction", "least_effect"}


def apply_settings(state: State, context: Context, step: float | None) -> None:
    settings, watcher = context.settings, state.watcher
    wanted = limits_of(settings)
    for key, limit in state.limits.items():
        for breach in [] if key in wanted else list(limit.breaches):
            limit.close(context, breach, state.now, "Its rule was changed, so this is no all-clear.")
    state.limits = {key: state.limits.get(key, limit) for key, limit in wanted.items()}

    shapes = {
        name: shape
        for name, channel in settings.channels.items()
        if (shape := channel.model_dump_json(exclude=_READ_AFRESH, exclude_defaults=True)) != "{}"
    }
    if watcher is not None:
        dropped = any(settings.direction(name) == "none" for name in watcher.signals.names.names)
        if shapes != state.shapes or dropped or step not in (None, watcher.step):
            _start_afresh(state, context, watcher, step or watcher.step)
        else:
            watcher.signals.sorted, watcher.signals.unsorted = 0, []
            watcher.signals.configure(context)
            if state.budget != settings.detection.false_alarms:
                watcher.refit(context)
    state.shapes, state.budget = shapes, settings.detection.false_alarms


def _start_afresh(state: State, context: Context, watcher: Watcher, step: float) -> None:
    _close_events(watcher.scene(context), watcher, "The settings were changed, so this is no all-clear.")
    for notice in state.health.notices:
        context.clear(notice.alarm, state.now, "The settings were changed, so it is checked afresh.")
    state.watcher, state.intake, state.health, state.stages = Watcher(step), Intake(), Health(), []


def _close_events(scene: Scene, watcher: Watcher, why: str) -> None:
    for event in list(watcher.events.open):
        watcher.events.dismiss(scene, event, watcher.end, why)
    for shift in list(watcher.events.shifts.open):
        watcher.events.shifts.close(scene, shift, watcher.end, why)
    for key in list(watcher.events.erratic.records):
        watcher.events.erratic.trust(scene, key, watcher.end, why)


def apply_network(state: State, network: Network) -> None:
    """Follow the sites whose listed position has changed, and any change of edges."""
    atlas = state.atlas
    before = [atlas.listed_place(name) for name in atlas.sites.names]
    old, atlas.network, atlas.geographic = atlas.network, network, network.geographic
    if network.edges is not None or old.edges is not None:
        atlas.stale |= old.sites != network.sites or not np.array_equal(old.neighbours, network.neighbours)
    for site, name in enumerate(atlas.sites.names[: len(atlas.places)]):
        place = atlas.listed_place(name)
        unchanged = (
            np.array_equal(place, before[site]) or np.abs(place - atlas.places[site]).sum() <= atlas.nudge
        )
        if not (unchanged or np.isnan(place).any()):
            move_site(state, site, place)


def move_site(state: State, site: int, place: Floats) -> None:
    far = state.atlas.move(site, place)
    if far and state.watcher is not None and site + 1 < state.watcher.signals.series.shape[1]:
        signals = state.watcher.signals
        # A sensor that is always on the move keeps one normal for its round, or it would never have one.
        if (
            state.watcher.steps - state.moved.get(site, 0) > 2 * WARM_UP
            and not signals.series["held"][:, site + 1].any()
        ):
            signals.series[:, site + 1] = SERIES
            state.intake.streams["above"][:, site], state.intake.streams["below"][:, site] = np.inf, -np.inf
        state.moved[site] = state.watcher.steps


def judge(state: State, context: Context, alarm: str, real: bool) -> None:
    watcher = state.watcher
    if watcher is None:
        return
    scene, events, why = watcher.scene(context), watcher.events, "It was marked as false."
    now = max(state.now, watcher.end)
    event = next((event for event in events.open if event.alarm == alarm), None)
    if real and (event or alarm in events.spans):
        start, stop = (state.ledger.open[alarm].opened, watcher.end) if event else events.spans[alarm]
        watcher.budget.forget(start - ECHO * watcher.step, stop + ECHO * watcher.step)
        watcher.refit(context)
    if event and real:
        event.real = True
    elif event:
        events.dismiss(scene, event, now, why)
    for shift in [shift for shift in events.shifts.open if shift.alarm == alarm and not real]:
        events.shifts.close(scene, shift, now, why)
    events.erratic.judge(scene, alarm, real, now)
    watcher.arm(state.intake.streams)


def adopt_learning(state: State, pupil: State, context: Context) -> bool:
    """Take over what a pupil, which numbers sites and channels as we do, has learnt, if that is more."""
    own, learnt = state.watcher, pupil.watcher
    if learnt is None or (own is not None and own.budget.steps >= learnt.budget.steps):
        return False
    aside = Context(context.settings, pupil.atlas, pupil.channels, pupil.ledger)
    _close_events(learnt.scene(aside), learnt, "")
    learnt.events.raised, learnt.steps = 0, 0
    if own is not None:
        _close_events(
            own.scene(context), own, "A recording was learnt in its place, so this is no all-clear."
        )
    for name in pupil.atlas.sites.names:
        state.atlas.sites.number(name)
    for name in pupil.channels.names:
        state.channels.number(name)
    state.atlas.places = np.where(np.isnan(kept := _padded(state, pupil)), pupil.atlas.places, kept)
    state.atlas.layout, state.atlas.stale, state.watcher = pupil.atlas.layout, True, learnt
    clock = state.intake.clock
    clock["sites"], clock["channels"] = len(state.atlas.sites.names), len(state.channels.names)
    # The levels may be out of date. Each site's next value is judged by them, but not as a sudden change.
    learnt.signals.series["last"] = -WARM_UP
    return True


def _padded(state: State, pupil: State) -> Floats:
    return np.pad(
        state.atlas.places,
        ((0, len(pupil.atlas.places) - len(state.atlas.places)), (0, 0)),
        constant_values=np.nan,
    )
