"""One HTML file that needs no server and no internet."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader
from markupsafe import Markup

PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#8a8f98")
"""Okabe and Ito's colours, which colour-blind eyes tell apart."""


@dataclass(frozen=True)
class Section:
    heading: str
    text: str = ""
    figure: Any = None
    """A plotly figure. plotly reads tags in its labels, so pass users' text through `label`."""
    table: tuple[Sequence[str], Iterable[Sequence[object]]] | None = None
    """Column names, and rows."""
    html: Markup | None = None


def label(text: str) -> str:
    """Users' text as plotly must be given it to show it unchanged."""
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def write_page(path: str | PathLike[str], title: str, sections: Sequence[Section], lead: str = "") -> None:
    figures = [None if section.figure is None else _styled(section.figure) for section in sections]
    library = ""
    if any(figures):
        from plotly.offline import get_plotlyjs

        library = get_plotlyjs()
    pages = Environment(loader=PackageLoader("spotmesh.reports", "."), autoescape=True, trim_blocks=True)
    page = pages.get_template("page.html").render(
        title=title, lead=lead, sections=zip(sections, figures, strict=True), plotly=Markup(library)
    )
    Path(path).write_text(page, "utf-8")


def _styled(figure: Any) -> str:
    """The figure as JSON, in colours that read on a light page and on a dark one."""
    axis = {
        "gridcolor": "rgba(128,136,148,.22)",
        "zerolinecolor": "rgba(128,136,148,.45)",
        "automargin": True,
    }
    look = {
        "colorway": PALETTE,
        "paper_bgcolor": "rgba(0,0,0,0)",
        "plot_bgcolor": "rgba(0,0,0,0)",
        "font": {"family": "system-ui, sans-serif"},
        "margin": {"l": 56, "r": 16, "t": 36, "b": 48},
        "xaxis": axis,
        "yaxis": axis,
    }
    return str(figure.update_layout(template={"layout": look}).to_json())
