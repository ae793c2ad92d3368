"""Sensor drivers, and what stands between a driver and the node.

A driver is a module with a class `Driver`:

    Driver(**options)   takes the keys of its table in spotmesh.toml
    .read()             gives {measure: value}, leaving out what it lacks, and returns at once
    .poll()             optional: called many times a second, for work between readings
    .rest()             optional: called before deep sleep
"""

import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

REOPEN_MS = 5000


def calibrate(value: float, points: "list[list[float]] | None") -> float:
    """Follow straight lines between [measured, true] points, and the outer two beyond them."""
    if not points:
        return value
    upper = 1
    while upper < len(points) - 1 and value > points[upper][0]:
        upper += 1
    (x0, y0), (x1, y1) = points[upper - 1], points[upper]
    return y0 + (value - x0) * (y1 - y0) / (x1 - x0)


class Sensor:
    """A driver with its calibration. One that fails gives no values, and is opened afresh a little later."""

    def __init__(self, config: "dict[str, Any]") -> None:
        self.name: str = config["name"]
        self.channels: list[str] = [output[0] for output in config["outputs"]]
        self.warm_up_ms: int = config["warm_up_ms"]
        self.problem: str | None = None
        self.warming = False
        self._config = config
        self._driver: Any = None
        self._open()

    def poll(self) -> None:
        age = time.ticks_diff(time.ticks_ms(), self._since)
        if self._driver is None:
            if age >= REOPEN_MS:
                self._open()
            return
        # Kept as a flag, since ticks can only be compared for six days.
        self.warming = self.warming and age < self.warm_up_ms
        self._call("poll")

    def read(self) -> "list[float | None]":
        outputs = self._config["outputs"]
        if self._driver is not None and not self.warming:
            try:
                measured = self._driver.read()
                values = [
                    None if measured.get(measure) is None else calibrate(float(measured[measure]), points)
                    for _, measure, points in outputs
                ]
            except Exception as error:
                self._fail(error)
            else:
                self.problem = None
                return values
        return [None] * len(outputs)

    def rest(self) -> None:
        self._call("rest")

    def _open(self) -> None:
        self._since = time.ticks_ms()
        self.warming = self.warm_up_ms > 0
        try:
            module = __import__(self._config["module"], None, None, ["Driver"])
            self._driver = module.Driver(**self._config["options"])
        except Exception as error:
            self._fail(error)

    def _call(self, method: str) -> None:
        if hasattr(self._driver, method):
            try:
                getattr(self._driver, method)()
            except Exception as error:
                self._fail(error)

    def _fail(self, error: Exception) -> None:
        problem = f"{type(error).__name__}: {error}"
        if problem != self.problem:
            print(f"sensor {self.name} failed: {problem}")
        self.problem, self._driver, self.warming, self._since = problem, None, False, time.ticks_ms()
