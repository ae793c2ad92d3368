"""What is wired to a virtual board's pins. The stand-ins for `machine` and `onewire` call these methods."""

import errno
from collections.abc import Callable
from dataclasses import dataclass
from random import Random

from spotmesh.settings.nodes import Fleet
from spotmesh_hil.boards import parts
from spotmesh_hil.boards.radio import Radio

_ADC1 = range(32, 40)


@dataclass
class _Uart:
    capacity: int
    sent_until: float
    received: bytes = b""


class Wiring:
    crc8 = staticmethod(parts.crc8)

    def __init__(self, clock: Callable[[], float], radio: Radio) -> None:
        self.volts: dict[int, float] = {}
        self.pulses_per_minute: dict[int, float] = {}
        self.serial: dict[int, parts.SerialPart] = {}
        """By the board's rx pin."""
        self.i2c: dict[tuple[int, int], parts.Bme280] = {}
        """By sda pin and address."""
        self.probes: dict[int, parts.Ds18b20] = {}
        self._clock, self._radio = clock, radio
        self._uarts: dict[int, _Uart] = {}

    def fit(self, settings: Fleet, site: str | None) -> None:
        """Wire up all that the settings expect of a site's node, reading ordinary values."""
        node = settings.node(site)
        for sensor in settings.node_sensors(site).values():
            match sensor.driver, sensor.options:
                case "analog", {"pin": int(pin)}:
                    self.volts[pin] = 1.25
                case "pulse", {"pin": int(pin)}:
                    self.pulses_per_minute[pin] = 24
                case "sds011" | "pms5003", {"rx": int(pin)}:
                    self.serial[pin] = parts.Sds011() if sensor.driver == "sds011" else parts.Pms5003()
                case "bme280", {"sda": int(pin), **rest}:
                    self.i2c[pin, 0x77 if rest.get("address") == 0x77 else 0x76] = parts.Bme280()
                case "ds18b20", {"pin": int(pin)}:
                    self.probes[pin] = parts.Ds18b20()
        if node.gps:
            self.serial[node.gps.rx] = parts.Gps()
        if node.battery:
            self.volts[node.battery.pin] = 3.9 / node.battery.divider

    def stir(self, draw: Random) -> None:
        """Give the sensors the noise without which a station would call them stuck."""
        for pin, volts in list(self.volts.items()):
            self.volts[pin] = volts + draw.gauss(0, 0.001)
        for part in self.serial.values():
            if isinstance(part, parts.Sds011 | parts.Pms5003):
                part.pm25, part.pm10 = draw.randint(6, 10), draw.randint(12, 18)
        for chip in self.i2c.values():
            pressure, temperature, humidity = (raw + draw.randint(-16, 16) for raw in chip.raw)
            chip.raw = (pressure, temperature, humidity)
        for probe in self.probes.values():
            probe.temperature = draw.gauss(11.5, 0.1)

    def microvolts(self, pin: int) -> int:
        if pin not in _ADC1 and self._radio.on:
            raise OSError(errno.ETIMEDOUT, "ADC2 is in use by Wi-Fi")
        return round(self.volts.get(pin, 0) * 1e6)

    def level(self, pin: int, driven: int | None, pulled_up: bool) -> int:
        if driven is not None:
            self.volts[pin] = 3.3 * bool(driven)
        return self.volts[pin] > 1.65 if pin in self.volts else pulled_up

    def pulses(self, pin: int) -> int:
        return int(self.pulses_per_minute.get(pin, 0) * self._clock() / 60)

    def uart_open(self, pin: int, capacity: int) -> None:
        self._uarts[pin] = _Uart(capacity, self._clock())

    def uart_waiting(self, pin: int) -> int:
        uart = self._uarts[pin]
        seconds = int(self._clock() - uart.sent_until)
        uart.sent_until += seconds
        if pin in self.serial:
            sent = b"".join(self.serial[pin].message() for _ in range(min(seconds, uart.capacity)))
            uart.received = (uart.received + sent)[: uart.capacity]
        return len(uart.received)

    def uart_read(self, pin: int, most: int) -> bytes:
        uart = self._uarts[pin]
        data, uart.received = uart.received[:most], uart.received[most:]
        return data

    def uart_write(self, pin: int, data: bytes) -> None:
        if pin in self.serial:
            self.serial[pin].hear(data)

    def i2c_read(self, pin: int, address: int, register: int, length: int) -> bytes:
        return self._chip(pin, address).read(register, length)

    def i2c_write(self, pin: int, address: int, register: int, data: bytes) -> None:
        self._chip(pin, address).write(register, data)

    def wire_reset(self, pin: int) -> bool:
        return pin in self.probes

    def wire_write(self, pin: int, byte: int) -> None:
        if pin in self.probes:
            self.probes[pin].write(byte, self._clock())

    def wire_read(self, pin: int, length: int) -> bytes:
        return (self.probes[pin].scratchpad(self._clock()) if pin in self.probes else b"\xff" * 9)[:length]

    def _chip(self, pin: int, address: int) -> parts.Bme280:
        if (pin, address) not in self.i2c:
            raise OSError(errno.ENODEV)
        return self.i2c[pin, address]
