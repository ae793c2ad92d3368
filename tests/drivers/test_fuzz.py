from spotmesh_hil.boards import bare
from spotmesh_hil.boards.onboard import fuzz


def test_damaged_nmea_and_mqtt_never_crash_micropython_and_read_as_under_cpython(tmp_path):
    expected = fuzz.run(20_000)
    assert min(expected) > 1000
    with bare.start(tmp_path, "fuzz", "print(fuzz.run(20_000))") as board:
        assert board.communicate()[0].decode().strip() == str(expected)
