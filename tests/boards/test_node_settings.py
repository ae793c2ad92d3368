import tomllib

import pytest

from spotmesh.errors import InputError
from spotmesh.flashing.chips import CHIPS
from spotmesh.flashing.config import board_config
from spotmesh.flashing.connection import suitable_chip
from spotmesh.settings import Settings, load_settings

DUST = '[sensors.dust]\ndriver = "sds011"\nrx = 16\ntx = 17\n'


def settings(text):
    return Settings.model_validate(tomllib.loads(text))


def test_the_threshold_is_the_lowest_tier_unless_a_site_says_otherwise():
    fleet = settings(DUST + "[channels.pm25]\nlimit = 100\n[nodes.sites.b]\nthresholds = {pm25 = 20}")
    assert fleet.sampling("a")["thresholds"] == [["pm25", 75, 67.5]]
    assert fleet.sampling("b")["thresholds"] == [["pm25", 20, 18]]


def test_a_minimum_and_a_negative_or_zero_level_end_on_the_safe_side():
    fleet = settings("[channels.chlorine]\nminimum = 0.2\n[nodes]\nthresholds = {frost = -10, leak = 0}")
    assert fleet.sampling("a")["thresholds"] == [
        ["chlorine", 0.2, 0.22],
        ["frost", -10, -11],
        ["leak", 0, -0.1],
    ]


def test_hysteresis_fits_inside_a_narrow_band():
    fleet = settings("[nodes]\nthresholds = {ph = 8.5}\nlow_thresholds = {ph = 6.5}")
    assert fleet.sampling("a")["thresholds"] == [["ph", 8.5, 8.3], ["ph", 6.5, 6.7]]


@pytest.mark.parametrize(
    ("text", "interval", "hold"),
    [
        ("", 60, 0),
        ('[detection]\nstep = "10s"', 10, 0),
        ('[detection]\nstep = "1h"', 60, 1800),
        ('[detection]\nstep = "1h"\n[channels.pm25]\nlimit = 100', 60, 300),
        ('[detection]\nstep = "1min"\n[nodes]\nsample_every = "7s"', 7, 28),
    ],
)
def test_a_batch_is_held_for_less_than_the_step_and_every_rule_s_window(text, interval, hold):
    sampling = settings(text).sampling("a")
    assert (sampling["interval_ms"], sampling["hold_ms"]) == (1000 * interval, 1000 * hold)


def test_a_site_picks_its_sensors_and_brings_its_own_calibration():
    fleet = settings(
        DUST + '[sensors.other]\ndriver = "pms5003"\nrx = 16\ntx = 17\n'
        '[nodes.sites.001]\nsensors = ["other"]\ncalibration = {pm25 = [[100, 80], [0, 0]]}'
    )
    [sensor] = board_config(fleet, "001", CHIPS["esp32"])["sensors"]
    assert sensor["outputs"][1] == ["pm25", "pm25", ((0, 0), (100, 80))]
    with pytest.raises(InputError, match="two sensors give the channel 'pm25'"):
        board_config(fleet, "002", CHIPS["esp32"])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[detection]\nstep = "1min"\n[nodes]\nreport_every = "1min"', "shorter than the detection step"),
        ('[sensors.a]\ndriver = "sds11"', "did you mean 'sds011'"),
        ('[sensors.a]\ndriver = "analog"', "needs a GPIO number for pin"),
        ('[sensors.a]\ndriver = "analog"\npin = "34"', "whole number"),
        ('[sensors.a]\ndriver = "analog"\npin = 34\npim = 3', "no key 'pim'"),
        ('[sensors.a]\ndriver = "mine.py"', "list what mine.py measures"),
        (DUST + "channels = {pm2 = {}}", "no measure 'pm2'"),
        (DUST + "channels = {pm25 = {calibration = [[1, 1], [1, 2]]}}", "different measured values"),
        (DUST + '[nodes]\nsensors = ["dsut"]', "did you mean 'dust'"),
        (DUST + "[nodes.sites.a]\nthresholds = {pm52 = 1}", "no sensor gives the channel 'pm52'"),
        ("[nodes]\nsleep = true", "needs a sensor"),
        ("[radio]\nchannel = 12", "channel"),
    ],
)
def test_a_mistake_is_refused_with_its_cause(tmp_path, text, cause):
    (tmp_path / "spotmesh.toml").write_text(text)
    with pytest.raises(InputError, match=cause):
        load_settings(tmp_path / "spotmesh.toml")


@pytest.mark.parametrize(
    ("chip", "text", "cause"),
    [
        ("esp32", '[sensors.a]\ndriver = "analog"\npin = 25', "ADC2.*32 to 39"),
        ("esp32", "[nodes]\nbattery = {pin = 4}", "ADC2"),
        ("esp32s3", '[sensors.a]\ndriver = "analog"\npin = 11', "ADC2.*1 to 10"),
        ("esp32", '[sensors.a]\ndriver = "analog"\npin = 21', "cannot measure a voltage"),
        ("esp32", '[sensors.a]\ndriver = "ds18b20"\npin = 6', "flash memory"),
        ("esp32", '[sensors.a]\ndriver = "ds18b20"\npin = 34', "input only"),
        ("esp32", '[sensors.a]\ndriver = "ds18b20"\npin = 12', "from booting"),
        ("esp32", DUST + "[nodes]\ngps = {rx = 16, tx = 4}", r"taken by \[sensors.dust\] rx"),
        ("esp32s2", DUST + "[nodes]\ngps = {rx = 5, tx = 4}", "no uart left"),
        ("esp32c3", '[sensors.a]\ndriver = "pulse"\npin = 4', "no counter left"),
        ("esp32", '[sensors.a]\ndriver = "pulse"\npin = 4\n[nodes]\nsleep = true', "cannot be counted"),
    ],
)
def test_wiring_that_cannot_work_on_the_chip_is_refused(chip, text, cause):
    with pytest.raises(InputError, match=cause):
        board_config(settings(text), "a", CHIPS[chip])


def test_two_chips_may_share_an_i2c_bus():
    bus = 'driver = "bme280"\nsda = 21\nscl = 22\n'
    second = 'address = 0x77\nchannels = {inside = {measure = "temperature"}}'
    fleet = settings(f"[sensors.a]\n{bus}[sensors.b]\n{bus}{second}")
    assert len(board_config(fleet, "a", CHIPS["esp32"])["sensors"]) == 2


@pytest.mark.parametrize(
    ("machine", "chip"),
    [
        ("Generic ESP32 module with ESP32", "esp32"),
        ("Generic ESP32 module with SPIRAM with ESP32", "esp32"),
        ("Generic ESP32S3 module with Octal-SPIRAM with ESP32S3", "esp32s3"),
        ("TinyPICO with ESP32-PICO-D4", "esp32"),
        ("FeatherS2 with ESP32-S2", "esp32s2"),
        ("LOLIN_C3_MINI with ESP32-C3FH4", "esp32c3"),
        ("LOLIN_S2_MINI with ESP32-S2FN4R2", "esp32s2"),
        ("Olimex ESP32 ETH with ESP32-D0WD", "esp32"),
    ],
)
def test_the_chip_is_told_from_the_board_s_own_description(machine, chip):
    assert suitable_chip("port", "esp32", (1, 29), 6, machine).name == chip


@pytest.mark.parametrize(
    ("board", "cause"),
    [
        (("esp32", (1, 22), 6, ""), "has MicroPython 1.22, and nodes need 1.29"),
        (("rp2", (1, 29), 6, ""), "need an ESP32"),
        (("esp32", (1, 29), 6, "Generic ESP32P4 module with ESP32P4"), "not of an esp32p4"),
    ],
)
def test_a_board_that_does_not_suit_is_refused(board, cause):
    with pytest.raises(InputError, match=cause):
        suitable_chip("port", *board)
