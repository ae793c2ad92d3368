from datetime import UTC, datetime
from functools import reduce
from operator import xor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spotmesh_node.board.nmea import LONGEST_SENTENCE, NmeaReader

RMC = "GNRMC,083559.00,A,4717.11437,N,00833.91522,E,0.004,77.52,091226,,,A,V"


def sentence(body):
    body = body.encode("latin-1")
    return b"$%s*%02X\r\n" % (body, reduce(xor, body, 0))


def test_the_standard_s_usual_examples():
    rmc, gga = NmeaReader().feed(
        b"$GPRMC,123519,A,4807.038,N,01131.000,E,022.4,084.4,230394,003.1,W*6A\r\n"
        b"$GPGGA,123519,4807.038,N,01131.000,E,1,08,0.9,545.4,M,46.9,M,,*47\r\n"
    )
    assert rmc.position == gga.position == (48_117_300, 11_516_667)
    assert rmc.time_ms is None  # 1994, not 2094


@given(
    st.integers(-90_000_000, 90_000_000),
    st.integers(-180_000_000, 180_000_000),
    st.datetimes(datetime(2025, 1, 1), datetime(2079, 12, 31), timezones=st.just(UTC)),  # noqa: DTZ001
    st.integers(1, 90),
)
def test_every_place_and_time_comes_through_exactly_in_pieces_of_any_size(lat, lon, moment, piece):
    def angle(millionths, digits, sides):
        degrees, rest = divmod(abs(millionths), 1_000_000)
        return f"{degrees:0{digits}}{rest * 60 / 1e6:08.5f},{sides[millionths < 0]}"

    ms = moment.microsecond // 1000
    data = sentence(
        f"GPRMC,{moment:%H%M%S}.{ms:03},A,{angle(lat, 2, 'NS')},{angle(lon, 3, 'EW')},,,{moment:%d%m%y},,"
    )
    reader = NmeaReader()
    [fix] = [fix for at in range(0, len(data), piece) for fix in reader.feed(data[at : at + piece])]
    assert fix.position == (lat, lon)
    assert fix.time_ms == int(moment.replace(microsecond=0).timestamp()) * 1000 + ms


@pytest.mark.parametrize(
    "body",
    [
        "GPRMC,,V,,,,,,,,,,N",
        "GPGGA,,,,,,0,00,99.99,,,,,,",
        RMC.replace(",A,V", ",E,V"),
        "GPGGA,123519,4807.038,N,01131.000,E,6,08,0.9,545.4,M,46.9,M,,",
        "GPGSV,3,1,11,03,03,111,00,04,15,270,00,06,01,010,00,13,06,292,00",
    ],
)
def test_a_receiver_without_a_true_fix_gives_none(body):
    reader = NmeaReader()
    assert (reader.feed(sentence(body)), reader.damaged) == ([], 0)


@pytest.mark.parametrize(
    "data",
    [
        sentence(RMC).replace(b"4717", b"4718"),
        sentence(RMC)[:40] + b"\n",
        *(
            sentence(RMC.replace(good, bad))
            for good, bad in [
                ("4717", "9117"),
                ("4717", "4761"),
                ("4717", "-717"),
                (",N,", ",,"),
                (",N,", ",E,"),
                ("091226", "290226"),
                ("083559", "243559"),
            ]
        ),
    ],
)
def test_a_damaged_sentence_is_counted_and_the_next_is_read(data):
    reader = NmeaReader()
    assert [fix.position for fix in reader.feed(data + sentence(RMC))] == [(47_285_240, 8_565_254)]
    assert reader.damaged == 1


def test_a_date_from_a_missed_week_roll_over_is_not_believed():
    [fix] = NmeaReader().feed(sentence(RMC.replace("091226", "250407")))
    assert fix.time_ms is None


@given(st.lists(st.binary(max_size=400), max_size=5))
def test_any_bytes_leave_the_reader_bounded_and_working(pieces):
    reader = NmeaReader()
    for piece in pieces:
        reader.feed(piece)
        assert len(reader._partial) <= LONGEST_SENTENCE
    assert len(reader.feed(sentence(RMC))) == 1


@given(st.integers(1, 13), st.text("0123456789.-+_eNSEWA \xff", max_size=14))
def test_any_field_under_a_right_checksum_gives_a_place_on_earth_or_nothing(index, text):
    fields = RMC.split(",")
    fields[index] = text
    for fix in NmeaReader().feed(sentence(",".join(fields))):
        assert abs(fix.position[0]) <= 90_000_000
        assert abs(fix.position[1]) <= 180_000_000
