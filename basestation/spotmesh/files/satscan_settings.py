"""A SaTScan parameter file. Every setting is used, is known not to bear on the clusters, or is refused."""

import re
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from spotmesh.errors import InputError
from spotmesh.text import decode

# Each setting that is read, with SaTScan's default.
_USED = {
    "CaseFile": "", "ControlFile": "", "PopulationFile": "", "CoordinatesFile": "", "CoordinatesType": "1",
    "UseLocationsNetworkFile": "n", "LocationsNetworkFilename": "",
    "PrecisionCaseTimes": "1", "StartDate": "2000/1/1", "EndDate": "2000/12/31",
    "TimeAggregationUnits": "1", "TimeAggregationLength": "1",
    "AnalysisType": "1", "ModelType": "0", "ScanAreas": "1",
    "StudyPeriodCheckType": "0", "GeographicalCoordinatesCheckType": "0",
    "MaxSpatialSizeInPopulationAtRisk": "50", "UseDistanceFromCenterOption": "n",
    "MaxSpatialSizeInDistanceFromCenter": "1",
    "MinimumTemporalClusterSize": "1", "MaxTemporalSizeInterpretation": "0", "MaxTemporalSize": "50",
    "MinimumCasesInHighRateClusters": "2", "MinimumCasesInLowRateClusters": "0",
    "PValueReportType": "0", "EarlyTerminationThreshold": "50", "ReportGumbel": "n", "MonteCarloReps": "999",
    "NumberParallelProcesses": "0",
}  # fmt: skip

# Settings that are supported only at one value: in any analysis, and in one kind.
_ALWAYS = {
    "n": "UseGridFile UseNeighborsFile UseMetaLocationsFile UseMaxCirclePopulationFileOption "
    "RiskLimitHighClusters RiskLimitLowClusters AdjustForWeeklyTrends UseAdjustmentsByRRFile IterativeScan "
    "PerformStandardDrilldown PerformBernoulliDrilldown CalculateOliveira PerformPowerEvaluation "
    "UseReportOnlySmallerClusters",
    "0": "MultipleCoordinatesType SpatialWindowShapeType IsotonicScan TimeTrendAdjustmentType "
    "SpatialAdjustmentType CriteriaForReportingSecondaryClusters SimulatedDataMethodType",
    "1": "PurposeLocationsNetworkFile",
}
_IN_SPACE = {"n": "ReportGiniClusters", "y": "ReportHierarchicalClusters"}
_OVER_TIME = {"n": "IncludePurelyTemporal IncludePurelySpatial"}
_BY_ANALYSIS = {
    "1": [_IN_SPACE],
    "3": [_OVER_TIME, {"0": "IncludeClusters"}],
    "4": [_OVER_TIME, {"n": "AdjustForEarlierAnalyses", "0": "ProspectiveFrequencyType"}],
}

# These only shape SaTScan's own output, or belong to a switch above that must be off.
_HARMLESS_SECTIONS = {
    "output", "temporal output", "other output", "line list", "notifications", "run options", "system",
    "elliptic scan", "polygons", "power evaluation", "power simulations", "cluster drilldown",
    "spatial output",
}  # fmt: skip
_HARMLESS = re.compile(
    r"GridFile|MultipleDataSetsPurposeType|DataSet1-Name|NeighborsFilename|MetaLocationsFilename"
    r"|MultipleLocationsFile|MaxSpatialSizeInMaxCirclePopulationFile|MaxCirclePopulationFile"
    r"|NonCompactnessPenalty|Interval(Start|End)Range|RiskThreshold(High|Low)Clusters"
    r"|TimeTrend(Percentage|Type)|TimeStratifiedAdjLength|AdjustmentsByKnownRelativeRisksFilename"
    r"|ProspectiveStartDate|ProspectiveFrequency|IterativeScanMax(Iterations|PValue)"
    r"|NumBootstrapReplications|OliveiraPvalueCutoff",
    re.IGNORECASE,
)
_SPELLINGS = {"yes": "y", "true": "y", "no": "n", "false": "n"}


@dataclass(frozen=True)
class Settings:
    file: Path
    entries: dict[str, tuple[str, int]]
    """Each value and its line, by lower-case name."""
    notes: list[str]

    def text(self, name: str) -> str:
        return self.entries[name.lower()][0] if name.lower() in self.entries else _USED[name]

    def error(self, name: str, cause: str) -> InputError:
        return InputError(
            f"{name}={self.text(name)} {cause}", self.file, self.entries.get(name.lower(), ("", None))[1]
        )

    def choice(self, name: str, meanings: dict[str, str]) -> str:
        if self.text(name) not in meanings:
            supported = ", ".join(f"{value} ({meaning})" for value, meaning in meanings.items())
            raise self.error(name, f"is not supported: use {supported}")
        return meanings[self.text(name)]

    def is_on(self, name: str) -> bool:
        if not (self.equals(name, "y") or self.equals(name, "n")):
            raise self.error(name, "must be y or n")
        return self.equals(name, "y")

    def equals(self, name: str, wanted: str) -> bool:
        value = self.text(name).lower()
        return wanted in (_SPELLINGS.get(value, value), {"0": "n", "1": "y"}.get(value))

    def number(self, name: str, low: float, high: float = 1e15) -> float:
        if (
            not re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", self.text(name))
            or not low <= float(self.text(name)) <= high
        ):
            raise self.error(name, f"must be a number from {low:g} to {high:g}")
        return float(self.text(name))

    def whole(self, name: str, low: int, high: float = 1e9) -> int:
        if self.number(name, low, high) % 1:
            raise self.error(name, "must be a whole number")
        return int(self.number(name, low, high))

    def path(self, name: str) -> Path:
        """A project that has moved often still names the folder that it came from."""
        given = self.text(name)
        named, beside = (
            self.file.parent / given.replace("\\", "/"),
            self.file.parent / PureWindowsPath(given).name,
        )
        if not beside.is_file():  # Windows does not mind the case of a name
            alike = (file for file in self.file.parent.iterdir() if file.name.lower() == beside.name.lower())
            beside = min(alike, default=beside)
        if not (named.is_file() or beside.is_file()):
            raise self.error(name, "names no file that exists")
        if not named.is_file():
            self.notes.append(f"{name}={given} does not exist, so {beside} was read")
        return named if named.is_file() else beside


def read_settings(file: Path) -> Settings:
    settings, section = Settings(file, {}, []), ""
    switches = [table for tables in ([_ALWAYS], *_BY_ANALYSIS.values()) for table in tables]
    known = {
        name.lower()
        for name in [
            *_USED,
            *(name for table in switches for names in table.values() for name in names.split()),
        ]
    }
    for number, line in enumerate(map(str.strip, decode(file.read_bytes(), file).split("\n")), 1):
        name, equals, value = (part.strip() for part in line.partition("="))
        if line.startswith("[") and line.endswith("]"):
            section = line[1:-1].strip().lower()
        elif line and not line.startswith((";", "#")):
            if not equals:
                raise InputError(
                    f"{line[:40]!r} is not a SaTScan setting of the form Name=value", file, number
                )
            if name.lower() in settings.entries:
                raise InputError(f"{name} is set twice", file, number)
            settings.entries[name.lower()] = value, number
            if value and not (
                name.lower() in known or section in _HARMLESS_SECTIONS or _HARMLESS.fullmatch(name)
            ):
                raise settings.error(name, "is not supported, and could change the answer")
    _refuse_switches(settings)
    return settings


def _refuse_switches(settings: Settings) -> None:
    for table in (_ALWAYS, *_BY_ANALYSIS.get(settings.text("AnalysisType"), ())):
        for wanted, names in table.items():
            for name in names.split():
                if (
                    name.lower() in settings.entries
                    and settings.text(name)
                    and not settings.equals(name, wanted)
                ):
                    raise settings.error(
                        name,
                        f"is not supported, and would change the answer: set it to {wanted} to go without",
                    )
