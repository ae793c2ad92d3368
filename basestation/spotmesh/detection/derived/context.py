"""Watch a target against a context stream, chosen by mutual information (Peter, Najmi and Burkom 2007)."""

import numpy as np

from spotmesh.detection.derived.arrays import Floats, Saved, Window, grown
from spotmesh.detection.derived.information import mutual_information, normalised

ENOUGH = 0.25
"""Normalised information. Here a ratio of two equally noisy streams begins to be calmer than either."""
LOYALTY = 0.05
"""The present choice counts for this much more, so that it does not flap."""
FIRST_CHOICE, HISTORY = 28, 112
"""In steps."""
MOST_SITES = 32
"""A choice rests on an even sample of this many."""
LOSS_STEPS = 28


class Stream(Saved):
    """A channel as a context: a multiple of its first level at each site."""

    def __init__(self) -> None:
        self.multiples = Window(HISTORY)
        self.first, self.seen, self.last = np.zeros((3, 0))

    def add(self, values: Floats) -> None:
        """Only values above zero can divide. A site keeps its last multiple, or borrows the network's."""
        self.first, self.seen = grown(self.first, len(values)), grown(self.seen, len(values))
        self.last, usable = grown(self.last, len(values), 1.0), values > 0
        young = usable & (self.seen < FIRST_CHOICE)
        self.seen += young
        self.first[young] += (values[young] - self.first[young]) / self.seen[young]
        self.last[usable] = values[usable] / self.first[usable]
        if usable.any() and not self.seen.all():
            self.last[self.seen == 0] = np.median(self.last[usable])
        self.multiples.add(self.last)


class Choice(Saved):
    """Which context a target is divided by: the one stated, or with `auto` the most informative, if any."""

    def __init__(self, stated: str) -> None:
        self.stated = stated
        self.history = Window(HISTORY)
        self.chosen, self.best, self.information = np.array(""), np.array(""), np.array(np.nan)
        self.due = np.array(FIRST_CHOICE)

    @property
    def name(self) -> str:
        return str(self.chosen) if self.stated == "auto" else self.stated

    def review(self, streams: dict[str, Stream]) -> None:
        if self.history.added < self.due:
            return
        self.due += min(self.history.added // 4, HISTORY)
        candidates = streams if self.stated == "auto" else streams.keys() & {self.stated}
        judged = {name: self._judge(streams[name]) for name in sorted(candidates)}
        judged = {name: pair for name, pair in judged.items() if np.isfinite(pair[0])}
        merit = {name: shared + LOYALTY * (name == self.name) for name, (shared, _) in judged.items()}
        fit = [name for name, (_, calmer) in judged.items() if calmer and merit[name] > ENOUGH]
        if judged:
            best = max(fit or judged, key=merit.__getitem__)
            self.best, self.chosen = np.array(best), np.array(best if fit else "")
            self.information = np.array(judged[best][0])

    def _judge(self, stream: Stream) -> tuple[float, bool]:
        """The median site's information, and whether its ratio is calmer than the target alone.

        Information is blind to sign: a context that falls as the target rises would only add noise.
        """
        target = self.history.latest(HISTORY)
        sites = np.flatnonzero(np.isfinite(target).sum(axis=1) >= FIRST_CHOICE // 2)
        sites = sites[:: len(sites) // MOST_SITES + 1]
        target, context = target[sites], stream.multiples.latest(HISTORY)[sites]
        shared = normalised(mutual_information(target, context))
        if not (known := np.isfinite(shared)).any():
            return np.nan, False
        level = np.abs(target[known])
        logs = np.log(level + 0.1 * np.nanmean(level, axis=1, keepdims=True) + 1e-300)
        calming = np.nanvar(logs, axis=1) - np.nanvar(logs - np.log(context[known]), axis=1)
        return float(np.median(shared[known])), bool(np.median(calming) > 0)

    def note(self, target: str, streams: dict[str, Stream]) -> str:
        if self.stated not in (*streams, "auto"):
            return f"{target} is watched alone, because its context {self.stated} has no readings"
        how = f"{target} is watched " + (f"as a ratio to {self.name}" if self.name else "alone")
        if np.isnan(self.information):
            return f"{how}; there is too little of any context yet to judge it"
        shared = f"{how}; its normalised mutual information with {self.best} is {self.information:.2f}"
        if str(self.chosen):
            return shared
        return shared + (
            f", under the {ENOUGH} that a ratio needs"
            if self.information <= ENOUGH
            else ", but the ratio is no calmer"
        )


class InformationLoss(Saved):
    """(-dI/dt) / (1 - I) in a moving window, averaged over a few steps. It rises as two streams part."""

    def __init__(self) -> None:
        self.own, self.other, self.past = Window(LOSS_STEPS), Window(LOSS_STEPS), Window(LOSS_STEPS // 2)

    def __call__(self, own: Floats, other: Floats) -> Floats:
        self.own.add(own)
        self.other.add(other)
        nats = mutual_information(self.own.values, self.other.values)
        self.past.add(nats)
        # I = 1 - exp(-2 nats), so the loss is the rate at which twice the nats fall.
        loss = 2 * (self.past.latest(LOSS_STEPS // 2)[:, 0] - nats) / (LOSS_STEPS // 2 - 1)
        return np.where(np.isfinite(own + other), loss, np.nan)
