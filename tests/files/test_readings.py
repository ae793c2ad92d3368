import bz2
import gzip
import io
import json
from datetime import UTC, datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spotmesh import InputError
from spotmesh.files import Hints, read_readings, read_table, write_csv
from spotmesh.records import Flag

FIRST, SECOND = map(datetime.fromisoformat, ["2026-03-04T00:00", "2026-03-15T13:30"])
ROWS = [
    (FIRST, "001", "pm25", 1.5),
    (FIRST, "Café", "pm25", 12.25),
    (SECOND, "001", "pm25", 1234.5),
    (SECOND, "Café", "pm25", -3.0),
]
CLEAN = [(time.replace(tzinfo=UTC).timestamp(), *rest) for time, *rest in ROWS]


def listed(recording):
    found = recording.readings
    names = [found.sites[site] for site in found.site], [found.channels[channel] for channel in found.channel]
    return list(zip(found.time, *names, found.value, strict=True))


def spelt(header="time,site,channel,value", separator=",", time="%Y-%m-%dT%H:%M:%SZ", number=str, rows=ROWS):
    lines = [
        separator.join([when.strftime(time), site, name, number(value)]) for when, site, name, value in rows
    ]
    return "\n".join([header.replace(",", separator), *lines]) + "\n"


def german(value):
    return f"{value:,}".translate(str.maketrans(",.", ".,"))


@pytest.fixture
def read(tmp_path):
    def read(content, name="readings.csv", channel=None, sites=(), **hints):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_readings(tmp_path / name, Hints(**hints), channel, sites)

    return read


SPELLINGS = {
    "clean": spelt(),
    "tabs": spelt(separator="\t"),
    "pipes": spelt(separator="|"),
    "aligned": spelt(separator="   "),
    "padded": spelt(separator=" , "),
    "german": spelt(separator=";", time="%d.%m.%Y %H:%M", number=german).encode("cp1252"),
    "excel hint": "sep=;\n" + spelt(separator=";"),
    "grouped": spelt(number=lambda value: f'"{value:,}"'),
    "utf-16": spelt(separator="\t").encode("utf-16"),
    "bom and crlf": spelt().replace("\n", "\r\n").encode("utf-8-sig"),
    "old mac": spelt().replace("\n", "\r"),
    "split accent": spelt().replace("é", "e\u0301"),
    "names": spelt(header="Timestamp (UTC),Sensor ID,PARAMETER,Value [ug/m3]"),
    "title": 'Air quality, "March\nExported,2026-04-01,,\n,,,\n\n' + spelt(),
    "full-width title": "Report,North,March,2026\n" + spelt(),
    "empty rows": spelt().replace("\n", "\n\n,,,\n"),
    "comments": "# logger 2\n" + spelt() + "# end\n",
    "joined files": spelt(rows=ROWS[:2]) + spelt(rows=ROWS[2:]),
    "trailing separators": spelt().replace("\n", ",,\n"),
    "unsorted": spelt(rows=ROWS[::-1]),
    "us dates": spelt(time="%m/%d/%y %I:%M %p"),
    "month names": spelt(time="%d-%b-%Y %H:%M:%S"),
    "mail dates": spelt(time='"%a, %d %b %Y %H:%M:%S GMT"'),
    "slashes": spelt(time="%Y/%m/%d %H:%M UTC"),
    "compact": spelt(time="%Y%m%d%H%M"),
    "basic iso": spelt(time="%Y%m%dT%H%M%SZ"),
    "date and time apart": spelt(header="Date,Time,site,channel,value", time="%d/%m/%Y,%H:%M"),
    "index column": pd.read_csv(io.StringIO(spelt()), dtype=str).to_csv(),
}


@pytest.mark.parametrize("content", SPELLINGS.values(), ids=SPELLINGS)
def test_each_spelling_gives_the_clean_readings(read, content):
    recording = read(content)
    assert listed(recording) == CLEAN
    assert not recording.rejected


def test_other_formats_give_the_clean_readings(read):
    records = [dict(zip(("time", "site", "channel", "value"), row, strict=True)) for row in CLEAN]
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for row in [["March"], [], ["Time", "Site", "Channel", "Value"], *ROWS]:
        book.active.append(row)
    book.save(saved)
    for name, content in {
        "a.csv.gz": gzip.compress(spelt().encode()),
        "a.csv.bz2": bz2.compress(spelt().encode()),
        "a.json": json.dumps({"count": 4, "results": records}, indent=1),
        "a.jsonl": "\n".join(map(json.dumps, records)),
        "a.xlsx": saved.getvalue(),
    }.items():
        assert listed(read(content, name)) == CLEAN, name
    assert listed(read_readings(pd.DataFrame(ROWS, columns=list(records[0])).set_index("time"))) == CLEAN


@pytest.mark.parametrize(
    "time",
    [
        *("1773581400", "1773581400000", "1773581400.0", "1773581400000000000", "46096.5625"),
        *(
            "2026-03-15T15:30:00+02:00",
            "2026-03-15 08:30-0500",
            "15.03.2026 14:30 CET",
            "2026-03-15 15:30 GMT+2",
        ),
    ],
)
def test_times_with_their_own_zone_or_scale(read, time):
    assert listed(read(f"time,site,value\n{time},a,1\n"))[0][0] == CLEAN[2][0]


def test_a_time_without_a_zone_does_not_borrow_the_offset_of_the_row_above(read):
    recording = read("time,site,value\n2026-03-15T15:30+02:00,a,1\n2026-03-15T13:30,b,1\n")
    assert list(recording.readings.time) == [CLEAN[2][0]] * 2


def test_the_hour_24_ends_its_day(read):
    assert listed(read("date,time,site,value\n2026-03-03,24:00,a,1\n"))[0][0] == CLEAN[0][0]


@pytest.mark.parametrize("order", ["recorded", "newest first", "by site", "by local time"])
def test_local_times_across_daylight_saving(read, order):
    moments = pd.date_range("2026-10-24T22:00Z", periods=20, freq="20min")
    frame = pd.DataFrame(
        [(at, site, at.timestamp()) for at in moments for site in "ab"], columns=["t", "site", "value"]
    )
    frame["t"] = frame["t"].dt.tz_convert("Europe/Berlin").dt.strftime("%Y-%m-%d %H:%M")
    by = {"by site": "site", "by local time": "t"}.get(order)
    frame = frame[::-1] if order == "newest first" else frame.sort_values(by, kind="stable") if by else frame
    readings = read(frame.to_csv(index=False), timezone="Europe/Berlin").readings
    assert len(readings) == 40
    assert (readings.time == readings.value).all()
    with pytest.raises(InputError, match="happens twice in Europe/Berlin"):
        read(frame.sample(frac=1, random_state=0).to_csv(index=False), timezone="Europe/Berlin")


def test_wide_tables(read):
    by_site = "time,001,Café\n2026-03-04 00:00,1.5,12.25\n2026-03-15 13:30,1234.5,-3\n"
    assert listed(read(by_site, channel="pm25")) == CLEAN
    by_channel = "time,site,pm25,temp,note\n2026-03-04,001,1.5,,ok\n2026-03-05,001,2,7,ok\n"
    recording = read(by_channel)
    assert [row[2:] for row in listed(recording)] == [("pm25", 1.5), ("pm25", 2), ("temp", 7)]
    assert not recording.rejected
    assert "note" in recording.notes[0]
    assert listed(read(by_channel, channel="PM2.5"))[0][1:] == ("001", "PM2.5", 1.5)
    logger = read("time,Temp,Humidity\n2026-03-04,1,2\n", "roof.csv").readings
    assert (logger.sites, logger.channels) == (("roof",), ("Humidity", "Temp"))
    assert read("time,level,id\n2026-03-04,1,2\n", sites=["level"]).readings.channels == ("level",)


def test_missing_marks_are_counted(read):
    marks = ["", "NA", "nan", "-", "#N/A", "-9999", "inf", "5"]
    recording = read(
        "time,site,value\n" + "".join(f"2026-03-04,{n},{mark}\n" for n, mark in enumerate(marks))
    )
    assert list(recording.readings.value) == [5]
    assert recording.rejected == {"no value": 7}


def test_a_long_log_survives_a_broken_line_and_names_it(read):
    rows = [f"{1773581400 + second},a,1\n" for second in range(2000)]
    rows[700] = "17735821oo,a,1\n"
    recording = read("time,site,value\n" + "".join(rows))
    assert (len(recording.readings), recording.rejected) == (1999, {"unreadable": 1})
    assert "line 702" in recording.notes[0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("time,site,value\n03/04/2026,a,1\n", "line 2: '03/04/2026' is ambiguous.*--date-order"),
        ("time,site,value\n13/04/2026,a,1\n04/13/2026,a,1\n", "line 3: .*day first"),
        ("time;site;value\n2026-01-01;a;1,234\n", "line 2: '1,234' in value is ambiguous.*--decimal"),
        ("time;site;value\n2026-01-01;a;1.234\n", "--decimal"),
        ("Title\n\ntime,site,value\n2026-01-01,a,1\n\n2026-01-02,a,high\n", "line 6: value is 'high'"),
        ('time,site,value\n2026-01-01,"a\nb",1\n2026-01-02,a,1_0\n', "line 4: value is '1_0'"),
        ("time,site,value\n2026-01-01,a,1\n2026-01-02,a,1,5\n2026-01-03,a,1\n", "line 3: .*more cells"),
        ('time,site,value\n2026-01-01,a,1\n2026-01-02,"a,1\n', "line 3: a quotation mark"),
        ("time,site,value\n2026-02-30,a,1\n", "line 2: time is '2026-02-30'"),
        ("time,site,value\n2026-13-01,a,1\n", "line 2: time is"),
        ("time,site,value\n10:30 03/04/2026,a,1\n", "line 2: time is"),
        ("time,site,value\n10:30,a,1\n", "line 2: time is"),
        ("time,site,value\nnow,a,1\n", "line 2: time is"),
        ("time,site,value\n2026-01-01 10:30 BST,a,1\n", "line 2: time is"),
        ("time,site,value\n2026-01-01,,1\n", "line 2: site is empty"),
        ("time,site,value,value\n2026-01-01,a,1,2\n", "two columns"),
        ("when,site,value\n2026-01-01,a,1\n", "--column time=NAME"),
        ('{"time": 1, "value": 2}\n{"time": }\n', "line 2: this is not valid JSON"),
        ("[" * 100_000, "nested too deeply"),
        ("time,site,value\n", "no readings"),
        ("\n", "empty"),
    ],
    ids=lambda text: text[:40],
)
def test_bad_or_ambiguous_input_names_its_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_hints_settle_what_is_ambiguous(read):
    content = "Wann;Messstelle;Dosis\n03/04/2026;a;1,234\n"
    columns = {"time": "wann", "site": "Messstelle", "value": "Dosis"}
    april = datetime(2026, 4, 3, tzinfo=UTC).timestamp()
    assert listed(read(content, date_order="dmy", decimal=",", columns=columns)) == [
        (april, "a", "value", 1.234)
    ]
    assert listed(read(content, date_order="mdy", decimal=".", columns=columns)) == [
        (CLEAN[0][0], "a", "value", 1234)
    ]
    with pytest.raises(InputError, match="did you mean 'Europe/Berlin'"):
        Hints(timezone="europe/berln")
    with pytest.raises(InputError, match="exists in Europe/Berlin"):
        read("time,site,value\n2026-03-29 02:30,a,1\n", timezone="Europe/Berlin")
    with pytest.raises(InputError, match="did you mean 'pm25'"):
        read(spelt(), channel="pm52")


def test_an_export_keeps_its_order_of_arrival(read):
    rows = "2026-01-02,b,1,2026-01-02,\n2026-01-01,a,2,2026-01-03,2\n2026-01-02,a,3,2026-01-02,\n"
    readings = read("time,site,value,received,flags\n" + rows).readings
    assert list(readings.value) == [1, 3, 2]
    assert list(readings.flags) == [0, 0, Flag.CACHED]


def test_a_position_of_zero_is_no_fix(read):
    recording = read("time,site,value,lat,lon\n2026-01-01,a,1,0,0\n2026-01-02,a,1,57.1,-2.1\n")
    assert recording.network.coordinates.tolist() == [[-2.1, 57.1]]


def test_archive_files_are_read_as_they_are(shared_data):
    folder = shared_data / "recordings" / "aberdeen_sds011" / "raw"
    originals = pd.concat(pd.read_csv(path, sep=";") for path in folder.iterdir())
    recording = read_readings(folder, channel="pm25")
    assert recording.readings.value.sum() == pytest.approx(originals["P2"].sum())
    assert set(recording.network.sites) == set(originals["sensor_id"].astype(str))
    assert np.isfinite(recording.network.coordinates).all()
    assert read_readings(folder).readings.channels == ("P1", "P2")


@given(st.lists(st.text("a1'=+-@\",;é", min_size=1), min_size=1, max_size=8))
def test_written_text_is_no_formula_and_reads_back(tmp_path_factory, sites):
    path = tmp_path_factory.mktemp("written") / "sites.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        write_csv(file, ["site", "x", "y"], [(site, -1.5, 2) for site in sites])
    assert not pd.read_csv(path, dtype=str)["site"].str.match("[=+@-]").any()
    table = read_table(path)
    assert list(table.text("site")) == sites
    assert set(table.numbers("x")) == {-1.5}
