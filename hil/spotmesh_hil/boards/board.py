"""A virtual ESP32 on a pseudo-terminal."""

import os
import select
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from spotmesh.errors import InputError
from spotmesh_hil.boards.chip import Cause, Chip, Restart
from spotmesh_hil.boards.interpreter import Interpreter
from spotmesh_hil.boards.radio import Air, Radio
from spotmesh_hil.boards.wiring import Wiring
from spotmesh_hil.programs import micropython

FLASH_BYTES = 2 * 1024 * 1024
HEAP_KB = 192
"""The stand-ins take 21, and objects nearly half as much again in 64 bits. To an ESP32 it is under 128."""
_LOG_BYTES = 100_000
_RAW_BANNER = b"raw REPL; CTRL-B to exit"


class VirtualBoard:
    """Powered while in a `with` block. Its flash is a file in `folder`, and `device` is its serial port."""

    def __init__(self, folder: Path, air: Air | None = None, heap_kb: int = HEAP_KB) -> None:
        if sys.platform != "linux":
            raise InputError("virtual boards need Linux (on Windows, WSL will do)")
        micropython()
        self.chip, self.radio = Chip(), Radio(air or Air())
        self.wiring = Wiring(self.chip.clock, self.radio)
        self.log = b""
        """The latest of what it printed."""
        self.device = str(folder.absolute() / "port")
        self._folder, self._heap_kb = folder, heap_kb
        self._claim = FileLock(folder / "lock")
        self._off = threading.Event()
        self._thread: threading.Thread | None = None
        self._booted = self._raw = False
        self._held: bytes | None = None

    def __enter__(self) -> Self:
        import tty  # not on Windows

        self._folder.mkdir(parents=True, exist_ok=True)
        try:
            self._claim.acquire(timeout=0)
        except Timeout:
            raise InputError("this virtual board is running already", self._folder) from None
        flash = self._folder / "flash.bin"
        if not flash.exists():
            flash.touch(0o600)
            flash.write_bytes(b"\xff" * FLASH_BYTES)
        self._port, self._far_end = os.openpty()
        tty.setraw(self._far_end)
        os.set_blocking(self._port, False)
        Path(self.device).unlink(missing_ok=True)
        Path(self.device).symlink_to(os.ttyname(self._far_end))
        self.power_on()
        return self

    def __exit__(self, *error: object) -> None:
        self.power_off()
        Path(self.device).unlink(missing_ok=True)
        os.close(self._port)
        os.close(self._far_end)
        self._claim.release()

    def power_on(self) -> None:
        self._off.clear()
        self._thread = threading.Thread(target=self._run, name=f"board {self._folder.name}", daemon=True)
        self._thread.start()

    def power_off(self) -> None:
        """Cut the power, whatever the board is doing."""
        self._off.set()
        if self._thread:
            self._thread.join()

    def booted(self) -> list[str]:
        """Called from the board once its own flash is mounted. Gives the scripts to run."""
        self._booted = True
        return [] if self._raw else ["boot.py", "main.py"]

    def _run(self) -> None:
        restart = Restart(Cause.POWER_ON)
        while not self._off.wait(restart.after):
            soft = restart.cause == Cause.SOFT_RESET
            self._raw, self._booted = soft and self._raw, False
            self.chip.start(restart.cause)
            if not soft:
                self._drop_input()
            interpreter = Interpreter(self._folder, self._heap_kb)
            try:
                self._relay(interpreter)
            except Restart as next_restart:
                restart = next_restart
            finally:
                interpreter.close()
                self.radio.switch_off()

    def _relay(self, interpreter: Interpreter) -> None:
        self._held = b"" if self._raw else None
        console, hardware = interpreter.console.fileno(), interpreter.hardware.fileno()
        while not self._off.is_set():
            ready = select.select([console, hardware, *[self._port] * self._booted], [], [], 0.05)[0]
            self.chip.check_watchdog()
            if console in ready:
                self._show(interpreter)
            if self._port in ready:
                interpreter.type(os.read(self._port, 4096))
            if hardware in ready:
                was_booted = self._booted
                interpreter.serve(self._hardware)
                if self._raw and self._booted and not was_booted:
                    interpreter.type(b"\x01")

    def _show(self, interpreter: Interpreter) -> None:
        try:
            output = interpreter.console.recv(4096)
        except ConnectionResetError:
            output = b""
        if not output:
            # The unix port exits where a board would reset softly, and a board stays in the raw REPL.
            self._raw = self.log.endswith((b"OK\r\n", b"\x04\x04"))
            self._print(b"MPY: soft reboot\r\n")
            raise Restart(Cause.SOFT_RESET)
        if self._held is not None:
            self._held += output
            _, banner, rest = self._held.partition(_RAW_BANNER)
            output, self._held = banner + rest, None if banner else self._held
        self._print(output)

    def _print(self, output: bytes) -> None:
        self.log = (self.log + output)[-_LOG_BYTES:]
        # A serial port keeps nothing for a reader who is away for long.
        with suppress(BlockingIOError):
            os.write(self._port, output)

    def _drop_input(self) -> None:
        with suppress(BlockingIOError):
            while os.read(self._port, 4096):
                pass

    def _hardware(self, name: str) -> Callable[..., object]:
        owner = next(part for part in (self.radio, self.chip, self.wiring, self) if hasattr(part, name))
        method: Callable[..., object] = getattr(owner, name)
        return method
