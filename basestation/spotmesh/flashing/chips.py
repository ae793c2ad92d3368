"""Which pins and peripherals each kind of ESP32 can spare."""

from dataclasses import dataclass

from spotmesh.errors import InputError


@dataclass(frozen=True)
class Chip:
    name: str
    pins: frozenset[int]
    """Those that the flash memory and the USB port leave free."""
    adc1: range
    adc2: frozenset[int]
    uarts: int
    """Beside the console's."""
    counters: int
    input_only: range = range(0)
    boot: tuple[int, ...] = ()
    """Read at every reset, to choose the flash memory's voltage or the boot loader."""


def _pins(*spans: tuple[int, int]) -> frozenset[int]:
    return frozenset(pin for first, last in spans for pin in range(first, last + 1))


CHIPS = {
    chip.name: chip
    for chip in (
        Chip(
            "esp32",
            _pins((0, 0), (2, 2), (4, 5), (12, 19), (21, 23), (25, 27), (32, 39)),
            range(32, 40),
            _pins((0, 0), (2, 2), (4, 4), (12, 15), (25, 27)),
            uarts=2,
            counters=8,
            input_only=range(34, 40),
            boot=(0, 12),
        ),
        Chip(
            "esp32s2",
            _pins((0, 18), (21, 21), (33, 42), (45, 46)),
            range(1, 11),
            _pins((11, 20)),
            uarts=1,
            counters=4,
            input_only=range(46, 47),
            boot=(0, 45),
        ),
        Chip(
            "esp32s3",
            _pins((0, 18), (21, 21), (33, 42), (45, 48)),
            range(1, 11),
            _pins((11, 20)),
            uarts=2,
            counters=4,
            boot=(0, 45),
        ),
        Chip("esp32c3", _pins((0, 10)), range(5), _pins((5, 5)), uarts=1, counters=0, boot=(9,)),
        Chip(
            "esp32c6", _pins((0, 11), (14, 15), (18, 23)), range(7), _pins(), uarts=1, counters=4, boot=(9,)
        ),
    )
}


class Allotment:
    """Hands out one chip's pins and peripherals, and refuses what cannot work."""

    def __init__(self, chip: Chip) -> None:
        self._chip = chip
        self._pins: dict[int, tuple[str, str | None]] = {}
        self._units = {"uart": list(range(1, chip.uarts + 1)), "counter": list(range(chip.counters))}

    def pin(self, owner: str, key: str, pin: int, use: str) -> None:
        chip, shared = self._chip, key if use == "bus" else None
        analog = f"use an ADC1 pin, {chip.adc1[0]} to {chip.adc1[-1]}"
        if use == "analog" and pin in chip.adc2:
            problem = f"is on ADC2, which cannot be read while the radio is on: {analog}"
        elif use == "analog" and pin not in chip.adc1:
            problem = f"cannot measure a voltage: {analog}"
        elif pin not in chip.pins:
            problem = "does not exist, or belongs to the flash memory or the USB port"
        elif pin in chip.boot:
            problem = "chooses how the chip starts, so a part on it can keep the board from booting"
        elif use in ("out", "bus") and pin in chip.input_only:
            problem = "is for input only"
        elif pin in self._pins and (shared is None or self._pins[pin][1] != shared):
            problem = f"is taken by {self._pins[pin][0]}"
        else:
            self._pins[pin] = (f"{owner} {key}", shared)
            return
        raise InputError(f"{owner} {key}: GPIO {pin} of an {chip.name} {problem}")

    def unit(self, owner: str, kind: str) -> int:
        if not self._units[kind]:
            raise InputError(f"{owner}: an {self._chip.name} has no {kind} left for it")
        return self._units[kind].pop(0)
