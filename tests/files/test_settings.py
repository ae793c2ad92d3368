import pytest

from spotmesh import InputError
from spotmesh.settings import load_settings

EXAMPLE = """\
[detection]
step = "1min"
false_alarms = "2/month"

[channels.pm25]
unit = "µg/m3"
valid = [
    0, 1000,
]
limit = 100

[[rules]]
channel = "pm25"

[[rules]]
name = "near"
channel = "pm25"
within = "0.5km"
"""


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "spotmesh.toml").write_bytes(text.encode(encoding))
        return load_settings(tmp_path / "spotmesh.toml")

    return load


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_settings_as_editors_save_them(load, encoding):
    settings = load(EXAMPLE.replace("\n", "\r\n"), encoding)
    assert (settings.detection.step, settings.detection.false_alarms) == (60, 365.25 * 86400 / 24)
    assert (settings.channels["pm25"].unit, settings.rules[1].within) == ("µg/m3", 500)


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("limit =", "limt =", "line 10: channels.pm25.limt is not a setting: did you mean 'limit'"),
        ("[detection]", "[Detection]", "line 1: .*did you mean 'detection'"),
        ("[detection]", "[notify]", r"line 1: .*write \[\[notify\]\]"),
        ("within", "witin", "line 18: .*did you mean 'within'"),
        ('"near"\nchannel = "pm25"', '"near"', "line 15: rules needs the key 'channel'"),
        ('"1min"', '"soon"', "line 2: detection.step: 'soon' is not a duration"),
        ('"1min"', "1min", "line 2: .*text needs quotes"),
        ('"1min"', "\u201c1min\u201d", "line 2: .*straight quotes"),
        ("= 100\n", "= 100,5\n", "line 10: .*decimal point"),
        ("0, 1000,", '0, "many",', "line 7: channels.pm25.valid: "),
        ("= 100\n", "= " + "[" * 5000, "nested"),
    ],
    ids=lambda text: text[:20],
)
def test_a_mistake_names_its_line(load, right, wrong, message):
    with pytest.raises(InputError, match=message):
        load(EXAMPLE.replace(right, wrong))
