"""The parts of `machine` that the firmware uses."""

from .host import call

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

PWRON_RESET, HARD_RESET, WDT_RESET, DEEPSLEEP_RESET, SOFT_RESET = 1, 2, 3, 4, 5
_FEED_EVERY_MS = 250


def reset_cause() -> int:
    return int(call("reset_cause"))


def reset() -> None:
    call("reset")


def deepsleep(ms: int) -> None:
    call("deepsleep", ms)


class Pin:
    IN, OUT, PULL_UP = 1, 3, 2

    def __init__(self, number: int, mode: int = IN, pull: "int | None" = None) -> None:
        self.number, self._pulled_up = number, pull == Pin.PULL_UP

    def value(self, level: "int | None" = None) -> int:
        return int(call("level", self.number, level, self._pulled_up))


class ADC:
    ATTN_11DB = 3

    def __init__(self, pin: Pin, atten: int = ATTN_11DB) -> None:
        self._pin = pin.number

    def read_uv(self) -> int:
        return int(call("microvolts", self._pin))


class Counter:
    RISING, FALLING = 1, 2

    def __init__(self, unit: int, pin: Pin, edge: int = RISING, filter_ns: int = 0) -> None:
        self._pin = pin.number

    def value(self) -> int:
        return int(call("pulses", self._pin))


class UART:
    def __init__(
        self, unit: int, baudrate: int, rx: int, tx: int, rxbuf: int = 256, timeout: int = 0
    ) -> None:
        if unit not in (1, 2):
            raise ValueError(f"UART({unit}) does not exist")
        self._rx = rx
        call("uart_open", rx, rxbuf)

    def any(self) -> int:
        return int(call("uart_waiting", self._rx))

    def read(self, most: int) -> "bytes | None":
        return bytes.fromhex(call("uart_read", self._rx, most)) or None

    def write(self, data: bytes) -> int:
        call("uart_write", self._rx, bytes(data))
        return len(data)

    def flush(self) -> None:
        pass


class SoftI2C:
    def __init__(self, scl: Pin, sda: Pin, freq: int = 400_000) -> None:
        self._sda = sda.number

    def readfrom_mem(self, address: int, register: int, length: int) -> bytes:
        return bytes.fromhex(call("i2c_read", self._sda, address, register, length))

    def writeto_mem(self, address: int, register: int, data: bytes) -> None:
        call("i2c_write", self._sda, address, register, bytes(data))


class WDT:
    def __init__(self, timeout: int) -> None:
        self._timeout, self._fed = timeout, -1
        self.feed()

    def feed(self) -> None:
        import time  # the stand-in, which needs this module first

        # Telling the host at every turn would be a third of an idle board's work.
        ticks: Any = time.ticks_ms()
        if ticks // _FEED_EVERY_MS != self._fed:
            self._fed = ticks // _FEED_EVERY_MS
            call("feed", self._timeout)


class RTC:
    def memory(self, data: "bytes | None" = None) -> bytes:
        if data is None:
            return b"".join(bytes.fromhex(call("rtc_read", start, 512)) for start in range(0, 2048, 512))
        if len(data) > 2048:
            raise ValueError("buffer too long")
        call("rtc_write", bytes(data))
        return b""

    def datetime(self, moment: "tuple[int, ...]") -> None:
        call("rtc_set", moment)
