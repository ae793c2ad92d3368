import json
import os
import subprocess
import sys
from types import SimpleNamespace

import pytest

from spotmesh.errors import InputError
from spotmesh.flashing import connection, flash
from spotmesh.flashing.connection import SerialTransport
from spotmesh.station.folder import Folder, create_station
from spotmesh_hil.boards import VirtualBoard
from spotmesh_hil.boards.chip import Cause
from spotmesh_hil.broker import free_port, wait_until

BACKLOG = """
import json, time
from spotmesh_node.node import Node
from spotmesh_node.storage import Folder
config = json.load(open('spotmesh.json'))
print(Node(config, time, Folder(config['data']), []).waiting())
"""
IDLING = """
import json, network, sys, time
loaded, spun = [], []
network.WLAN.__init__ = lambda *_: loaded.append('spotmesh_node.node' in sys.modules)
time.hurry()
time.sleep_ms = spun.append
from spotmesh_node.board.main import Board
board, began = Board(json.load(open('spotmesh.json'))), time.ticks_ms()
for _ in range(200):
    board.turn()
print([loaded, spun, time.ticks_diff(time.ticks_ms(), began) > 1000])
"""


def mpremote(board, *arguments):
    port = os.path.realpath(board.device)
    command = [sys.executable, "-m", "mpremote", "connect", port, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_a_fresh_station_s_board_is_a_relay_and_says_so(cli, make_board, tmp_path):
    done = cli("flash", create_station(tmp_path / "fresh").path, "well", "--device", make_board().device)
    assert "lists no [sensors]" in done.stderr
    assert done.stdout == "Site well is running as node 1, a relay with no sensors.\n"


def test_flashing_a_running_board_stops_its_watchdog_and_keeps_its_key_and_backlog(
    make_station, make_board, run_on
):
    station, board = make_station(), make_board()
    first = flash(station, "001", board.device)
    wait_until(lambda: board.chip.watchdog_due, "the watchdog to start")
    (station / "spotmesh.toml").write_text((station / "spotmesh.toml").read_text().replace("100]", "200]"))
    watchdog = []
    second = flash(station, "001", board.device, progress=lambda *_: watchdog.append(board.chip.watchdog_due))
    assert (first.reading, second.reading) == ({"level": 12.5}, {"level": 25})
    assert (second.node, second.copied, watchdog) == (first.node, 1, [None])
    assert int(run_on(board, BACKLOG)) >= 2  # each first reading was only in memory until Ctrl-C


def test_flashing_can_be_repeated_after_a_power_cut_or_a_transfer_cut_short(make_station, make_board):
    station, board = make_station(), make_board()

    def cut(done, total):
        if done > total / 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        flash(station, "001", board.device, progress=cut)
    board.power_off()
    board.power_on()
    stranded = SerialTransport(board.device, timeout=20)
    wait_until(lambda: board.log.endswith(b">>> "), "the board to boot")
    stranded.enter_raw_repl()
    stranded.serial.write(b"\x05A\x01w(b'half a chunk")
    stranded.close()
    done = flash(station, "001", board.device)
    assert (done.node, done.reading) == (1, {"level": 12.5})
    assert 0 < done.copied < 40


def test_a_file_damaged_on_its_way_is_found_and_never_run(make_station, make_board, run_on, monkeypatch):
    station, board = make_station(), make_board()
    write = SerialTransport.fs_writefile
    monkeypatch.setattr(
        SerialTransport,
        "fs_writefile",
        lambda self, path, data, **options: write(
            self, path, data[1:] if "json" in path else data, **options
        ),
    )
    with pytest.raises(InputError, match=r"spotmesh\.json was damaged"):
        flash(station, "001", board.device)
    assert "main.py" not in run_on(board, "import os; print(os.listdir())")


def test_nothing_that_a_board_held_is_lost_by_flashing_it_wrongly(make_station, make_board, run_on):
    station, board, said = make_station(), make_board(), []
    run_on(board, "with open('main.py', 'w') as file: file.write('print(1)')")
    nodes = [flash(station, site, board.device, say=said.append).node for site in ("001", "002", "001")]
    assert nodes == [1, 2, 1]
    assert any("data from another site" in line for line in said)
    assert int(run_on(board, BACKLOG)) >= 2
    assert run_on(board, "print(open('main.py.bak').read())") == "print(1)"


def test_plain_mpremote_does_the_same_and_a_wiped_board_becomes_a_new_node(
    cli, make_station, make_board, tmp_path
):
    station, board, out = make_station(), make_board(), tmp_path / "out"
    for _ in range(2):
        assert "node 1" in cli("flash", station, "001", "--out", out).stdout
    assert (out / "spotmesh.json").stat().st_mode & 0o077 == 0
    mpremote(board, "cp", "-r", f"{out}/.", ":", "+", "reset")
    wait_until(lambda: b'first reading: {"level": 12.5}' in board.log, "the first reading")
    mpremote(board, "reset", "sleep", 1)
    mpremote(board, "cp", f"{out}/spotmesh.json", ":", "+", "reset")
    assert flash(station, "001", board.device).node == 1
    mpremote(board, "rm", "-r", ":data")
    assert flash(station, "001", board.device).node == 2


def test_a_refusal_leaves_a_node_at_work_and_a_failing_sensor_is_named(cli, make_station, make_board):
    station, board = make_station('[sensors.air]\ndriver = "bme280"\nsda = 21\nscl = 22\n'), make_board()
    done = cli("flash", station, "001", "--device", board.device, "--json")
    told = json.loads(done.stdout)
    assert (told["site"], told["node"], told["chip"], told["reading"]["level"]) == ("001", 1, "esp32", 12.5)
    assert "sensor air failed" in done.stderr
    assert "no value for temperature, humidity, pressure" in done.stderr
    config = station / "spotmesh.toml"
    config.write_text(config.read_text().replace("pin = 34", "pin = 25"))
    with pytest.raises(InputError, match=r"spotmesh\.toml.*GPIO 25 of an esp32 is on ADC2"):
        flash(station, "001", board.device)
    wait_until(lambda: b"first reading" in board.log.rpartition(b"~")[2], "the node to start again")


def test_a_wifi_gateway_with_three_sensors_and_a_gps_starts_on_a_small_heap(make_station, air, tmp_path):
    """In 32 bits this fits 112 kB. An ESP32's heap that must grow beyond that takes what Wi-Fi needs."""
    station = make_station(
        '[sensors.dust]\ndriver = "sds011"\nrx = 16\ntx = 17\nwarm_up = "1s"\n'
        '[sensors.air]\ndriver = "bme280"\nsda = 21\nscl = 22\n'
        f"[nodes]\ngps = {{rx = 25, tx = 26}}\n[mqtt]\nport = {free_port()}\n"
    )
    with VirtualBoard(tmp_path / "small", air, heap_kb=162) as board:
        board.wiring.fit(Folder(station).settings(), "001")
        assert None not in flash(station, "001", board.device, "wifi").reading.values()


def test_a_board_whose_supply_sags_is_named(make_station, make_board):
    station = make_station('[sensors.own]\ndriver = "own.py"\nchannels = {x = {}}\n')
    (station / "own.py").write_text("Driver = print('E BOD: Brownout detector was triggered')")
    with pytest.raises(InputError, match="its power fails"):
        flash(station, "001", make_board().device)


def test_wifi_starts_before_the_heap_has_grown_and_an_idle_board_does_not_spin(
    make_station, make_board, run_on
):
    """An ESP32 takes both Wi-Fi's memory and Python's from one pool, and spins through a short sleep."""
    board = make_board()
    flash(make_station(), "001", board.device)
    assert run_on(board, IDLING).endswith("[[False], [], True]")


def test_the_watchdog_resets_a_board_whose_driver_hangs(make_station, make_board):
    station, board = make_station('[sensors.own]\ndriver = "own.py"\nchannels = {x = {}}\n'), make_board()
    (station / "own.py").write_text(
        "import machine, time\n"
        "class Driver:\n"
        "    def read(self):\n"
        "        time.hurry()\n"
        "        self.turns = 0\n"
        "        return {'x': 1}\n"
        "    def poll(self):\n"
        "        self.turns = getattr(self, 'turns', 0) + 1\n"
        "        while self.turns > 600:\n"
        "            time.sleep_ms(1000)\n"
    )
    assert flash(station, "001", board.device).reading["x"] == 1
    wait_until(lambda: Cause.WATCHDOG in board.chip.starts, "the watchdog")


@pytest.mark.parametrize(
    ("site", "options", "files", "cause"),
    [
        ("0011", {}, {}, "no site '0011': did you mean '001'"),
        ("001", {"device": "/nowhere/port"}, {}, "cannot open this port"),
        ("001", {}, {"own.py": "class Driver:\n  def read(self)\n"}, r"own\.py, line 2: .*SyntaxError"),
        ("001", {}, {"own.py": "def read(): pass"}, "needs a class named Driver"),
    ],
)
def test_what_can_be_refused_without_a_board_is(make_station, site, options, files, cause):
    station = make_station('[sensors.own]\ndriver = "own.py"\nchannels = {x = {}}\n' if files else "")
    for name, text in files.items():
        (station / name).write_text(text)
    with pytest.raises(InputError, match=cause):
        flash(station, site, **{"device": "unused"} | options)


def test_a_real_gateway_is_not_pointed_at_the_station_s_loopback(cli, make_station, tmp_path):
    done = cli("flash", make_station(), "001", "--gateway", "wifi", "--out", tmp_path / "out", exit_code=2)
    assert 'listen = "0.0.0.0"' in done.stderr


def test_a_port_with_no_micropython_is_given_up(make_station, monkeypatch):
    monkeypatch.setattr(connection, "PATIENCE", 0.3)
    near, far = os.openpty()
    with pytest.raises(InputError, match="no MicroPython answers"):
        flash(make_station(), "001", os.ttyname(far))
    os.close(near)
    os.close(far)


def test_a_board_is_found_only_when_it_is_the_one_candidate(monkeypatch):
    ports = [SimpleNamespace(device="COM1", vid=None), SimpleNamespace(device="COM2", vid=0x1199)]
    monkeypatch.setattr(connection, "comports", lambda: ports)
    with pytest.raises(InputError, match="no board found"):
        connection.find_device()
    ports.append(SimpleNamespace(device="COM3", vid=0x10C4))
    assert connection.find_device() == "COM3"
    ports.append(SimpleNamespace(device="COM4", vid=0x303A))
    with pytest.raises(InputError, match="COM3, COM4"):
        connection.find_device()
