"""How the nodes are set up: `[nodes]`, `[nodes.sites.SITE]`, `[radio]` and `[wifi]`."""

from collections import Counter
from math import inf
from typing import Annotated, Any, Literal, Self

from pydantic import Field, SecretStr, model_validator

from spotmesh.errors import suggestion
from spotmesh.settings.detection import Watch
from spotmesh.settings.sensors import Calibration, NodeChannel, Pin, Sensor
from spotmesh.settings.values import Duration, Section
from spotmesh.units import DAY, MINUTE, describe_duration

MOST_CHANNELS = 16
Interval = Annotated[Duration, Field(ge=0.1, le=DAY)]


class Gps(Section):
    rx: Pin
    tx: Pin
    baud: Annotated[int, Field(ge=1200, le=115_200)] = 9600


class Battery(Section):
    pin: Pin
    divider: Annotated[float, Field(ge=1)] = 2.0
    """The battery's voltage over the pin's."""


class NodeSetup(Section):
    sensors: tuple[str, ...] | None = None
    """Unset: every sensor. Empty: the node only relays."""
    sample_every: Interval | None = None
    fast_every: Interval = 5.0
    """While a channel is past its threshold."""
    report_every: Interval | None = None
    """The longest that a routine reading waits for others to share its frame."""
    confirm: Annotated[int, Field(ge=1, le=100)] = 2
    hysteresis: Annotated[float, Field(ge=0, lt=1)] = 0.1
    thresholds: dict[str, float] = {}  # noqa: RUF012
    low_thresholds: dict[str, float] = {}  # noqa: RUF012
    calibration: dict[str, Calibration] = {}  # noqa: RUF012
    sleep: bool = False
    gps: Gps | Literal[False] = False
    battery: Battery | Literal[False] = False
    backlog_kb: Annotated[int, Field(ge=16, le=8192)] = 512


class Nodes(NodeSetup):
    sites: dict[str, NodeSetup] = {}  # noqa: RUF012


class Radio(Section):
    channel: Annotated[int, Field(ge=1, le=11)] = 1
    """An ESP32 uses 12 and 13 only while it is joined to a router there."""


class Wifi(Section):
    ssid: Annotated[str, Field(min_length=1, max_length=32)]
    password: Annotated[SecretStr, Field(max_length=64)] = SecretStr("")


class Fleet(Watch):
    """The settings that nodes are made from. Their timing and thresholds follow what detection needs."""

    nodes: Nodes = Nodes()
    sensors: dict[str, Sensor] = {}  # noqa: RUF012
    radio: Radio = Radio()
    wifi: Wifi | None = None

    def node(self, site: str | None) -> NodeSetup:
        """`[nodes]`, with the site's own keys laid over it. Tables of thresholds and calibrations merge."""
        own = self.nodes.sites.get(site or "", NodeSetup())
        changes = {key: getattr(own, key) for key in own.model_fields_set}
        merged = {
            key: getattr(self.nodes, key) | new for key, new in changes.items() if isinstance(new, dict)
        }
        return self.nodes.model_copy(update=changes | merged)

    def node_sensors(self, site: str | None) -> dict[str, Sensor]:
        names = self.node(site).sensors
        return self.sensors if names is None else {name: self.sensors[name] for name in names}

    def node_channels(self, site: str | None) -> list[NodeChannel]:
        calibrations = self.node(site).calibration
        return [
            output for sensor in self.node_sensors(site).values() for output in sensor.outputs(calibrations)
        ]

    def sampling(self, site: str) -> dict[str, Any]:
        """The part of a node's config that the station can change over the air."""
        node, interval = self.node(site), round(1000 * self._interval(site))
        # Whole intervals only: a wait that ends before the next sample delays a reading and saves nothing.
        usual_hold = round(1000 * self._patience(site) / 2) // interval * interval
        return {
            "interval_ms": interval,
            "fast_ms": min(round(1000 * node.fast_every), interval),
            "hold_ms": round(1000 * node.report_every) if node.report_every else usual_hold,
            "confirm": node.confirm,
            "thresholds": self._thresholds(site),
        }

    def _interval(self, site: str | None) -> float:
        return self.node(site).sample_every or min(self.detection.step or MINUTE, MINUTE)

    def _patience(self, site: str | None) -> float:
        """How long the scan and the rules can go without a node's readings."""
        step = self.detection.step or self._interval(site)
        return min([step, *(rule.window for rule in self.all_rules)])

    def _thresholds(self, site: str) -> list[list[Any]]:
        """Channel, level that sets it off, level that ends it."""
        node = self.node(site)
        names = [channel.name for channel in self.node_channels(site)]
        if not self.sensors:
            # Nodes whose sensors are supplied in code, as simulated ones are, follow the declared channels.
            names = list(self.channels | node.thresholds | node.low_thresholds)
        thresholds = []
        for name in names:
            high = node.thresholds.get(name, self.first_tier(name, 1))
            low = node.low_thresholds.get(name, self.first_tier(name, -1))
            # A share of the level itself would be wider than a band such as pH's, and never let go.
            band = high - low if high is not None and low is not None and high > low else inf
            for level, sign in ((high, 1), (low, -1)):
                if level is not None:
                    # The order of the two levels tells the node the direction, so they must differ.
                    gap = max(node.hysteresis, 1e-5) * min(abs(level) or 1, band)
                    thresholds.append([name, level, round(level - sign * gap, 12)])
        return thresholds

    @model_validator(mode="after")
    def _nodes_can_work(self) -> Self:
        for site in (None, *self.nodes.sites):
            if problem := self._problem(site):
                raise ValueError(f"[nodes{'' if site is None else '.sites.' + site}]: {problem}")
        return self

    def _problem(self, site: str | None) -> str | None:
        node = self.node(site)
        for name in node.sensors or ():
            if name not in self.sensors:
                hint = f": {suggestion(name, self.sensors)}" if self.sensors else ""
                return f"there is no [sensors.{name}]{hint}"
        known = {output.name for sensor in self.sensors.values() for output in sensor.outputs({})}
        for name in node.thresholds | node.low_thresholds | node.calibration:
            if known and name not in known:
                return f"no sensor gives the channel {name!r}: {suggestion(name, sorted(known))}"
        if node.report_every and node.report_every >= self._patience(site):
            longest = describe_duration(self._patience(site))
            return f"report_every must be shorter than the detection step and every rule's window ({longest})"
        # With no list of its own, [nodes] may be a store of sensors from which each site picks.
        return None if site is None and node.sensors is None and self.nodes.sites else self.misfit(site)

    def misfit(self, site: str | None) -> str | None:
        """Why a site's sensors cannot work together on one node."""
        node, counts = self.node(site), Counter(channel.name for channel in self.node_channels(site))
        if twice := [name for name, count in counts.items() if count > 1]:
            return f"two sensors give the channel {twice[0]!r}: name it otherwise in one sensor's channels"
        if len(counts) > MOST_CHANNELS:
            return f"a node has at most {MOST_CHANNELS} channels, not {len(counts)}"
        if node.sleep and not counts:
            return "a node that sleeps cannot relay, so it needs a sensor"
        return None
