import json

import pytest

from spotmesh.flashing import image
from spotmesh.flashing.chips import CHIPS
from spotmesh.flashing.config import board_config
from spotmesh.flashing.connection import connect
from spotmesh.flashing.files import BoardFiles
from spotmesh.settings.nodes import Fleet
from spotmesh_hil.boards import Air, VirtualBoard
from spotmesh_hil.boards.wiring import Wiring

PRELUDE = """
import time
from spotmesh_node.drivers import Sensor
time.hurry()
polled = sensors = [Sensor(sensor) for sensor in config["sensors"]]
def run(ms):
    for _ in range(ms // 250):
        time.sleep_ms(250)
        for part in polled:
            part.poll()
"""


class Bench:
    """The real drivers under MicroPython, configured from settings, in time that passes only when told to."""

    def __init__(self, board, connection):
        self.board, self.connection = board, connection
        self.wiring = board.wiring = Wiring(board.chip.clock, board.radio)
        self.log = ""

    def start(self, nodes=None, **sensors):
        settings = Fleet.model_validate({"sensors": sensors, "nodes": nodes or {}})
        self.connection.transport.enter_raw_repl()
        config = json.dumps(board_config(settings, "a", CHIPS["esp32"]))
        self.do(f"import json\nconfig = json.loads({config!r})")
        self.do(PRELUDE)

    def do(self, code):
        output = self.connection.transport.exec(code).decode()
        self.log += output
        return output

    def value(self, expression):
        return eval(self.do(f"print(repr({expression}))").splitlines()[-1], {"nan": float("nan")})

    def read(self, after=0):
        self.do(f"run({round(1000 * after)})")
        return self.value("{name: value for s in sensors for name, value in zip(s.channels, s.read())}")


@pytest.fixture(scope="session")
def air():
    return Air()


@pytest.fixture(scope="session")
def programmed(tmp_path_factory, air):
    with VirtualBoard(tmp_path_factory.mktemp("bench"), air) as board, connect(board.device) as connection:
        connection.take_over(print)
        BoardFiles(connection).mirror(image.firmware(), ["lib"], lambda done, total: None)
        yield board, connection


@pytest.fixture
def bench(programmed):
    return Bench(*programmed)
