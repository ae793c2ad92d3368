"""The signals under watch (channels, and what stages derive from them) and what is normal for each."""

import re
from dataclasses import dataclass, field

import numpy as np

from spotmesh.detection.arrays import Records, grown
from spotmesh.detection.atlas import Names
from spotmesh.detection.ledger import Context
from spotmesh.detection.normal import observe
from spotmesh.detection.scores import describe, fuse
from spotmesh.detection.series import GUARD, RING, SERIES, TRACK, from_scale
from spotmesh.detection.stages import Signal
from spotmesh.records import Step
from spotmesh.scanning.compiled import Flags, Floats, Integers

OFFSET_SHARE = 0.08
_SIGNS = {"rise": 1, "fall": -1, "both": 0, "none": 1}
# On these scales zero is arbitrary, so a ratio means nothing.
_NO_TRUE_ZERO = re.compile(r"temp|dew|°|deg|redox|orp|\bph\b|\bdb")


@dataclass
class Signals:
    """Each signal is a track. Column `site + 1` of `series` is a site, and column 0 the network."""

    names: Names = field(default_factory=Names)
    tracks: Records = field(default_factory=lambda: np.zeros(0, TRACK.dtype))
    series: Records = field(default_factory=lambda: np.zeros((0, 1), SERIES.dtype))
    channel_of: Integers = field(default_factory=lambda: np.zeros(0, np.int64))
    """The channel whose readings a track follows as they are, or -1."""
    witnesses: Flags = field(default_factory=lambda: np.zeros(0, np.bool_))
    """The tracks that are fused. One derived from another would be the same witness twice."""
    least: Floats = field(default_factory=lambda: np.zeros(0))
    unsorted: list[int] = field(default_factory=list)
    """Channels that have given no value yet."""
    sorted: int = 0
    supplied: dict[str, Signal] = field(default_factory=dict)
    z: Floats = field(default_factory=lambda: np.zeros((1, 0, 1)))
    """The last step's departures by view, time scale and column."""

    def take(
        self, context: Context, values: Floats, supplied: dict[str, Signal], end: float, step: float
    ) -> None:
        """Take in a step: `values` holds the [mean, top, bottom] by channel and site."""
        self.supplied = supplied
        if self.unsorted or self.sorted < values.shape[1] or supplied:
            self._enrol(context, values)
        if self.series.shape != (shape := (len(self.tracks), values.shape[2] + 1)):
            self.series = grown(self.series, shape, SERIES)
        chosen = values.take(self.channel_of, axis=1)
        for track, name in enumerate(self.names.names if supplied or -1 in self.channel_of else ()):
            if self.channel_of[track] < 0:
                chosen[:, track] = supplied[name].score if name in supplied else np.nan
        self.z = observe(self.tracks, self.series, chosen, end, step)
        if len(self.tracks) > 1:
            fuse(self.tracks, self.z, self.witnesses)

    def configure(self, context: Context) -> None:
        """Read each track's settings, which may have changed since it began."""
        settings, names = context.settings, self.names.names
        self.witnesses = np.array([name in context.channels.numbers for name in names], np.bool_)
        self.least = np.array([settings.channel(name).least_effect for name in names], np.float64)
        for track, name in enumerate(names):
            self.tracks["direction"][track] = _SIGNS[settings.direction(name)] if self.witnesses[track] else 1

    def shown(self, track: int) -> tuple[Floats, Floats]:
        """Each site's value and its normal, in the channel's units."""
        signal = self.supplied.get(self.names.names[track])
        if signal is not None and signal.value is not None and signal.normal is not None:
            return signal.value, signal.normal
        return self.series["value"][track, 1:], describe(self.tracks, self.series, track)[0]

    def typical(self, track: int) -> tuple[float, float]:
        """The value of a usual site, and what it would be with the network's level at its normal."""
        normals, state = self.series["normal"][track], self.tracks[track]
        own, offset = float(np.nanmedian(normals[1:])), state["offset"]
        return from_scale(own + state["common"], offset), from_scale(own + normals[0], offset)

    def departures(self, track: int) -> Floats:
        """Each site's departure in spreads, with the network's own included."""
        row = self.series[track]
        shift = np.nan_to_num(row["excess"][0] * row["spread"][0])
        departures: Floats = row["excess"][1:] + shift / row["spread"][1:]
        return departures

    def steps(self, context: Context, values: Floats, end: float) -> list[Step]:
        """How each channel stood, watched or not, and each derived signal."""
        sites = context.atlas.sites.names[: values.shape[2]]
        unknown = np.full(len(sites), np.nan, np.float32)
        steps = {
            name: Step(name, end, sites, mean.astype(np.float32), unknown, unknown, unknown)
            for name, mean in zip(context.channels.names, values[0], strict=False)
        }
        for track, name in enumerate(self.names.names):
            signal, (_, low, high) = self.supplied.get(name), describe(self.tracks, self.series, track)
            value, score = self.series["value"][track, 1:], self.series["excess"][track, 1:]
            if signal is not None and signal.value is not None:
                value, low, high = signal.value, unknown, unknown
            steps[name] = Step(
                name, end, sites, *(part.astype(np.float32) for part in (value, low, high, score))
            )
        return list(steps.values())

    def recent(self, track: int, column: int, steps: int = 3) -> float:
        """The mean of a series' last values, as they are kept."""
        last = (self.tracks["steps"][track] - np.arange(steps)) % RING
        return float(self.series["ring"][track, column, last].mean())

    def release(self, track: int, column: int) -> None:
        """Learn from a series again. Its event is wiped from its last steps, or the echo would alarm anew."""
        last = (self.tracks["steps"][track] - np.arange(2 * GUARD)) % RING
        one = self.series[track, column]
        one["ring"][last], one["usable"][last], one["held"] = self.recent(track, column), 0, False

    def accept(self, track: int, column: int) -> None:
        """Take the present level as normal."""
        one, level = self.series[track, column], self.recent(track, column)
        if self.tracks["standard"][track]:
            # Its stage keeps the level, and is told through `ClosedStep.renewed`.
            one["age"] = level = 0
        one["normal"] += level - one["level"]
        one["ring"], one["level"], one["held"] = level, level, False

    def _enrol(self, context: Context, values: Floats) -> None:
        """Begin a track for each signal that has its first value."""
        for name, signal in self.supplied.items():
            if name not in self.names.numbers or self.channel_of[self.names.numbers[name]] >= 0:
                self._begin(context, name, -1, 0.0, signal.standard)
            self.tracks["charted"][self.names.numbers[name]] = signal.charted
        waiting, self.unsorted = [*self.unsorted, *range(self.sorted, values.shape[1])], []
        self.sorted = values.shape[1]
        for channel in waiting:
            name, first = context.channels.names[channel], values[0, channel]
            if name in self.names.numbers or context.settings.direction(name) == "none":
                continue
            if np.isnan(first).all():
                self.unsorted.append(channel)
            else:
                self._begin(context, name, channel, _offset(context, name, first[~np.isnan(first)]), False)

    def _begin(self, context: Context, name: str, channel: int, offset: float, standard: bool) -> None:
        track, shape = self.names.number(name), (len(self.names.names),)
        self.tracks, self.channel_of = grown(self.tracks, shape, TRACK), grown(self.channel_of, shape, -1)
        self.tracks[track], self.series[track : track + 1], self.channel_of[track] = TRACK, SERIES, channel
        self.tracks["offset"][track], self.tracks["standard"][track] = offset, standard
        self.configure(context)


def _offset(context: Context, name: str, first: Floats) -> float:
    """What is added before taking logs, so that values near zero are not wild; 0 for no logs at all."""
    channel = context.settings.channel(name)
    signed = first.min() < 0 or _NO_TRUE_ZERO.search(f"{name} {channel.unit}".lower().replace("_", " "))
    if channel.scale == "linear" or (channel.scale == "auto" and signed):
        return 0.0
    return float(OFFSET_SHARE * (np.median(np.abs(first)) or np.abs(first).mean()) or 1.0)
