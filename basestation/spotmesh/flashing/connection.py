"""A board at the end of a serial port, through mpremote's transport."""

import io
import os
import re
import time
from ast import literal_eval
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from typing import Any

from mpremote.transport import TransportError, TransportExecError
from mpremote.transport_serial import SerialTransport
from serial.tools.list_ports import comports

from spotmesh.errors import InputError
from spotmesh.flashing.chips import CHIPS, Chip

MICROPYTHON = (1, 29)
MPY_VERSION = 6
PATIENCE = 20.0
_GLANCE = 0.02
_MAKERS = {0x303A, 0x10C4, 0x1A86, 0x0403, 0x2341}
"""The USB ids of Espressif, Silicon Labs, WCH, FTDI and Arduino, whose chips are on ESP32 boards."""
_INSTALL = "see docs/hardware.md for how to install it"
# No Ctrl-C may call the reset off once it is announced.
_RESET = """
import machine, micropython, time
micropython.kbd_intr(-1)
print('~')
time.sleep_ms(20)
machine.reset()
"""


def find_device() -> str:
    ports = sorted(port.device for port in comports() if port.vid in _MAKERS)
    if not ports:
        raise InputError(
            "no board found: plug one in with a data cable, or name its port with --device."
            " With no hardware, `spotmesh hil boards` starts virtual ones"
        )
    if len(ports) > 1:
        raise InputError(f"there are several boards: choose from {', '.join(ports)} with --device")
    return ports[0]


class Connection:
    def __init__(self, device: str) -> None:
        self.device = device
        self.virtual = False
        self.transport = self._open(wait=0)

    def take_over(self, say: Callable[[str], None]) -> Chip:
        """Stop whatever runs, and check that the board suits. It is left in the raw REPL with no watchdog."""
        self._interrupt(say)
        chip = self._identify()
        if self.transport.fs_exists("/main.py"):
            # Only a reset stops a watchdog. The firmware waits a while before it starts one again.
            self.reset()
            self._interrupt(say)
        return chip

    def ask(self, code: str) -> Any:
        """Run code that prints one Python literal."""
        return literal_eval(self.transport.exec(code).decode().strip())

    def reset(self) -> None:
        self.transport.exec_raw_no_follow(_RESET)
        self.transport.read_until(1, b"~")

    def run_main(self) -> None:
        """By a soft reset, so that a USB port on the chip itself stays up and misses none of the log."""
        self.transport.exit_raw_repl()
        self.transport.read_until(1, b">>> ")
        self.transport.serial.write(b"\x04")

    def read(self) -> bytes:
        """What has come, or b"" after a short wait."""
        try:
            serial = self.transport.serial
            if serial.timeout != _GLANCE:
                serial.timeout = _GLANCE
            return bytes(serial.read(serial.in_waiting or 1))
        except OSError:
            self._reopen()
            return b""

    def lines(self, seconds: float) -> Iterator[str]:
        deadline, rest = time.monotonic() + seconds, b""
        while time.monotonic() < deadline:
            *whole, rest = (rest + self.read()).split(b"\n")
            yield from (line.decode(errors="replace").strip() for line in whole)

    def _open(self, wait: int) -> SerialTransport:
        # mpremote is six times as fast on a virtual board if it sees the pseudo-terminal's own name.
        port = os.path.realpath(self.device) if os.path.islink(self.device) else self.device
        try:
            return SerialTransport(port, wait=wait, timeout=PATIENCE)
        except (TransportError, ValueError) as error:
            raise InputError(
                "cannot open this port. Check its name and your right to use it (the group dialout on Linux),"
                " and stop any station or terminal that has it",
                self.device,
            ) from error

    def _reopen(self) -> None:
        """A board whose USB port is on the ESP32 itself vanishes for a moment when it resets."""
        self.transport.serial.close()
        with redirect_stdout(io.StringIO()):
            self.transport = self._open(wait=5)

    def _interrupt(self, say: Callable[[str], None]) -> None:
        if not self._prompts_within(PATIENCE / 6):
            say("The board does not answer. If it is asleep, press its EN or RST button.")
            self._pulse_reset()
            if not self._prompts_within(PATIENCE):
                raise InputError(f"no MicroPython answers here: {_INSTALL}", self.device)
        self.transport.serial.timeout = PATIENCE
        with redirect_stdout(io.StringIO()):  # mpremote prints what it did not expect
            self.transport.enter_raw_repl()

    def _prompts_within(self, seconds: float) -> bool:
        deadline, heard = time.monotonic() + seconds, b""
        while time.monotonic() < deadline:
            # Ctrl-C ends a program or a transfer that was cut short; Ctrl-B leaves the raw REPL.
            with suppress(OSError):
                self.transport.serial.write(b"\x03\r\x02")
            again = time.monotonic() + 0.2
            while time.monotonic() < again:
                heard = (heard + self.read())[-200:]
                if heard.endswith(b">>> "):
                    return True
        return False

    def _pulse_reset(self) -> None:
        """Most boards wire RTS to the reset pin. Not every port has such lines."""
        serial = self.transport.serial
        with suppress(OSError):
            serial.dtr, serial.rts = False, True
            time.sleep(0.1)
            serial.rts = False
            serial.dtr, serial.rts = True, True

    def _identify(self) -> Chip:
        platform, version, mpy, machine = self.ask(
            "import sys\ni=sys.implementation\n"
            "print((sys.platform,i.version[:2],getattr(i,'_mpy',0)&255,getattr(i,'_machine','')))"
        )
        self.virtual = platform == "linux"
        return suitable_chip(self.device, platform, version, mpy, machine)


def suitable_chip(device: str, platform: str, version: tuple[int, int], mpy: int, machine: str) -> Chip:
    if platform not in ("esp32", "linux"):  # a virtual board is an ESP32 on MicroPython's unix port
        raise InputError(f"this is a {platform} board, and nodes need an ESP32", device)
    if version < MICROPYTHON or mpy != MPY_VERSION:
        found, wanted = (".".join(map(str, numbers)) for numbers in (version, MICROPYTHON))
        raise InputError(f"the board has MicroPython {found}, and nodes need {wanted}: {_INSTALL}", device)
    named = re.search(r"with (ESP32-?(?:[SCHP]\d+)?)", machine)
    name = named[1].lower().replace("-", "") if named else "esp32"
    if name not in CHIPS:
        raise InputError(f"spotmesh knows the pins of {', '.join(CHIPS)}, but not of an {name}", device)
    return CHIPS[name]


@contextmanager
def connect(device: str) -> Iterator[Connection]:
    connection = Connection(device)
    try:
        yield connection
    except TransportExecError as error:
        raise InputError(
            f"the board failed: {error.error_output.strip().splitlines()[-1]}", device
        ) from error
    except (TransportError, OSError) as error:
        raise InputError(f"lost the board ({error}). It is safe to run this again", device) from error
    finally:
        connection.transport.serial.close()
