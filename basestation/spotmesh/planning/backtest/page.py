"""A backtest as a self-contained page."""

from collections.abc import Callable
from os import PathLike
from typing import Any

import plotly.graph_objects as go

from spotmesh.planning.backtest.results import Backtest, Outcome, Score, unit_for
from spotmesh.reports.page import PALETTE, Section, label, write_page

READING = (
    "False alarms are all those on the recording as it is, so a real event in it counts too. "
    "A rule is scored on the events that pass the limit. An event that only adds to an alarm already "
    "open counts as missed. Precision and recall are of the sites that an alarm named as it opened."
)
_SYMBOLS = ("diamond", "square", "triangle-up", "x", "star", "cross")
_SHARE = {"range": [-0.03, 1.05], "tickformat": ".0%"}


def write_backtest_page(path: str | PathLike[str], result: Backtest) -> None:
    length = result.events[0].end - result.events[0].start
    unit, word = unit_for(length / 3)
    delay = _against_false_alarms(
        result,
        lambda score: score.delay and score.delay / unit,
        title=f"Median delay ({word})",
        rangemode="tozero",
    )
    sections = [
        Section("Each budget and rule", READING, table=result.table()),
        Section(
            "Events caught",
            "Higher is better, and further left is quieter.",
            _against_false_alarms(result, lambda score: score.caught, title="Caught", **_SHARE),
            result.caught_by("by_size"),
        ),
        Section("Delay", "From the start of an event, among those caught. Confirmation costs time.", delay),
        Section(
            "Sites named",
            "Precision: those named are in the event. Recall: those in it are named.",
            _sites(result),
        ),
        Section(
            "By shape",
            "A rule that needs two sensors cannot catch an event at one.",
            table=result.caught_by("by_shape"),
        ),
    ]
    write_page(path, f"Backtest of {result.channel}", sections, lead=result.summary)


def _budgets(result: Backtest) -> list[Outcome]:
    return sorted((o for o in result.outcomes if o.kind == "budget"), key=lambda outcome: outcome.per_week)


def _against_false_alarms(
    result: Backtest, measure: Callable[[Score], float | None], **axis: Any
) -> go.Figure:
    """A line through the budgets for each size of event, and a mark for each rule."""
    figure, budgets = go.Figure(), _budgets(result)
    for number, size in enumerate(budgets[0].by_size):
        figure.add_scatter(
            x=[outcome.per_week for outcome in budgets],
            y=[measure(outcome.by_size[size]) for outcome in budgets],
            text=[label(outcome.name) for outcome in budgets],
            name=f"budgets, {size}",
            mode="lines+markers",
            line_color=PALETTE[number % len(PALETTE)],
        )
    for number, rule in enumerate(outcome for outcome in result.outcomes if outcome.kind == "rule"):
        marker = {"symbol": _SYMBOLS[number % len(_SYMBOLS)], "size": 12, "color": PALETTE[-1]}
        figure.add_scatter(
            x=[rule.per_week], y=[measure(rule.overall)], name=label(rule.name), mode="markers", marker=marker
        )
    return figure.update_layout(
        xaxis={"title": "False alarms a week", "rangemode": "tozero"}, yaxis=axis, showlegend=True
    )


def _sites(result: Backtest) -> go.Figure:
    names = [f"{label(outcome.name)}<br>{outcome.per_week:.2g} a week" for outcome in result.outcomes]
    figure = go.Figure()
    figure.add_bar(x=names, y=[outcome.overall.precision for outcome in result.outcomes], name="precision")
    figure.add_bar(x=names, y=[outcome.overall.recall for outcome in result.outcomes], name="recall")
    return figure.update_layout(yaxis=_SHARE)
