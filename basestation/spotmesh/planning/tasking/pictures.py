"""The page for `spotmesh task`."""

from pathlib import Path

import numpy as np
import plotly.graph_objects as go

from spotmesh.planning.tasking.places import Survey
from spotmesh.reports import sitemap
from spotmesh.reports.page import Section, write_page

_CELLS = 70


def write_survey(path: Path, survey: Survey) -> None:
    stops = np.array([place.coordinates for place in survey.places]).reshape(-1, 2)
    stops = stops if survey.start is None else np.vstack([survey.start, stops])
    figure = sitemap.site_map(
        survey.samples, survey.membership, "Membership", paths=[sitemap.Path("Route", stops)]
    )
    figure.add_trace(_outline(survey))
    for number, place in enumerate(survey.places, 1):
        figure.add_annotation(
            x=place.coordinates[0], y=place.coordinates[1], text=str(number), yshift=14, showarrow=False
        )
    text = "Samples by their membership rating, the hotspot's likely outline, and the way to go."
    sections = [Section("Map", text, figure), Section("Places", table=survey.table())]
    write_page(path, "Where to sample next", sections, survey.summary)


def _outline(survey: Survey) -> go.Contour:
    low, high = survey.samples.to_coordinates(survey.area)
    across, up = np.linspace(low, high, _CELLS).T
    ratings = survey.rating_at(np.stack(np.meshgrid(across, up), axis=-1)).reshape(_CELLS, _CELLS)
    return go.Contour(
        x=across,
        y=up,
        z=ratings.round(3),
        name="Likely outline",
        contours={"type": "constraint", "operation": "<", "value": 0.5},
        fillcolor="rgba(0,114,178,0.14)",
        line={"color": "#0072b2", "width": 2},
        hoverinfo="skip",
    )
