"""Tables for `scan`, `place` and `rank` as people have them: read rightly, or with a word of why not."""

import pytest

import spotmesh
from spotmesh import InputError
from spotmesh.files import cells, read_table

IMPACTS = "Scenario,Sensor,Impact"


@pytest.fixture
def table(tmp_path):
    def write(*lines, name="t.csv"):
        (tmp_path / name).write_text("\n".join(lines) + "\n", "utf-8")
        return tmp_path / name

    return write


@pytest.mark.parametrize("units", [",m,mg/L", "(id),(m),(mg/L)", ",-,%", ",-,-"])
def test_a_row_of_units_is_left_out_with_a_note(table, units):
    found = read_table(table("site,x,value", units, "a,1,2", "b,3,4"))
    assert found.numbers("value").tolist() == [2, 4]
    assert "line 2: a row of units" in found.notes[0]


@pytest.mark.parametrize("row", ["c,m,high", ",5,high", ",NA,NA"])
def test_a_faulty_first_row_is_not_taken_for_units(table, row):
    assert len(read_table(table("site,x,value", row, "a,1,2", "b,3,4"))) == 3


def test_a_row_of_words_that_could_name_columns_is_still_data(table):
    ranking = spotmesh.rank(table("hotspot,kind,cases", "Mill,Pump,9", "North,Station,5", "Weir,Pump,7"))
    assert ranking.order == ["Mill", "Weir", "North"]


def test_percentages_and_money_are_numbers_where_the_whole_column_has_the_symbol(table):
    found = read_table(table("site;share;cost;mixed", "a;12,5 %;$1.200,5;5%", "b;NA;$30;0,05"))
    assert found.numbers("share", missing=True)[0] == 12.5
    assert found.numbers("cost").tolist() == [1200.5, 30]
    with pytest.raises(InputError, match="line 2: mixed is '5%'"):
        found.numbers("mixed")


def test_ranking_needs_a_header_whose_names_may_be_years(table):
    with pytest.raises(InputError, match="the row of 'p' holds numbers"):
        spotmesh.rank(table("p,9,9", "q,2,3", "r,0,0"))
    assert spotmesh.rank(table("town,2025,2026", "q,2,3", "r,4,4")).order == ["r", "q"]


def test_the_row_numbers_that_r_and_pandas_write_are_not_the_names(table):
    assert spotmesh.rank(table(",name,cases", "0,p,1", "1,q,2")).order == ["q", "p"]
    assert spotmesh.rank(table(",cases", "0,1", "1,2")).order == ["1", "0"]


def test_a_weight_needs_its_column(cli, table):
    assert "such as cases=2" in cli("rank", table("name,cases", "p,1"), "--weight", 3, exit_code=2).stderr


@pytest.mark.parametrize("other", ["WEIR", "weir.", "\uff57eir"])
def test_an_id_typed_in_two_ways_gets_a_note(table, other):
    plan = spotmesh.place(table(IMPACTS, "s,weir,1", f"t,{other},1", "t,001,1", "t,1,1"), 1, miss_cost=9)
    assert [f"line 3: {other!r} and 'weir' in Sensor look alike" in note for note in plan.notes] == [True]
    days = table(
        "site,x,y,date,cases", "weir,0,0,2026-03-01,1", f"{other},0,0,2026-03-02,1", "b,1,0,2026-03-02,1"
    )
    assert "look alike" in spotmesh.scan(days, method="circular", replicates=0).notes[0]


def test_impacts_are_not_negative_and_a_plan_says_what_it_could_not_use(table):
    with pytest.raises(InputError, match="line 3: Impact is '-999', not zero or more"):
        spotmesh.place(table(IMPACTS, "s,a,1", "t,b,-999"), 1, miss_cost=9)
    plan = spotmesh.place(table(f"{IMPACTS},Probability", "s,a,10,0.1", "t,b,20,0.9"), 1, miss_cost=9)
    assert plan.notes == (
        "the column 'Probability' is not read from the impacts: give it in --scenarios",
        "no impact is under the miss cost, so no sensor helps",
    )


def test_a_scan_knows_the_marks_of_loggers_and_maps_for_no_value(table):
    rows = ["site,x,y,value", "a,0,0,5", "b,1,0,6", "c,2,0,1"]
    result = spotmesh.scan(table(*rows, "d,3,0,-9999"), method="circular", direction="low", replicates=0)
    assert (result.clusters[0].sites.tolist(), result.notes) == ([2], ("1 row with no value left out",))
    with pytest.raises(InputError, match=r"line 5: x is '-1\.8e300', not within"):
        spotmesh.scan(table(*rows, "d,-1.8e300,0,1"))
    with pytest.raises(InputError, match="no row has a value"):
        spotmesh.scan(table(rows[0], "a,0,0,", "b,1,0,NA"))
    result = spotmesh.scan(table(*rows), edges=table("a,b", name="edges.csv"), method="uls", replicates=0)
    assert result.notes == ("the edges join no two sites",)


@pytest.mark.parametrize(
    ("last", "is_faulty"),
    [
        ("s1,Müller,7", False),
        ("s1,a name far longer than the others,7", False),
        ("s1,late,x", True),
        ("s1,late,7,8", True),
        ("s1,late,7,8,9", True),
        ('"s1,late,7', True),
    ],
)
def test_a_long_file_gives_the_same_cells_and_faults_as_a_short_one(table, monkeypatch, last, is_faulty):
    monkeypatch.setattr(cells, "TRIAL_ROWS", 40)
    rows = [(f"{row % 2} release no {row // 50}", f"00{row % 3}", f"{row}.5") for row in range(400)]
    path = table("A title", IMPACTS, *map(",".join, rows), "", last)
    if is_faulty:
        with pytest.raises(InputError, match="line 404"):
            read_table(path).numbers("impact")
        return
    found = read_table(path)
    columns = map(found.text, ("scenario", "sensor", "impact"))
    assert list(zip(*columns, strict=True)) == [*rows, tuple(last.split(","))]
    assert found.lines.tolist() == [*range(3, 403), 404]
