"""A Raspberry Pi with no battery wakes at the time when it stopped, which looks right and is not."""

import ctypes
from contextlib import suppress
from pathlib import Path
from typing import Self

RTC_AGREES = 60.0
_TIME_ERROR = 5


class Board:
    """What, apart from the clock itself, says that the clock is right."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self.boot = (root / "proc/sys/kernel/random/boot_id").read_text().strip()
        """Differs each time that the machine starts."""

    @classmethod
    def find(cls, root: Path = Path("/")) -> Self | None:
        """None on any other machine, whose clock is taken to have a battery."""
        with suppress(OSError):
            if (root / "proc/device-tree/model").read_bytes().startswith(b"Raspberry Pi"):
                return cls(root)
        return None

    def confirms(self, time: float) -> bool:
        for clock in self._root.glob("sys/class/rtc/*/since_epoch"):
            with suppress(OSError, ValueError):  # a real-time clock that has lost its power cannot be read
                if abs(int(clock.read_text()) - time) <= RTC_AGREES:
                    return True
        return synchronised()


def synchronised() -> bool:
    """Whether NTP or GPS has set the kernel's clock. An empty `struct timex` asks, and changes nothing."""
    return 0 <= int(ctypes.CDLL(None).adjtimex(ctypes.create_string_buffer(512))) < _TIME_ERROR
