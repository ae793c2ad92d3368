"""What to watch for: `[detection]`, `[channels.NAME]` and `[[rules]]`."""

import re
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from spotmesh.settings.values import Budget, Distance, Duration, Section
from spotmesh.units import DAY, MINUTE

Direction = Literal["rise", "fall", "both", "none"]
Tier = tuple[Annotated[int, Field(ge=1)], Annotated[float, Field(gt=0)]]

BATTERY = "battery"
# Water is as much at risk when these fall as when they rise.
_TWO_SIDED = re.compile(r"(^|[^a-z])(chlorine|cl|ph|redox|orp|conductivity|oxygen)([^a-z]|$)")
# A node's own housekeeping is no evidence about what it watches.
_HOUSEKEEPING = {BATTERY, "rssi", "linkquality", "uptime"}


class Detection(Section):
    step: Annotated[Duration, Field(ge=0.1)] | None = None
    false_alarms: Budget = 7 * DAY
    allowance: Duration | None = None
    """How long a step waits for sites that have not reported."""
    direction: Direction | None = None
    """For the channels that state none."""
    low_battery: float | None = None
    """In the unit of the `battery` channel. Unset: 3.4 for volts, 15 for percent."""


class Channel(Section):
    unit: str = ""
    valid: tuple[float, float] | None = None
    limit: float | None = None
    minimum: float | None = None
    """A fixed limit from below."""
    direction: Direction | None = None
    least_effect: Annotated[float, Field(ge=0)] = 0.0
    """The smallest departure from normal, in the channel's unit, that is worth a statistical alarm."""
    scale: Literal["auto", "log", "linear"] = "auto"
    kind: Literal["level", "count", "pulses"] = "level"
    """A count (visits) is summed over a step, and no row is none. A silent pulse counter is unknown."""
    chart: Literal["ewma", "cusum"] | None = None
    context: str | None = None
    """The channel to which this one is watched as a ratio, or "auto"."""
    follows: str | None = None
    """A channel that this one goes with. Their coming apart is watched for."""
    pattern: bool = False
    """Watch the crisis index too."""

    @property
    def is_derived(self) -> bool:
        return bool(self.kind != "level" or self.context or self.follows or self.pattern)

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.valid and self.valid[0] >= self.valid[1]:
            raise ValueError("valid must be [lowest, highest]")
        if self.limit is not None and self.minimum is not None and self.minimum >= self.limit:
            raise ValueError("minimum must be below limit")
        if self.chart and self.kind == "level":
            raise ValueError('a chart needs kind = "count" or "pulses"')
        return self


class Rule(Section):
    name: str = "tiered"
    channel: str
    tiers: Annotated[tuple[Tier, ...], Field(min_length=1)] = ((1, 1.0), (2, 0.9), (3, 0.75))
    window: Duration = 10 * MINUTE
    repeats: Annotated[int, Field(ge=1)] = 1
    within: Distance | None = None


class Watch(Section):
    """The settings that detection reads."""

    detection: Detection = Detection()
    channels: dict[str, Channel] = {}  # noqa: RUF012
    rules: tuple[Rule, ...] = ()

    @model_validator(mode="after")
    def _rules_have_limits(self) -> Self:
        for name, channel in self.channels.items():
            if name in (channel.context, channel.follows):
                raise ValueError(f"{name} cannot be its own context, nor follow itself")
        for rule in self.rules:
            channel = self.channel(rule.channel)
            if channel.limit is None and channel.minimum is None:
                raise ValueError(f"the rule {rule.name!r} needs a limit under [channels.{rule.channel}]")
        return self

    def channel(self, name: str) -> Channel:
        return self.channels.get(name, _UNDECLARED)

    def direction(self, name: str) -> Direction:
        """Which way a channel is watched by the statistical detectors."""
        if stated := self.channel(name).direction:
            return stated
        if name.lower() in _HOUSEKEEPING:
            return "none"
        return self.detection.direction or ("both" if _TWO_SIDED.search(name.lower()) else "rise")

    @property
    def all_rules(self) -> tuple[Rule, ...]:
        """The stated rules, and the default tiers for each channel that has a limit and no rule."""
        ruled = {rule.channel for rule in self.rules}
        limited = (name for name, c in self.channels.items() if (c.limit, c.minimum) != (None, None))
        return self.rules + tuple(Rule(channel=name) for name in limited if name not in ruled)

    def first_tier(self, name: str, sign: int) -> float | None:
        """The first level that counts towards a channel's upper limit (`sign` 1) or its minimum (-1)."""
        rules = (rule for rule in self.all_rules if rule.channel == name)
        levels = [sign * level for rule in rules for _, level in self.tiers(rule, sign)]
        return sign * min(levels) if levels else None

    def tiers(self, rule: Rule, sign: int) -> list[tuple[int, float]]:
        """How many sensors must pass which level, for the upper limit (`sign` 1) or the minimum (-1)."""
        channel = self.channel(rule.channel)
        limit = channel.limit if sign > 0 else channel.minimum
        if limit is None:
            return []
        # Zero is no healthy value where there is a minimum: 75% of pH 8.5 would alarm for ever.
        if channel.limit is not None and channel.minimum is not None:
            span = (channel.limit - channel.minimum) / 2
        elif sign < 0 and "tiers" not in rule.model_fields_set:
            return [(1, limit)]
        else:
            span = abs(limit)
        return [(needed, round(limit - sign * (1 - share) * span, 9)) for needed, share in rule.tiers]


_UNDECLARED = Channel()
