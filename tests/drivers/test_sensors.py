import random
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from spotmesh.flashing import image
from spotmesh.flashing.files import BoardFiles
from spotmesh_hil.boards import parts

SDS011 = {"driver": "sds011", "rx": 16, "tx": 17}
PMS5003 = {"driver": "pms5003", "rx": 16, "tx": 17}
BME280 = {"driver": "bme280", "sda": 21, "scl": 22}
DS18B20 = {"driver": "ds18b20", "pin": 4}


@dataclass
class Recorded(parts.SerialPart):
    pieces: list
    heard: list = field(default_factory=list)

    def message(self):
        return self.pieces.pop(0) if self.pieces else b""

    def hear(self, command):
        self.heard.append(command.hex())


@pytest.mark.parametrize(
    ("volts", "expected"), [(0.5, 0), (1.0, 1), (2.0, 3.5), (2.5, 5), (3.0, 6.5), (0.25, -0.5)]
)
def test_an_analog_probe_follows_its_calibration_between_and_beyond_the_points(bench, volts, expected):
    bench.wiring.volts[34] = volts
    channels = {"chlorine": {"calibration": [[2.5, 5], [0.5, 0], [1.5, 2]]}}
    bench.start(probe={"driver": "analog", "pin": 34, "channels": channels})
    assert bench.read() == {"chlorine": pytest.approx(expected)}


def test_spikes_from_the_radio_do_not_move_an_analog_reading(bench):
    conversions = iter([1_000_000] * 13 + [3_100_000, 3_100_000, 0])
    bench.wiring.microvolts = lambda pin: next(conversions)
    bench.start(probe={"driver": "analog", "pin": 34})
    assert bench.read() == {"volts": 1.0}


def test_pulses_are_counted_between_readings_and_corrected_for_dead_time(bench):
    bench.wiring.pulses_per_minute[27] = 60_000
    bench.start(tube={"driver": "pulse", "pin": 27, "dead_time_us": 200})
    assert bench.read(after=5) == {"cpm": None}
    assert bench.read(after=55) == {"cpm": pytest.approx(75_000, rel=0.01)}  # dead for a fifth of the time
    assert bench.read() == {"cpm": None}


def test_a_frame_captured_from_a_real_sds011_is_read_amid_noise_and_across_pieces(bench):
    frame = bytes.fromhex("aac08c009400bcf9d5ab")
    damaged = bytes.fromhex("aac0ff009400bcf9d5ab")
    bench.wiring.serial[16] = Recorded([b"\xaa\xc0\xaa" + frame[:4], frame[4:] + damaged])
    bench.start(dust=SDS011 | {"warm_up": "1s"})
    assert bench.read(after=3) == {"pm25": 14.0, "pm10": 14.8}
    assert bench.read() == {"pm25": None, "pm10": None}  # one frame is one reading


@pytest.mark.parametrize(
    ("sensor", "wake", "sleep"),
    [
        (SDS011, "aab406010100000000000000000000ffff06ab", "aab406010000000000000000000000ffff05ab"),
        (PMS5003, "424de400010174", "424de400000173"),
    ],
)
def test_dust_commands_are_those_of_the_data_sheets(bench, sensor, wake, sleep):
    part = bench.wiring.serial[16] = Recorded([])
    bench.start(dust=sensor)
    bench.do("sensors[0].rest()")
    assert part.heard == [wake, sleep]


def test_an_sds011_that_other_firmware_left_asleep_and_in_query_mode_reports(bench):
    bench.wiring.serial[16] = parts.Sds011(999.9, 1999.9, awake=False, query_mode=True)
    bench.start(dust=SDS011)
    assert bench.read(after=29) == {"pm25": None, "pm10": None}
    assert bench.read(after=2) == {"pm25": 999.9, "pm10": 1999.9}


def test_an_sds011_that_has_measured_nothing_does_not_report_clean_air(bench):
    part = bench.wiring.serial[16] = parts.Sds011(0, 0)
    bench.start(dust=SDS011)
    assert bench.read(after=31) == {"pm25": None, "pm10": None}
    part.pm10 = 0.1
    assert bench.read(after=1) == {"pm25": 0, "pm10": 0.1}


def test_a_pms5003_gives_its_values_for_open_air(bench):
    bench.wiring.serial[16] = parts.Pms5003(300, 400, 500)
    bench.start(dust=PMS5003)
    assert bench.read(after=31) == {"pm1": 300, "pm25": 400, "pm10": 500}


@pytest.mark.parametrize("sensor", [SDS011, PMS5003])
def test_noise_on_a_dust_sensor_s_line_gives_no_reading(bench, sensor):
    draw = random.Random(1)
    tokens = [b"\xaa\xc0", b"BM\x00\x1c", b"\xab"]
    noise = [b"".join(draw.choice([*tokens, draw.randbytes(7)]) for _ in range(40)) for _ in range(15)]
    bench.wiring.serial[16] = Recorded(noise)
    bench.start(dust=sensor | {"warm_up": "1s"})
    assert {value for _ in range(15) for value in bench.read(after=1).values()} == {None}
    assert "failed" not in bench.log


def test_a_dust_sensor_that_falls_silent_gives_no_old_value(bench):
    part = bench.wiring.serial[16] = parts.Sds011()
    bench.start(dust=SDS011)
    bench.do("run(40_000)")
    part.awake = False
    assert bench.read(after=7) == {"pm25": None, "pm10": None}


def test_a_bme280_gives_the_worked_example_of_the_data_sheet(bench):
    bench.wiring.i2c[21, 0x76] = parts.Bme280()
    bench.start(weather=BME280)
    reading = bench.read()
    assert reading["temperature"] == pytest.approx(25.08, abs=0.005)
    assert reading["pressure"] == pytest.approx(1006.5327, abs=0.0001)


def humidity_in_integers(raw, fine, h1, h2, h3, h4, h5, h6):
    """The data sheet's other way to the same figure."""
    t = fine - 76800
    x = ((raw << 14) - (h4 << 20) - h5 * t + 16384) >> 15
    x *= (((((t * h6) >> 10) * (((t * h3) >> 11) + 32768) >> 10) + 2097152) * h2 + 8192) >> 14
    x -= ((((x >> 15) ** 2) >> 7) * h1) >> 4
    return (min(max(x, 0), 419430400) >> 12) / 1024


@pytest.mark.parametrize("trim", [(75, 362, 0, 313, 50, 30), (75, 355, 3, 341, -21, 30)])
def test_bme280_humidity_equals_the_data_sheet_s_integer_formula(bench, trim):
    chip = bench.wiring.i2c[21, 0x77] = parts.Bme280(humidity_trim=trim)
    bench.start(weather=BME280 | {"address": 0x77})
    for raw in (10_000, 24_000, 30_000, 36_000, 60_000):
        chip.raw = (415148, 519888, raw)
        assert bench.read()["humidity"] == pytest.approx(humidity_in_integers(raw, 128422, *trim), abs=0.02)


def test_a_bmp280_sold_as_a_bme280_is_named(bench):
    bench.wiring.i2c[21, 0x76] = parts.Bme280(chip=0x58)
    bench.start(weather=BME280)
    assert set(bench.read().values()) == {None}
    assert "0x58 is a BMP280" in bench.log


@pytest.mark.parametrize("temperature", [-55, -10.125, 0.5, 25.0625, 85, 125])
def test_a_ds18b20_is_read_over_its_whole_range(bench, temperature):
    bench.wiring.probes[4] = parts.Ds18b20(temperature)
    bench.start(water=DS18B20)
    assert bench.read(after=1) == {"temperature": temperature}


def test_a_ds18b20_that_lost_power_or_is_shorted_gives_neither_85_nor_0(bench):
    bench.wiring.probes[4] = parts.Ds18b20(powered=False)
    bench.start(water=DS18B20)
    assert bench.read(after=2) == {"temperature": None}
    bench.wiring.wire_read = lambda pin, length: bytes(length)
    assert bench.read(after=7) == {"temperature": None}
    assert "lost power" in bench.log
    assert "damaged" in bench.log


def test_a_ds18b20_short_of_power_does_not_report_128(bench):
    bench.wiring.probes[4] = parts.Ds18b20(0x07FF / 16)
    bench.start(water=DS18B20)
    assert bench.read(after=1) == {"temperature": None}
    assert "lost power" in bench.log


def test_a_ds18b20_whose_answer_was_garbled_is_asked_again(bench):
    bench.wiring.probes[4] = parts.Ds18b20(7.5)
    garbled, read = [b"\x55" * 9] * 2, bench.wiring.wire_read
    bench.wiring.wire_read = lambda *asked: garbled.pop() if garbled else read(*asked)
    bench.start(water=DS18B20)
    assert bench.read(after=1) == {"temperature": 7.5}


def test_the_one_wire_crc_is_that_of_maxim_s_example():
    assert parts.crc8(bytes.fromhex("021cb801000000")) == 0xA2


def test_a_failing_sensor_stops_no_other_and_comes_back_by_itself(bench):
    bench.wiring.volts[34] = 1.5
    bench.start(
        weather=BME280 | {"channels": {"air": {"measure": "temperature"}}},
        probe={"driver": "analog", "pin": 34},
    )
    assert bench.read(after=20) == {"air": None, "volts": 1.5}
    assert bench.log.count("sensor weather failed") == 1
    bench.wiring.i2c[21, 0x76] = parts.Bme280()
    assert bench.read(after=6) == {"air": pytest.approx(25.08, abs=0.01), "volts": 1.5}


def test_a_user_s_own_driver_is_one_file_and_may_misbehave(bench, tmp_path):
    (tmp_path / "my-level.py").write_text(
        "class Driver:\n"
        "    def __init__(self, depth):\n"
        "        self.answers = [{'level': depth}, {'level': 'deep'}, None]\n"
        "    def read(self):\n"
        "        return self.answers.pop(0)\n"
    )
    BoardFiles(bench.connection).mirror(image.own_drivers(tmp_path, ["my-level.py"]), [], lambda *_: None)
    bench.start(well={"driver": "my-level.py", "depth": 3.5, "channels": {"level": {}}})
    assert [bench.read(), bench.read(), bench.read(after=6)] == [
        {"level": 3.5},
        {"level": None},
        {"level": 3.5},
    ]


def test_the_manual_s_own_driver_works(bench, tmp_path):
    manual = (Path(__file__).parents[2] / "docs" / "nodes.md").read_text("utf-8")
    (tmp_path / "switch.py").write_text(manual.partition("```python")[2].partition("```")[0])
    BoardFiles(bench.connection).mirror(image.own_drivers(tmp_path, ["switch.py"]), [], lambda *_: None)
    bench.start(cellar={"driver": "switch.py", "pin": 5, "channels": {"flooded": {}}})
    assert bench.read() == {"flooded": 0}
    bench.wiring.volts[5] = 0
    assert bench.read() == {"flooded": 1}


def test_a_gps_gives_its_position_until_it_falls_silent(bench):
    bench.wiring.serial[25] = parts.Gps(-33.856784, 151.215297)
    bench.start(nodes={"gps": {"rx": 25, "tx": 26}})
    bench.do("from spotmesh_node.board.gps import Gps\ngps = Gps(**config['gps'])\npolled = [gps]\nrun(2000)")
    assert bench.value("gps.position()") == (-33_856_784, 151_215_297)
    assert bench.value("gps.time_ms()") > 1.7e12
    del bench.wiring.serial[25]
    bench.do("run(11_000)")
    assert bench.value("(gps.position(), gps.time_ms())") == (None, None)
