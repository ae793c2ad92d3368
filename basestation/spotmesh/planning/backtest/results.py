"""What a backtest found."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from statistics import fmean, median
from typing import Any, Literal

from spotmesh.planning.backtest.events import PAST_LIMIT, SHAPES, Event
from spotmesh.planning.backtest.trials import Catch
from spotmesh.units import DAY, HOUR, MINUTE, count_of, describe_duration, iso

COLUMNS = (
    "Setting",
    "False alarms",
    "A week",
    "In alarm",
    "Events",
    "Caught",
    "Delay",
    "Precision",
    "Recall",
)


def unit_for(seconds: float) -> tuple[float, str]:
    units = ((DAY, "d"), (HOUR, "h"), (MINUTE, "min"))
    return next((unit for unit in units if seconds >= unit[0]), (1.0, "s"))


def _delay(seconds: float) -> str:
    """Finer than a rounded duration, since settings differ by parts of a step."""
    size, name = unit_for(seconds)
    return f"{seconds / size:.1f} {name}"


@dataclass(frozen=True)
class Score:
    """Over some events. The last three are over those that were caught, and None if none was."""

    events: int
    caught: float
    delay: float | None
    """The median, in seconds."""
    precision: float | None
    """Of the sites that the alarm named as it opened."""
    recall: float | None

    @classmethod
    def of(cls, catches: Sequence[Catch | None]) -> "Score":
        hits = [catch for catch in catches if catch]
        if not hits:
            return cls(len(catches), 0.0, None, None, None)
        shares = fmean(hit.precision for hit in hits), fmean(hit.recall for hit in hits)
        return cls(len(catches), len(hits) / len(catches), median(hit.delay for hit in hits), *shares)

    def cells(self) -> tuple[str, ...]:
        if self.delay is None:
            return str(self.events), "0%", "-", "-", "-"
        shares = (f"{share:.0%}" for share in (self.precision, self.recall))
        return str(self.events), f"{self.caught:.0%}", _delay(self.delay), *shares


@dataclass(frozen=True)
class Outcome:
    """One budget, or one rule."""

    name: str
    kind: Literal["budget", "rule"]
    false_alarms: int
    """Alarms on the recording as it is. Any real event in it counts here too."""
    per_week: float
    time_in_alarm: float
    overall: Score
    """A rule's is over the events that pass the limit, since it is not meant to see the others."""
    by_size: dict[str, Score]
    by_shape: dict[str, Score]

    @classmethod
    def of(
        cls,
        name: str,
        kind: Literal["budget", "rule"],
        alarms: Sequence[tuple[float, float]],
        watched: float,
        results: Sequence[tuple[Event, Catch | None]],
    ) -> "Outcome":
        """`alarms` are the times at which each opened and cleared, within `watched` seconds."""
        meant = [pair for pair in results if kind == "budget" or pair[0].size == PAST_LIMIT]
        covered, until = 0.0, -float("inf")
        for opened, cleared in sorted(alarms):
            covered, until = covered + max(cleared - max(opened, until), 0), max(until, cleared)
        by_size = _scores(results, lambda event: event.size, _size_order)
        by_shape = _scores(meant, lambda event: event.shape, list(SHAPES).index)
        overall = Score.of([catch for _, catch in meant])
        rates = len(alarms) * 7 * DAY / watched, min(covered / watched, 1.0)
        return cls(name, kind, len(alarms), *rates, overall, by_size, by_shape)


def _size_order(size: str) -> float:
    return float("inf") if size == PAST_LIMIT else float(size.split()[0])


def _scores(
    results: Sequence[tuple[Event, Catch | None]],
    group: Callable[[Event], str],
    order: Callable[[str], float],
) -> dict[str, Score]:
    names = sorted({group(event) for event, _ in results}, key=order)
    return {name: Score.of([catch for event, catch in results if group(event) == name]) for name in names}


@dataclass(frozen=True)
class Backtest:
    channel: str
    unit: str
    step: float
    start: float
    """With `end`, the part that is scored. What comes before it is for learning."""
    end: float
    noise: float
    """At the median site, in the channel's units."""
    events: list[Event]
    outcomes: list[Outcome]

    @property
    def summary(self) -> str:
        length = describe_duration(self.events[0].end - self.events[0].start)
        return (
            f"{count_of(len(self.events), 'made-up event')} of {length} each in {self.channel}, between "
            f"{iso(self.start)} and {iso(self.end)}, at steps of {describe_duration(self.step)}. "
            f"The noise at a typical site is {f'{self.noise:.3g} {self.unit}'.strip()}."
        )

    def table(self) -> tuple[Sequence[str], list[tuple[str, ...]]]:
        costs = (
            (o.name, str(o.false_alarms), f"{o.per_week:.2g}", f"{o.time_in_alarm:.1%}")
            for o in self.outcomes
        )
        return COLUMNS, [cost + o.overall.cells() for cost, o in zip(costs, self.outcomes, strict=True)]

    def caught_by(self, group: Literal["by_size", "by_shape"]) -> tuple[Sequence[str], list[tuple[str, ...]]]:
        """The share caught, with the median delay."""
        names = list(getattr(self.outcomes[0], group))
        rows = [(o.name, *(_caught(getattr(o, group).get(name)) for name in names)) for o in self.outcomes]
        return ("Setting", *names), rows

    def as_json(self) -> dict[str, Any]:
        events = [
            {
                "start": iso(e.start),
                "end": iso(e.end),
                "shape": e.shape,
                "size": e.size,
                "sites": list(e.sites),
            }
            for e in self.events
        ]
        spelt = {"start": iso(self.start), "end": iso(self.end), "events": events}
        return vars(self) | spelt | {"outcomes": [asdict(outcome) for outcome in self.outcomes]}


def _caught(score: Score | None) -> str:
    if score is None:
        return "-"
    return f"{score.caught:.0%}" + ("" if score.delay is None else f" in {_delay(score.delay)}")
