import json
import re

import pytest

from spotmesh import InputError, scan


def test_the_command_runs_a_project_and_options_override_it(cli, project):
    answer = json.loads(cli("scan", project("nyc_fever"), "--replicates", 99, "--json").stdout)
    assert (answer["method"], answer["model"], answer["replicates"]) == ("circular", "permutation", 99)
    assert answer["clusters"][0]["llr"] == pytest.approx(3.845418, abs=1e-6)


@pytest.mark.parametrize(
    "setting",
    [
        "AnalysisType=2",
        "ModelType=3",
        "SpatialWindowShapeType=1",
        "TimeTrendAdjustmentType=3",
        "UseGridFile=y",
        "IncludePurelySpatial=y",
        "IterativeScan=y",
        "CriteriaForReportingSecondaryClusters=5",
        "IncludeClusters=2",
        "AdjustForWeeklyTrends=y",
        "RiskLimitHighClusters=y",
        "CaseFile2=more.cas",
        "FromAFutureVersion=1",
        "MonteCarloReps=many",
        "MaxTemporalSize=1",
        "TimeAggregationUnits=3",
        "EndDate=1991/13/1",
        "CaseFile=gone.cas",
    ],
)
def test_what_would_change_the_answer_is_refused_by_name(project, setting):
    name, value = setting.split("=")
    file = project("nm_brain_cancer", **{name: value})
    with pytest.raises(InputError, match=re.escape(setting)) as refusal:
        scan(file)
    assert file.read_text().splitlines()[refusal.value.line - 1] == setting


def test_what_only_shapes_satscans_output_is_passed_over(project):
    plain = scan(project("humberside")).as_json()
    assert (
        scan(project("humberside", OutputShapefiles="y", EllipseShapes="2", GridFile="unused.grd")).as_json()
        == plain
    )


def test_a_project_that_has_moved_finds_its_files_and_says_so(project):
    result = scan(project("humberside", CaseFile=r"C:\Program Files\SaTScan\NHumberside.cas"))
    assert result.clusters[0].llr == pytest.approx(4.836516, abs=1e-6)
    assert "does not exist" in result.notes[0]


def test_file_names_are_found_in_either_case_and_a_data_file_points_to_its_project(project):
    file = project("humberside", CaseFile="NHUMBERSIDE.CAS")
    assert scan(file, replicates=0).clusters[0].llr == pytest.approx(4.836516, abs=1e-6)
    with pytest.raises(InputError, match=r"scan the project's \.prm"):
        scan(file.with_name("NHumberside.cas"))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("Nowhere 1 1980 2 2", "'Nowhere', which has no coordinates"),
        ("Grant -1 1980 2 2", "'-1' is not a whole number"),
        ("Grant 1 1999 2 2", "outside the study period"),
        ("Grant 1 then 2 2", "'then' is not a date"),
        ("Grant 1 1980", "3 words"),
        ("Grant 1 1980 99 2", "nm.pop has no population for these cases"),
    ],
)
def test_a_bad_line_is_named(project, line, message):
    file = project("nm_brain_cancer")
    file.with_name("nm.cas").write_text(f"Grant 1 1977 2 2\n\n{line}\n")
    with pytest.raises(InputError, match=f"nm.cas, line 3: .*{message}"):
        scan(file)


def test_a_relaxed_period_drops_cases_with_a_note_and_counts_weeks_from_the_end(project):
    file = project("nyc_fever", StartDate="2001/11/2", StudyPeriodCheckType=1, TimeAggregationLength=7)
    result = scan(file)
    assert result.steps == (
        "2001-11-02/2001-11-03",
        "2001-11-04/2001-11-10",
        "2001-11-11/2001-11-17",
        "2001-11-18/2001-11-24",
    )
    assert result.period(result.clusters[0]) == ("2001-11-18", "2001-11-24")
    assert "left out, as StudyPeriodCheckType=1 asks" in result.notes[0]


def test_low_rates_and_early_termination(project):
    result = scan(project("humberside", ScanAreas=2, PValueReportType=2))
    assert result.clusters[0].observed < result.clusters[0].expected
    assert len(result.null_statistics) < 999
