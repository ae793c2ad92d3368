"""What is wired to a node: `[sensors.NAME]`, and what each built-in driver takes and measures."""

from dataclasses import dataclass, field
from itertools import pairwise
from typing import Annotated, Self

from pydantic import AfterValidator, ConfigDict, Field, JsonValue, model_validator

from spotmesh.errors import suggestion
from spotmesh.settings.values import Duration, Section

HIGHEST_PIN = 48


@dataclass(frozen=True)
class Part:
    """A built-in driver."""

    measures: dict[str, int]
    """With the decimals that each is worth."""
    pins: dict[str, str]
    """The keys that name a pin, and how it is used: `analog`, `in`, `out` or `bus`."""
    options: dict[str, tuple[float, float]] = field(default_factory=dict)
    """Its other keys, with their least and greatest values."""
    warm_up: float = 0.0
    unit: str | None = None
    """The kind of peripheral of which it needs one to itself."""


_SERIAL = {"rx": "in", "tx": "out"}
PARTS = {
    "analog": Part({"volts": 3}, {"pin": "analog"}),
    "pulse": Part({"cpm": 1}, {"pin": "in"}, {"dead_time_us": (0, 10_000)}, warm_up=10, unit="counter"),
    "sds011": Part({"pm25": 1, "pm10": 1}, _SERIAL, warm_up=30, unit="uart"),
    "pms5003": Part({"pm1": 0, "pm25": 0, "pm10": 0}, _SERIAL, warm_up=30, unit="uart"),
    "bme280": Part(
        {"temperature": 2, "humidity": 1, "pressure": 2},
        {"sda": "bus", "scl": "bus"},
        {"address": (0x76, 0x77)},
    ),
    "ds18b20": Part({"temperature": 2}, {"pin": "out"}, warm_up=1),
}
_CALIBRATED_DECIMALS = 3


def _in_order(points: tuple[tuple[float, float], ...]) -> tuple[tuple[float, float], ...]:
    ordered = tuple(sorted(points))
    if len(ordered) < 2 or any(a[0] == b[0] for a, b in pairwise(ordered)):
        raise ValueError(
            "a calibration is two or more [measured, true] points with different measured values"
        )
    return ordered


Calibration = Annotated[tuple[tuple[float, float], ...], Field(max_length=32), AfterValidator(_in_order)]
Pin = Annotated[int, Field(ge=0, le=HIGHEST_PIN, strict=True)]


class Output(Section):
    """How one of a sensor's measures becomes a channel."""

    measure: str | None = None
    calibration: Calibration | None = None
    decimals: Annotated[int, Field(ge=-3, le=9)] | None = None


@dataclass(frozen=True)
class NodeChannel:
    name: str
    measure: str
    decimals: int
    calibration: tuple[tuple[float, float], ...] | None


class Sensor(Section):
    """Its other keys go to the driver."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, JsonValue] = Field(init=False)

    driver: str
    warm_up: Duration | None = None
    channels: dict[str, Output] = {}  # noqa: RUF012

    @property
    def part(self) -> Part | None:
        """None for a user's own driver."""
        return PARTS.get(self.driver)

    @property
    def options(self) -> dict[str, JsonValue]:
        return dict(self.__pydantic_extra__)

    @model_validator(mode="after")
    def _fits_its_driver(self) -> Self:
        if self.part:
            _check_options(self.driver, self.part, self.options)
            for channel in self.outputs({}):
                if channel.measure not in self.part.measures:
                    hint = suggestion(channel.measure, self.part.measures)
                    raise ValueError(f"{self.driver} has no measure {channel.measure!r}: {hint}")
        elif not self.driver.endswith(".py"):
            raise ValueError(
                f"{self.driver!r} is neither a .py file nor a driver: {suggestion(self.driver, PARTS)}"
            )
        elif not self.channels:
            raise ValueError(
                f"list what {self.driver} measures, such as channels = {{level = {{decimals = 2}}}}"
            )
        return self

    def outputs(self, calibrations: dict[str, Calibration]) -> list[NodeChannel]:
        """The listed channels, or else one for each measure. `calibrations` replace the sensor's own."""
        measures = self.part.measures if self.part else {}
        outputs = []
        for name, output in (self.channels or dict.fromkeys(measures, Output())).items():
            measure = output.measure or (next(iter(measures)) if len(measures) == 1 else name)
            points = calibrations.get(name, output.calibration)
            usual = _CALIBRATED_DECIMALS if points else measures.get(measure, _CALIBRATED_DECIMALS)
            outputs.append(
                NodeChannel(name, measure, usual if output.decimals is None else output.decimals, points)
            )
        return outputs


def _check_options(driver: str, part: Part, options: dict[str, JsonValue]) -> None:
    ranges = dict.fromkeys(part.pins, (0.0, float(HIGHEST_PIN))) | part.options
    for key, value in options.items():
        if key not in ranges:
            raise ValueError(
                f"{driver} has no key {key!r}: {suggestion(key, [*ranges, *Sensor.model_fields])}"
            )
        least, greatest = ranges[key]
        if type(value) is not int or not least <= value <= greatest:
            raise ValueError(f"{key} must be a whole number from {least:g} to {greatest:g}")
    if missing := [key for key in part.pins if key not in options]:
        raise ValueError(f"{driver} needs a GPIO number for {' and '.join(missing)}")
