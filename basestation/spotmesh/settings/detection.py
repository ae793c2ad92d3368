"""What to watch for: `[detection]`, `[channels.NAME]` and `[[rules]]`."""

from spotmesh.settings.values import Budget, Distance, Duration, Section
from spotmesh.units import DAY, MINUTE


class Detection(Section):
    step: Duration | None = None
    false_alarms: Budget = 7 * DAY


class Channel(Section):
    unit: str = ""
    valid: tuple[float, float] | None = None
    limit: float | None = None


class Rule(Section):
    name: str = "tiered"
    channel: str
    tiers: tuple[tuple[int, float], ...] = ((1, 1.0), (2, 0.9), (3, 0.75))
    window: Duration = 10 * MINUTE
    repeats: int = 1
    within: Distance | None = None


class Watch(Section):
    """The settings that detection reads."""

    detection: Detection = Detection()
    channels: dict[str, Channel] = {}  # noqa: RUF012
    rules: tuple[Rule, ...] = ()
