"""The stage that applies each channel's `kind`, `chart`, `context`, `follows` and `pattern` settings."""

import numpy as np

from spotmesh.detection.derived.arrays import Floats, Saved, State, grown, under
from spotmesh.detection.derived.charts import Cusum, Ewma
from spotmesh.detection.derived.context import HISTORY, Choice, InformationLoss, Stream
from spotmesh.detection.derived.counts import CountModel
from spotmesh.detection.derived.crisis import CrisisIndex
from spotmesh.detection.stages import ClosedStep, Signal
from spotmesh.settings.detection import Channel, Watch

CHARTS: dict[str, type[Ewma | Cusum]] = {"ewma": Ewma, "cusum": Cusum}
INDEX_STEPS = 56
OUTAGE = 10.0
"""No row at all, where this many counts were expected, is a feed that is down."""


class Ratio(Saved):
    """A level divided by its context, on a log scale, with the normal level that an alarm quotes."""

    def __init__(self) -> None:
        self.offset, self.usual = np.array(0.0), np.zeros(0)

    def __call__(self, values: Floats, multiple: Floats, held: np.ndarray) -> Signal:
        if not self.offset and np.isfinite(values).any():
            self.offset = np.array(0.2 * np.nanmean(np.abs(values)))
        unit = float(self.offset) or 1.0
        # Like a log, but tame near zero and below it.
        score = np.arcsinh(values / multiple / (2 * unit))
        usual = grown(self.usual, len(values), np.nan)
        usual = np.where(np.isnan(usual), score, usual)
        self.usual = np.where(held | np.isnan(score), usual, usual + (score - usual) / HISTORY)
        return Signal(score, values, 2 * unit * np.sinh(usual) * multiple)


class Usual(Saved):
    """An index against its own mean at each site, in the spread that it has over all sites.

    An index already sums up many steps, so the detectors take it as it stands.
    """

    def __init__(self) -> None:
        self.steps, self.mean, self.variance = np.zeros((3, 0))

    def __call__(self, name: str, index: Floats, step: ClosedStep) -> Signal:
        steps, mean, variance = (grown(part, len(index)) for part in (self.steps, self.mean, self.variance))
        ready, calm = steps >= INDEX_STEPS, np.isfinite(index) & ~step.held
        spread = np.sqrt(variance[ready].mean()) if ready.any() else np.nan
        score = np.where(ready, (index - mean) / np.maximum(np.sqrt(variance), max(spread, 1e-3)), np.nan)
        if (renewed := step.renewed.get(name)) is not None:
            steps = np.where(grown(renewed, len(index)) & (steps > INDEX_STEPS + 1), 0, steps)
        self.steps, error = steps + calm, np.where(calm, index - mean, 0)
        weight = calm / np.clip(self.steps, 1, 1000)
        self.mean, self.variance = mean + weight * error, (1 - weight) * (variance + weight * error**2)
        return Signal(score, index, mean, standard=True, charted=True)


class View(Saved):
    """All that is derived from one channel."""

    def __init__(self, name: str, channel: Channel) -> None:
        self.name, self.channel = name, channel
        # A chart looks for slow shifts, which a quick baseline would swallow.
        self.counts = CountModel(6 if channel.chart else 1) if channel.kind != "level" else None
        self.chart = CHARTS[channel.chart]() if channel.chart else None
        self.choice = Choice(channel.context) if channel.context else None
        self.ratio = Ratio()
        self.loss = InformationLoss() if channel.follows else None
        self.crisis = CrisisIndex() if channel.pattern else None
        self.usual_loss, self.usual_crisis = Usual(), Usual()

    def derived(self, step: ClosedStep, values: dict[str, Floats]) -> dict[str, Signal]:
        own, other, signals = values[self.name], self.channel.follows, {}
        if self.crisis:
            name = f"{self.name} crisis index"
            signals[name] = self.usual_crisis(name, self.crisis(own, step.held), step)
        if self.loss and other in values:
            name = f"{self.name} parting from {other}"
            signals[name] = self.usual_loss(name, self.loss(own, values[other]), step)
        return signals

    def replaced(self, step: ClosedStep, own: Floats, streams: dict[str, Stream]) -> dict[str, Signal]:
        multiple = self._multiple(step, own, streams)
        if self.counts:
            return {self.name: self._counted(self.counts, step, own, multiple)}
        # Until a ratio is first wanted, the channel is left to the detectors as any other is.
        divided = self.choice and (self.choice.name in streams or self.ratio.offset)
        return {self.name: self.ratio(own, multiple, step.held)} if divided else {}

    def _multiple(self, step: ClosedStep, own: Floats, streams: dict[str, Stream]) -> Floats:
        """The context as a multiple of its first level; 1 while the channel is watched alone."""
        if self.choice is None:
            return np.ones(len(own))
        before = self.choice.name
        self.choice.history.add(np.where(step.held, np.nan, own))
        if not step.held.any():
            self.choice.review({name: stream for name, stream in streams.items() if name != self.name})
        stream = streams.get(self.choice.name)
        if self.counts and self.choice.name != before:
            # What was learnt against one context is no guide against another.
            history = self.choice.history.latest(HISTORY)
            multiples = stream.multiples.latest(HISTORY) if stream else np.ones(history.shape)
            self.counts = self.counts.afresh(step.end, step.length, history[:, :-1], multiples[:, :-1])
        return stream.last if stream else np.ones(len(own))

    def _counted(self, model: CountModel, step: ClosedStep, own: Floats, multiple: Floats) -> Signal:
        readings = np.maximum(step.count[self.name], 1) if self.channel.kind == "pulses" else 1
        model.forget(step.renewed.get(self.name))
        down = not step.count[self.name].any() and model.total > OUTAGE
        expected, score = model(step.end, step.length, own * readings, multiple * readings, step.held | down)
        return Signal(
            self.chart(score) if self.chart else score, own, expected / readings, True, bool(self.chart)
        )


class Derived:
    def __init__(self, settings: Watch) -> None:
        self._settings, self._streams = settings, dict[str, Stream]()
        self._views = [
            View(name, channel) for name, channel in settings.channels.items() if channel.is_derived
        ]
        self._contexts = {view.channel.context for view in self._views}

    def __call__(self, step: ClosedStep) -> dict[str, Signal]:
        values = {name: self._values(step, name) for name in step.mean}
        for name in values.keys() if "auto" in self._contexts else values.keys() & self._contexts:
            # Half a count, so that a step with none can still divide.
            lift = 0.5 * (self._settings.channel(name).kind != "level")
            self._streams.setdefault(name, Stream()).add(values[name] + lift)
        signals: dict[str, Signal] = {}
        for view in (view for view in self._views if view.name in values):
            signals |= view.derived(step, values)
            if self._settings.direction(view.name) != "none":
                signals |= view.replaced(step, values[view.name], self._streams)
        return signals

    def _values(self, step: ClosedStep, name: str) -> Floats:
        """A level's or a pulse counter's mean reading, or a count's sum."""
        kind, mean, readings = self._settings.channel(name).kind, step.mean[name], step.count[name]
        if kind == "level":
            return mean
        counted = np.where(mean >= 0, mean * readings if kind == "count" else mean, np.nan)
        return np.where(readings > 0, counted, 0.0 if kind == "count" else np.nan)

    def notes(self) -> list[str]:
        notes = [view.choice.note(view.name, self._streams) for view in self._views if view.choice]
        return notes + [
            f"{view.name} follows {view.channel.follows}, which has no readings"
            for view in self._views
            if view.loss and not view.loss.own.added
        ]

    def _parts(self) -> dict[str, Saved]:
        views = {f"channel {view.name}": view for view in self._views}
        return {**views, **{f"context {name}": stream for name, stream in self._streams.items()}}

    def state(self) -> State:
        parts = self._parts().items()
        state = {f"{part}\n{key}": array for part, saved in parts for key, array in saved.state().items()}
        return state | {"streams": np.array(list(self._streams), str)}

    def load(self, state: State) -> None:
        self._streams = {name: Stream() for name in state["streams"].tolist()}
        for part, saved in self._parts().items():
            saved.load(under(f"{part}\n", state))
