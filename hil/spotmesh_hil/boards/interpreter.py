"""One run of the unix port of MicroPython, from a reset to the next."""

import json
import os
import signal
import socket
import subprocess
import time
from ast import literal_eval
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from spotmesh_hil.programs import micropython

CTRL_C = b"\x03"
_PIECE = 64
"""As much as the board reads at once."""
_START = "__import__('onboard.start').start.boot()"


class Interpreter:
    def __init__(self, folder: Path, heap_kb: int) -> None:
        with TemporaryDirectory() as private, socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as server:
            address = f"{private}/hardware"
            server.bind(address)
            server.listen()
            server.settimeout(60)
            terminal, self.console = socket.socketpair()
            self._process = subprocess.Popen(
                [micropython(), "-X", f"heapsize={heap_kb}K", "-i", "-c", _START, address],
                stdin=terminal.fileno(),
                stdout=terminal.fileno(),
                stderr=terminal.fileno(),
                cwd=folder,
                env={"MICROPYPATH": str(Path(__file__).parent)},
                start_new_session=True,  # the user's own Ctrl-C is not the board's
            )
            terminal.close()
            self.hardware = server.accept()[0]

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self.hardware.close()
        self.console.close()

    def type(self, data: bytes) -> None:
        """Pass on input from the serial port. While code runs, Ctrl-C interrupts it."""
        for index, text in enumerate(data.split(CTRL_C)):
            if index and not self._interrupt():
                text = CTRL_C + text
            # Like a UART, it drops what the board is not reading.
            with suppress(OSError):
                self.console.send(text, socket.MSG_DONTWAIT)

    def serve(self, hardware: Callable[[str], Callable[..., object]]) -> None:
        """Answer one call from a stand-in."""
        with suppress(ConnectionError):
            if request := self.hardware.recv(16384):
                number, name, arguments = literal_eval(request.decode())
                try:
                    reply = [number, hardware(name)(*arguments), None]
                except OSError as error:
                    reply = [number, None, error.args]
                line = json.dumps(reply, default=bytes.hex).encode() + b"\n"
                for start in range(0, len(line), _PIECE):
                    self.hardware.send(line[start : start + _PIECE])

    def _interrupt(self) -> bool:
        # The unix port raises from inside its signal handler, even amid a write to flash, which an ESP32
        # never does. So wait until it is idle, unless it never is.
        for _ in range(1000):
            lines = Path(f"/proc/{self._process.pid}/status").read_text().splitlines()
            status = dict(line.split(":", 1) for line in lines)
            if status["State"].split()[0] not in "RD":
                break
            time.sleep(0.002)
        running = bool(int(status["SigCgt"], 16) & 1 << signal.SIGINT - 1)
        if running:
            os.kill(self._process.pid, signal.SIGINT)
        return running
