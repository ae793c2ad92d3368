"""A result as JSON and GeoJSON, with sites and steps under their own names."""

from __future__ import annotations

from math import isfinite
from typing import TYPE_CHECKING, Any

from spotmesh.errors import InputError
from spotmesh.scanning.compiled import Floats, Integers

if TYPE_CHECKING:
    from spotmesh.scanning.result import Cluster, Result

ALWAYS = ["sites", "llr", "p_value", "statistic", "observed", "expected", "relative_risk", "direction"]


def _plain(value: Any) -> Any:
    """JSON has no word for NaN or infinity."""
    return None if isinstance(value, float) and not isfinite(value) else value


def _names(result: Result, sites: Integers) -> list[str]:
    ids = result.network.sites
    return [ids[site] for site in sites.tolist()]


def _by_site(result: Result, chances: Floats) -> dict[str, float]:
    return {
        site: round(chance, 4)
        for site, chance in zip(result.network.sites, chances.tolist(), strict=True)
        if chance >= 5e-5
    }


def _rings(cluster: Cluster) -> list[Any]:
    return [[ring.tolist() for ring in polygon] for polygon in cluster.polygons]


def cluster_fields(result: Result, cluster: Cluster) -> dict[str, Any]:
    fields = {name: value for name, value in vars(cluster).items() if name in ALWAYS or value is not None}
    fields["sites"] = _names(result, cluster.sites)
    del fields["polygons"]
    if cluster.centre is not None:
        fields["centre"] = result.network.sites[cluster.centre]
    if cluster.start is not None and cluster.end is not None and cluster.slices:
        fields["start"], fields["end"] = result.period(cluster)
        labels = result.steps[cluster.start : cluster.end + 1]
        fields["slices"] = {
            label: _names(result, sites) for label, sites in zip(labels, cluster.slices, strict=True)
        }
        if all(len(sites) == len(cluster.sites) for sites in cluster.slices):
            del fields["slices"]
    return fields


def _cluster_json(result: Result, cluster: Cluster) -> dict[str, Any]:
    return {name: _plain(value) for name, value in cluster_fields(result, cluster).items()}


def as_json(result: Result) -> dict[str, Any]:
    clusters = [
        _cluster_json(result, cluster) | ({"polygons": _rings(cluster)} if cluster.polygons else {})
        for cluster in result.clusters
    ]
    document: dict[str, Any] = {
        "method": result.method,
        "model": result.model,
        "replicates": len(result.null_statistics),
        "clusters": clusters,
        "notes": list(result.notes),
    }
    if result.step_seconds:
        document["step_seconds"] = result.step_seconds
    if result.diagnostics:
        document["diagnostics"] = {name: _plain(value) for name, value in result.diagnostics.items()}
    if result.posterior is not None:
        document["posterior"] = _by_site(result, result.posterior)
    if kept := result.confidence_set:
        zones = [
            {"locus": locus, "sites": _names(result, zone)}
            for zone, locus in zip(kept.zones, kept.loci.tolist(), strict=True)
        ]
        document["confidence_set"] = {
            "level": kept.level,
            "zones": zones,
            "membership": _by_site(result, kept.membership),
        }
    return document


def site_columns(result: Result) -> dict[str, list[Any]]:
    columns = {
        "site": list(result.network.sites),
        "cluster": [rank or None for rank in result.labels().tolist()],
        "observed": result.observed.tolist(),
        "expected": result.expected.tolist(),
    } | ({} if result.membership is None else {"membership": result.membership.round(4).tolist()})
    return {name: [_plain(cell) for cell in column] for name, column in columns.items()}


def as_geojson(result: Result) -> dict[str, Any]:
    """A feature for each cluster, then a point for each site. Coordinates are the input's own."""
    coordinates = result.layout.coordinates
    if coordinates is None:
        raise InputError("GeoJSON needs each site's coordinates")
    features = []
    for rank, cluster in enumerate(result.clusters, 1):
        kind, points = "MultiPoint", coordinates[cluster.sites].tolist()
        if cluster.polygons:
            kind, points = "MultiPolygon", _rings(cluster)
        features.append(_feature(kind, points, {"cluster": rank} | _cluster_json(result, cluster)))
    columns = site_columns(result)
    for site, point in enumerate(coordinates.tolist()):
        features.append(_feature("Point", point, {name: column[site] for name, column in columns.items()}))
    return {"type": "FeatureCollection", "features": features}


def _feature(kind: str, coordinates: list[Any], properties: dict[str, Any]) -> dict[str, Any]:
    return {
        "type": "Feature",
        "geometry": {"type": kind, "coordinates": coordinates},
        "properties": properties,
    }
