"""The statistical detectors: each closed step is scored, set against the budget, and handed to the events."""

from dataclasses import dataclass, field

import numpy as np

from spotmesh.detection.arrays import Records
from spotmesh.detection.budget import Budget
from spotmesh.detection.covariance import Covariance, Pattern, learn_scales, pattern_of
from spotmesh.detection.event import Scene, Trigger
from spotmesh.detection.events import Events
from spotmesh.detection.ledger import Context
from spotmesh.detection.outline import redraw
from spotmesh.detection.scores import FUSED, HOTSPOT, READING, REGIONAL, SPIKE, score_sites, set_triggers
from spotmesh.detection.series import SCALES, to_scale
from spotmesh.detection.signals import Signals
from spotmesh.detection.stages import Signal
from spotmesh.detection.zones import scan_scales
from spotmesh.scanning.compiled import Flags, Floats

HOTSPOTS_AT_ONCE = 4
"""New hotspots that one view may give in one step. More wait for the next."""


@dataclass
class Watcher:
    step: float
    signals: Signals = field(default_factory=Signals)
    budget: Budget = field(default_factory=Budget)
    events: Events = field(default_factory=Events)
    pattern: Pattern | None = None
    covariances: dict[int, Covariance] = field(default_factory=dict)
    steps: int = 0
    end: float = 0.0

    def take(self, context: Context, values: Floats, supplied: dict[str, Signal], end: float) -> None:
        self.steps, self.end = self.steps + 1, end
        if context.atlas.lay_out(values.shape[2]) or self.pattern is None:
            self._follow_layout(context)
        signals = self.signals
        signals.take(context, values, supplied, end, self.step)
        if not len(signals.tracks):
            return
        if len(self.budget.limits) < len(signals.z):
            self.budget.widen(len(signals.z))
        self.events.steps = self.steps
        hidden = self.events.hidden(signals)
        scores, source = score_sites(signals.tracks, signals.series, signals.z, hidden)
        triggers = (
            self._hotspots(context, scores, hidden) if len(context.atlas.layout.graph.neighbours) else []
        )
        if (scores > self.budget.limits).any():
            triggers = (
                self._strongest(scores, source, "regional")
                + triggers
                + self._strongest(scores, source, "spike")
            )
        if triggers or self.events.busy:
            self.events.review(self.scene(context), triggers)
        if not self.events.known_real:
            self.budget.record(scores, end, context.settings.detection.false_alarms / self.step)

    def arm(self, streams: Records) -> None:
        """Tell the intake which readings would be spikes, and which flat tops are saturation."""
        signals = self.signals
        if self.events.changed:
            streams["spared"], self.events.changed = False, False
            for track, column in self.events.confirmed():
                if signals.channel_of[track] >= 0:
                    streams["spared"][signals.channel_of[track], column - 1 if column else slice(None)] = True
        if len(signals.tracks):
            set_triggers(
                signals.tracks, signals.series, self.budget.limits, signals.channel_of, signals.least, streams
            )

    def refit(self, context: Context) -> None:
        self.budget.fit(context.settings.detection.false_alarms / self.step)

    def spike(self, context: Context, channel: int, site: int, value: float, time: float, late: bool) -> None:
        """One reading has passed its trigger."""
        track = self.signals.names.numbers[context.channels.names[channel]]
        state, one = self.signals.tracks[track], self.signals.series[track, site + 1]
        score = (to_scale(value, state["offset"]) - one["normal"] - state["common"]) / one["reach"]
        strength = abs(score) / one["doubt"] / self.budget.limits[track + 1, READING]
        trigger = Trigger("spike", track + 1, 0, 1 if score > 0 else -1, strength, {site + 1: 1.0})
        self.events.sudden(self.scene(context), trigger, value, abs(score), time, late)

    def scene(self, context: Context) -> Scene:
        return Scene(context, self.signals, self.budget, self.step, self.steps, self.end)

    def _follow_layout(self, context: Context) -> None:
        old, self.pattern = self.pattern, pattern_of(context.atlas.layout.nearest)
        for covariance in self.covariances.values():
            covariance.carry_over(old, self.pattern, SCALES)

    def _strongest(self, scores: Floats, source: Records, kind: str) -> list[Trigger]:
        """The strongest trigger of a kind in each view, strongest first."""
        tests, triggers = REGIONAL if kind == "regional" else SPIKE, []
        strengths = np.nan_to_num(scores[:, tests] / self.budget.limits[:, tests])
        for view in np.flatnonzero(strengths.max(axis=1) > 1).tolist():
            test = int(strengths[view].argmax())
            column, scale = int(source[view, tests][test]), test % SCALES
            sign = int(self.signals.tracks["direction"][view - 1]) if view else 1
            if not sign:
                own = self.signals.series["excess"][view - 1, column]
                sign = 1 if (self.signals.z[view, scale, column] if test < SCALES else own) > 0 else -1
            triggers.append(Trigger(kind, view, scale, sign, float(strengths[view, test]), {column: 1.0}))
        return sorted(triggers, key=lambda trigger: -trigger.strength)

    def _hotspots(self, context: Context, scores: Floats, hidden: Flags) -> list[Trigger]:
        triggers = []
        for view in range(len(scores)):
            if not np.isnan(scores[view, SPIKE.start]):
                triggers += self._scan(
                    context, view, scores[view], hidden[view, 1:] | self.events.lone(self.signals)
                )
        return sorted(triggers, key=lambda trigger: -trigger.strength)

    def _scan(self, context: Context, view: int, scores: Floats, hidden: Flags) -> list[Trigger]:
        """Fill in a view's hotspot scores. Each one found is hidden in turn, so that the next shows."""
        layout, pattern, triggers = context.atlas.layout, self.pattern, list[Trigger]()
        assert pattern is not None
        if view not in self.covariances:
            self.covariances[view] = Covariance()
            self.covariances[view].carry_over(None, pattern, SCALES)
        known, z = self.covariances[view], np.ascontiguousarray(self.signals.z[view, :, 1:])
        direction = 1 if view == FUSED else int(self.signals.tracks["direction"][view - 1])
        limits = self.budget.limits[view, HOTSPOT].reshape(SCALES, 1, -1)
        known.steps += 1
        while len(triggers) < HOTSPOTS_AT_ONCE:
            best, zones, surfaces = scan_scales(
                layout.graph, layout.nearest, pattern, (known.moments, known.factor, known.present),
                z, hidden, direction, known.steps,
            )  # fmt: skip
            if not triggers:
                scores[HOTSPOT], scanned = best.max(axis=1).ravel(), surfaces
            strengths = best / limits
            if strengths.max() <= 1:
                break
            scale, side, size = map(int, np.unravel_index(strengths.argmax(), strengths.shape))
            sign, zone = 1 - 2 * side, zones[scale, side, size]
            hidden = hidden | zone
            odds = redraw(layout.graph, pattern, known.factor[scale], sign * surfaces[scale], zone)
            membership = 1 / (1 + np.exp(-odds[zone].clip(0.0, 30.0)))
            columns = dict(zip((np.flatnonzero(zone) + 1).tolist(), membership.tolist(), strict=True))
            triggers.append(Trigger("hotspot", view, scale, sign, float(strengths.max()), columns))
        held = self.signals.series["held"][:, 1:].any(axis=0) if self.events.open else hidden
        learn_scales(pattern.pairs, known.moments, scanned, held | hidden, known.steps)
        return triggers
