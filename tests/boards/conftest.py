from contextlib import ExitStack

import pytest

from spotmesh.flashing.connection import connect
from spotmesh.station.folder import create_station
from spotmesh_hil.boards import Air, Router, VirtualBoard

SITES = "site,lat,lon\n001,57.15,-2.1\n002,57.16,-2.11\n003,57.17,-2.12\n"
SENSORS = """
[sensors.probe]
driver = "analog"
pin = 34
channels = {level = {calibration = [[0, 0], [2, 100]], decimals = 1}}
[wifi]
ssid = "barn"
password = "it's \\"qüoted\\""
"""


@pytest.fixture
def make_station(tmp_path):
    def make(config=""):
        folder = create_station(tmp_path / "station", config=config + SENSORS)
        folder.sites_file.write_text(SITES)
        return folder.path

    return make


@pytest.fixture
def air():
    return Air(Router("barn", 'it\'s "qüoted"'))


@pytest.fixture
def make_board(tmp_path, air):
    with ExitStack() as powered:

        def make():
            board = VirtualBoard(tmp_path / f"board{len(air.radios)}", air)
            board.wiring.volts[34] = 0.25
            powered.callback(lambda: print(board.device, board.log[-800:].decode(errors="replace")))
            return powered.enter_context(board)

        yield make


@pytest.fixture
def run_on():
    """Stop a board, run code on it, and give what that prints."""

    def run(board, code, then_reset=False):
        with connect(board.device) as connection:
            connection.take_over(print)
            output = connection.transport.exec(code).decode().strip()
            if then_reset:
                connection.reset()
        return output

    return run
