"""The page for `spotmesh place`."""

from pathlib import Path

import numpy as np
import plotly.graph_objects as go

from spotmesh.planning.placement.plan import Plan
from spotmesh.reports.page import Section, write_page
from spotmesh.reports.sitemap import Group, site_map


def write_plan(path: Path, plan: Plan) -> None:
    text = (
        "Found by adding and swapping sensors, whatever they cost. Where the line flattens, more buy little."
    )
    sections = [Section("Benefit against the number of sensors", text, _curve(plan))]
    network = plan.problem.network
    if np.isfinite(network.coordinates).any() and plan.sites.keys() <= network.index.keys():
        sections.append(Section("Map", "Every site, with the chosen ones ringed.", _map(plan)))
    if mesh := plan.mesh:
        roles = {"Sensors": list(plan.sites), "Relays": mesh.relays, "Gateway": [mesh.gateway]}
        groups = [
            Group(role, [mesh.network.index[site] for site in sites], False) for role, sites in roles.items()
        ]
        sections.append(Section("Radio mesh", mesh.summary, site_map(mesh.network, groups=groups)))
    sections.append(Section("Sensors", " ".join(f"Note: {note}." for note in plan.notes), table=plan.table()))
    write_page(path, "Where to put sensors", sections, plan.summary)


def _curve(plan: Plan) -> go.Figure:
    counts, values = zip(*plan.curve, strict=True)
    new = [len(plan.sensors) - len(plan.installed)]
    figure = go.Figure(go.Scatter(x=counts, y=values, mode="lines+markers", name="Best found"))
    figure.add_scatter(x=new, y=[plan.objective], mode="markers", marker={"size": 14}, name="This plan")
    if plan.gap:
        figure.add_scatter(x=new, y=[plan.bound], mode="markers", marker={"symbol": "x"}, name="Its bound")
    return figure.update_layout(xaxis_title="New sensors", yaxis={"title": plan.label, "rangemode": "tozero"})


def _map(plan: Plan) -> go.Figure:
    network, sites = plan.problem.network, dict[str, list[int]]()
    for sensor in plan.chosen:
        role = f"{'Installed' if sensor.installed else 'New'} {sensor.type or 'sensors'}"
        sites.setdefault(role, []).append(network.index[sensor.site])
    return site_map(network, groups=[Group(role, members, outline=False) for role, members in sites.items()])
