"""`time` as on an ESP32: the epoch is 2000, and ticks wrap at 2**30, here a few seconds after a reset."""

import time

from . import host, machine

_PERIOD = 1 << 30
_FIRST_TICK = 0 if machine.reset_cause() == machine.DEEPSLEEP_RESET else _PERIOD - 3000
_EPOCH = 946_684_800
_started = time.ticks_ms()
_hurried: "int | None" = None


def hurry() -> None:
    """From now on, time passes only in sleeps, which return at once."""
    global _hurried
    _hurried = _uptime()


def _uptime() -> int:
    return time.ticks_diff(time.ticks_ms(), _started) if _hurried is None else _hurried


def ticks_ms() -> int:
    return (_FIRST_TICK + _uptime()) % _PERIOD


def ticks_add(ticks: int, delta: int) -> int:
    if not -_PERIOD // 2 < delta < _PERIOD // 2:
        raise OverflowError("ticks interval overflow")
    return (ticks + delta) % _PERIOD


def ticks_diff(later: int, earlier: int) -> int:
    return (later - earlier + _PERIOD // 2) % _PERIOD - _PERIOD // 2


def sleep_ms(ms: int) -> None:
    global _hurried
    if _hurried is None:
        time.sleep_ms(ms)
    else:
        _hurried += ms
        host.call("skip", ms)


def sleep(seconds: float) -> None:
    sleep_ms(int(seconds * 1000))


def gmtime(seconds: int) -> "tuple[int, ...]":
    return time.gmtime(seconds + _EPOCH)[:8]
