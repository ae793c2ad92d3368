"""Boards that run the player, real or virtual, each for one site."""

import json
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from spotmesh.errors import InputError
from spotmesh.flashing.connection import PATIENCE, Connection, connect
from spotmesh.flashing.files import BoardFiles
from spotmesh_hil.boards import VirtualBoard, bare
from spotmesh_hil.replay.script import Cue
from spotmesh_protocol.serial import LineReader, encode_line
from spotmesh_protocol.wire import pack_numbers

HOME = "replay"
"""On a board, all that a replay needs is under this folder, so that its own firmware and backlog stay."""
_REPEAT_AFTER = 2.0


class Actor:
    """The host's end of one board's player."""

    def __init__(self, connection: Connection, config: dict[str, Any]) -> None:
        self.site: str = config["site"]
        self.bundles: list[bytes] = []
        """From the node, and not yet given to the station."""
        self.ready = False
        self._connection, self._reader = connection, LineReader(self._hear)
        self._cued = self._played = 0
        own = {"gateway": "serial", "data": f"/{HOME}/data", "jitter_m": 0, "health_ms": 86_400_000}
        connection.transport.exec_raw_no_follow(
            f"import json, sys\nsys.path[:] = ['/{HOME}/lib', '.frozen']\nimport player\n"
            f"player.Player(json.loads({json.dumps(config | own, ensure_ascii=False)!r})).run()"
        )

    def play(self, cue: Cue, more: bool) -> None:
        """Have the node take one sample. Unless `more` follow, it sends what it has."""
        self._cued += 1
        values = [number for pair in cue.values.items() for number in pair]
        message = b"\0" + pack_numbers([self._cued, more, cue.time_ms, *cue.position, *values])
        began = repeat = time.monotonic()
        while self._played < self._cued:
            now = time.monotonic()
            if now > began + PATIENCE:
                raise InputError(
                    f"the board of site {self.site!r} stopped answering", self._connection.device
                )
            if now >= repeat:
                self.send(message)
                repeat = now + _REPEAT_AFTER
            self.listen()

    def send(self, payload: bytes) -> None:
        self._connection.transport.serial.write(encode_line(payload))

    def listen(self) -> None:
        self.bundles += self._reader.feed(self._connection.read())

    def _hear(self, line: bytes) -> None:
        word, _, number = line.partition(b" ")
        if word == b"played" and number == b"%d" % self._cued:
            self._played = self._cued
        elif word.endswith(b"Error:"):
            raise InputError(f"the firmware failed: {line.decode(errors='replace')}", self._connection.device)
        self.ready = self.ready or line == b"ready"


@contextmanager
def staged(
    configs: Sequence[dict[str, Any]], devices: Sequence[str], folder: Path, say: Callable[[str], None]
) -> Iterator[list[Actor]]:
    """The devices take the first configs, and virtual boards the rest."""
    code = {f"{HOME}/{path}": data for path, data in bare.with_program("player").items()}
    with ExitStack() as stack:
        actors = []
        for number, config in enumerate(configs):
            lent = number < len(devices)
            device = devices[number] if lent else stack.enter_context(_virtual(folder, number)).device
            connection = stack.enter_context(connect(device))
            connection.take_over(say)
            if lent:
                stack.callback(_give_back, connection, say)
            files = BoardFiles(connection)
            if lent or number == len(devices):
                files.mirror(code, [HOME], lambda done, total: None)
            if number == len(devices):
                shutil.copy(folder / str(number) / "flash.bin", folder / "flash.bin")
            actors.append(Actor(connection, config))
        yield actors


def _virtual(folder: Path, number: int) -> VirtualBoard:
    """All but the first start as copies of its flash."""
    home = folder / str(number)
    home.mkdir(parents=True)
    if (folder / "flash.bin").exists():
        shutil.copy(folder / "flash.bin", home)
    return VirtualBoard(home)


def _give_back(connection: Connection, say: Callable[[str], None]) -> None:
    connection.take_over(say)
    BoardFiles(connection).remove(HOME)
    connection.reset()
