"""A SaTScan project (.prm with .cas, .ctl, .pop, .geo and .nwk) as the arguments of a scan."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spotmesh.errors import suggestion
from spotmesh.files.satscan_records import Records, amount, count, number, read_records
from spotmesh.files.satscan_settings import Settings, read_settings
from spotmesh.files.satscan_times import Study, shortest_of, study_of
from spotmesh.network import EARTH_RADIUS, Network
from spotmesh.scanning.monte_carlo import ENOUGH_TO_STOP
from spotmesh.scanning.options import MOST_CELLS, MOST_REPLICATES
from spotmesh.units import count_of

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
_KILOMETRE = EARTH_RADIUS / 6367
"""In our metres, because SaTScan's Earth has a radius of 6,367 km."""
_ANALYSES = {"1": "purely spatial", "3": "retrospective", "4": "prospective"}
_MODELS = {"0": "poisson", "1": "bernoulli", "2": "permutation", "5": "normal"}


def read_project(file: Path) -> tuple[dict[str, Any], list[str]]:
    """The arguments of the project's scan, and what the user should be told about them."""
    settings = read_settings(file)
    analysis, model = settings.choice("AnalysisType", _ANALYSES), settings.choice("ModelType", _MODELS)
    study = study_of(settings, analysis != "purely spatial")
    geographic = settings.choice("CoordinatesType", {"0": "x,y", "1": "lat,lon"}) == "lat,lon"
    network = _network(settings, geographic)
    if len(network.sites) * len(study.steps.labels) > MOST_CELLS:
        raise settings.error("TimeAggregationLength", f"makes more than {MOST_CELLS:,} sites by steps")
    arguments = (
        _Project(settings, study, network).data(model)
        | _limits(settings, model, geographic)
        | _inference(settings)
    )
    arguments |= {
        "model": model,
        "network": network,
        "method": "circular" if network.edges is None else "network",
    }
    if analysis != "purely spatial":
        arguments |= {"prospective": analysis == "prospective", "min_duration": shortest_of(settings)}
        arguments |= {
            "max_duration": study.longest,
            "step_labels": study.steps.labels,
            "step_seconds": study.steps.seconds,
        }
    return arguments, settings.notes


def _limits(settings: Settings, model: str, geographic: bool) -> dict[str, Any]:
    direction = settings.choice("ScanAreas", {"1": "high", "2": "low", "3": "both"})
    fewest, fewest_low = (settings.whole(f"MinimumCasesIn{side}RateClusters", 0) for side in ("High", "Low"))
    if model == "normal" and direction == "low":
        fewest = max(2, fewest_low)
    elif direction != "high" and (max(2, fewest_low) != fewest if model == "normal" else fewest_low):
        raise settings.error("MinimumCasesInLowRateClusters", "is not supported, and would change the answer")
    share = settings.number("MaxSpatialSizeInPopulationAtRisk", 1e-9, 100) / 100
    limits: dict[str, Any] = {"direction": direction, "min_cases": fewest, "max_share": share}
    if settings.is_on("UseDistanceFromCenterOption"):
        limits["max_radius"] = settings.number("MaxSpatialSizeInDistanceFromCenter", 1e-12) * (
            _KILOMETRE if geographic else 1
        )
    return limits


def _inference(settings: Settings) -> dict[str, Any]:
    kind = settings.choice("PValueReportType", {"0": "default", "1": "standard", "2": "early", "3": "gumbel"})
    if kind == "early" and settings.whole("EarlyTerminationThreshold", 1) != ENOUGH_TO_STOP:
        raise settings.error("EarlyTerminationThreshold", f"is not supported: only {ENOUGH_TO_STOP} is")
    return {
        "replicates": settings.whole("MonteCarloReps", 0, MOST_REPLICATES),
        "early_stop": kind == "early",
        "gumbel": kind == "gumbel" or settings.is_on("ReportGumbel"),
        "threads": settings.whole("NumberParallelProcesses", 0, 1024) or None,
    }


def _network(settings: Settings, geographic: bool) -> Network:
    by_paths = settings.is_on("UseLocationsNetworkFile")
    places = (
        {}
        if by_paths and not settings.text("CoordinatesFile")
        else _places(read_records(settings.path("CoordinatesFile")), geographic)
    )
    if not by_paths:
        return Network(tuple(places), np.array(list(places.values())), geographic)
    links = read_records(settings.path("LocationsNetworkFilename"))
    links.expect(1, 3, "location [neighbour [distance]]")
    for row, words in enumerate(links.rows):
        if len(words) == 2 and not (words[0] in places and words[1] in places):
            raise links.error("a link with no distance needs the coordinates of both its ends", row)
    sites = {
        site: index
        for index, site in enumerate(
            dict.fromkeys([*places, *(site for words in links.rows for site in words[:2])])
        )
    }
    links = links.take(np.array([len(words) > 1 for words in links.rows]))
    edges = np.array([[sites[site] for site in words[:2]] for words in links.rows], np.int64).reshape(-1, 2)
    given, lengths = np.array([len(words) == 3 for words in links.rows], bool), np.full(len(edges), np.nan)
    lengths[given] = links.take(given).column(2, amount, "a distance") * (_KILOMETRE if geographic else 1)
    if len(places) < len(sites) and not given.all():
        raise links.error(
            "some locations have no coordinates, so every link needs a distance", int(given.argmin())
        )
    coordinates = np.array([places.get(site, (np.nan, np.nan)) for site in sites])
    return Network(tuple(sites), coordinates, geographic, edges, lengths)


def _places(records: Records, geographic: bool) -> dict[str, tuple[float, float]]:
    records.expect(3, 3, "location latitude longitude" if geographic else "location x y")
    points = np.column_stack(
        [records.column(axis, number, "a number") for axis in ((2, 1) if geographic else (1, 2))]
    )
    places: dict[str, tuple[float, float]] = {}
    for row, (words, (x, y)) in enumerate(zip(records.rows, points.tolist(), strict=True)):
        if geographic and (abs(x) > 180 or abs(y) > 90):
            raise records.error("these are no latitude and longitude: should CoordinatesType be 0?", row)
        if places.setdefault(words[0], (x, y)) != (x, y):
            raise records.error(f"the location {words[0]!r} is listed twice, at different places", row)
    return places


@dataclass(frozen=True, eq=False)
class _Events:
    """The lines of a case or control file."""

    records: Records
    site: Integers
    step: Integers
    count: Floats


@dataclass(frozen=True, eq=False)
class _Project:
    settings: Settings
    study: Study
    network: Network

    @property
    def _fixed(self) -> int:
        """The words that every line of a case file begins with."""
        return 2 if self.study.precision == "none" else 3

    def data(self, model: str) -> dict[str, Any]:
        if model == "normal":
            events = self._events("CaseFile", 1, " value (weights are not supported)")
            if events.count.sum() > MOST_CELLS:
                raise self.settings.error("CaseFile", f"has more than {MOST_CELLS:,} values")
            columns = {
                "values": events.records.column(self._fixed, number, "a number"),
                "site": events.site,
                "step": events.step,
            }
            return {
                name: np.repeat(column, events.count.astype(np.int64)) for name, column in columns.items()
            }
        if model == "poisson":
            events = self._events("CaseFile", None, " [covariates]")
            return {"cases": self._table(events), "expected": self._expected(events)}
        names = {"cases": "CaseFile"} | ({"controls": "ControlFile"} if model == "bernoulli" else {})
        layout = f" (covariates are not supported in the {model} model)"
        return {role: self._table(self._events(name, 0, layout)) for role, name in names.items()}

    def _table(self, events: _Events) -> Floats:
        table = np.zeros((len(self.network.sites), len(self.study.steps.labels)))
        np.add.at(table, (events.site, events.step), events.count)
        return table

    def _events(self, name: str, further: int | None, layout: str) -> _Events:
        records = read_records(self.settings.path(name))
        words = self._fixed + (max(0, len(records.rows[0]) - self._fixed) if further is None else further)
        records.expect(words, words, "location count" + " date" * (self._fixed == 3) + layout)
        records = self._located(records)
        step = np.zeros(len(records.rows), np.int64)
        if self._fixed == 3:
            step = self.study.steps.of(self.study.case_times(records))
            inside = (step >= 0) & (step < len(self.study.steps.labels))
            records, step = (
                self._only(records, inside, "StudyPeriodCheckType", "lies outside the study period"),
                step[inside],
            )
        return _Events(
            records, self._sites(records), step, records.column(1, count, "a whole number of zero or more")
        )

    def _sites(self, records: Records) -> Integers:
        return np.array([self.network.index.get(words[0], -1) for words in records.rows], np.int64)

    def _located(self, records: Records) -> Records:
        known = self._sites(records) >= 0
        name = records.rows[int(known.argmin())][0]
        cause = (
            ""
            if known.all()
            else f"names {name!r}, which has no coordinates ({suggestion(name, self.network.sites)})"
        )
        return self._only(records, known, "GeographicalCoordinatesCheckType", cause)

    def _only(self, records: Records, kept: NDArray[np.bool_], check: str, cause: str) -> Records:
        if kept.all():
            return records
        error = records.error(f"this line {cause}", int(kept.argmin()))
        if self.settings.choice(check, {"0": "strict", "1": "relaxed"}) == "strict" or not kept.any():
            raise error
        self.settings.notes.append(
            f"{error}; {count_of(int((~kept).sum()), 'such line')} left out, as {check}=1 asks"
        )
        return records.take(kept)

    def _population(self, covariates: int) -> Records:
        records = read_records(self.settings.path("PopulationFile"))
        layout = f"location date population, and {count_of(covariates, 'covariate')} as in the case file"
        records.expect(3 + covariates, 3 + covariates, layout)
        return self._located(records)

    def _expected(self, events: _Events) -> Floats:
        """Indirect standardisation: each category of the covariates has its own overall rate."""
        records = self._population(len(events.records.rows[0]) - self._fixed)
        categories: dict[tuple[str, ...], int] = {}
        category = np.array(
            [categories.setdefault(tuple(words[3:]), len(categories)) for words in records.rows]
        )
        of_cases = np.array(
            [categories.get(tuple(words[self._fixed :]), len(categories)) for words in events.records.rows]
        )
        people, (date, exposure) = (
            records.column(2, amount, "a population"),
            self.study.exposure_by_date(records),
        )
        at_risk = np.bincount(category, people * exposure.sum(axis=1)[date], len(categories) + 1)
        rate = np.bincount(of_cases, events.count, len(at_risk)) / np.where(at_risk > 0, at_risk, np.inf)
        by_date = np.zeros((len(self.network.sites), len(exposure)))
        np.add.at(by_date, (self._sites(records), date), people * rate[category])
        expected = by_date @ exposure
        if (
            nobody := (events.count > 0)
            & ((at_risk[of_cases] == 0) | (expected[events.site, events.step] == 0))
        ).any():
            raise events.records.error(
                f"{records.file.name} has no population for these cases", int(nobody.argmax())
            )
        return expected
