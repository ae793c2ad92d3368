"""The commands of the manual, from virtual boards to a notification."""

import json
import os
import re
import subprocess
import sys
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from spotmesh.errors import InputError
from spotmesh_hil.broker import free_port
from spotmesh_hil.programs import micropython


@contextmanager
def started(*arguments):
    command = [sys.executable, "-m", "spotmesh", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            yield process
        finally:
            process.terminate()


class Webhook(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.titles.append(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["title"])
        self.send_response(200)
        self.end_headers()


def test_a_new_user_flashes_a_virtual_board_and_is_told_of_its_alarm(cli, make_station):
    station = make_station(f"[mqtt]\nport = {free_port()}\n[channels.level]\nminimum = 80\n")
    with (
        HTTPServer(("127.0.0.1", 0), Webhook) as webhook,
        started("hil", "boards", station, "--count", 1, "--json") as bench,
    ):
        webhook.titles, webhook.timeout = [], 120
        [device] = json.loads(bench.stdout.readline())["devices"]
        with (station / "spotmesh.toml").open("a") as config:
            config.write('[sensors.water]\ndriver = "ds18b20"\npin = 4\n')
            config.write(f'[[notify]]\nurl = "json://127.0.0.1:{webhook.server_port}"\n')
        assert "running already" in cli("hil", "boards", station, exit_code=2).stderr
        flash = ("flash", station, "001", "--device", device, "--gateway", "serial")
        said, _, table = cli(*flash).stdout.partition("needs:")
        assert re.search(r"First reading: level 6\d\S*, temperature 1[0-3]", said)
        with (station / "spotmesh.toml").open("a") as config:
            config.write(table)
        assert "[[serial]]" not in cli(*flash).stdout
        with started("run", station, "--port", free_port()):
            webhook.handle_request()
    assert not os.path.lexists(device)
    assert webhook.titles == ["[spotmesh] Critical: level limit passed at 001"]


def test_another_build_of_micropython_can_be_named(monkeypatch, tmp_path):
    (tmp_path / "own").symlink_to(micropython())
    monkeypatch.setenv("SPOTMESH_MICROPYTHON", str(tmp_path / "own"))
    assert micropython() == tmp_path / "own"
    monkeypatch.setenv("SPOTMESH_MICROPYTHON", str(tmp_path))
    with pytest.raises(InputError, match="names no program"):
        micropython()
