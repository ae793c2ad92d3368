"""Other people's devices: a topic and its payload become readings, by a preset or a short mapping."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import UTC
from typing import Any, NamedTuple

from spotmesh.ingest.intake import Source
from spotmesh.ingest.loose import Gathered, as_number, parse_json, parse_time, position_in
from spotmesh.ingest.rejects import Rejects
from spotmesh.records import Flag, Readings
from spotmesh.settings.station import Devices
from spotmesh.units import HOUR, MINUTE

LARGEST_PAYLOAD = 16_384
MOST_REMEMBERED = 50_000
DEEPEST = 4
ZONE_GRAIN, WIDEST_ZONE = 15 * MINUTE, 14 * HOUR

_TOPICS = {
    "tasmota": "tele/{site}/SENSOR",
    "esphome": "{site}/sensor/{channel}/state",
    "zigbee2mqtt": "zigbee2mqtt/{site}",
}
_ZIGBEE_CHATTER = re.compile(r"^bridge(/|$)|/(set|get)(/|$)|/availability$")
_TIME_FIELDS = ("time", "Time", "timestamp", "last_seen")
_NOT_CHANNELS = {
    *_TIME_FIELDS,
    "site",
    "channel",
    "lat",
    "lon",
    "x",
    "y",
    "Id",
    "linkquality",
    "elapsed",
    "update",
    "device",
}
_TASMOTA_DEGREES = ("Temperature", "DewPoint")


class Message(NamedTuple):
    topic: str
    payload: bytes
    retained: bool
    received: float


class DeviceMapping:
    def __init__(self, settings: Devices, rejects: Rejects, *, window: float, geographic: bool) -> None:
        """`window` is the longest time within which a rule counts repeats."""
        self._settings, self._rejects, self._window, self._geographic = settings, rejects, window, geographic
        self._zigbee = settings.preset == "zigbee2mqtt"
        self._republishes = self._zigbee if settings.republishes is None else settings.republishes
        pattern = settings.topic or _TOPICS[settings.preset or ""]
        self.source = Source(settings.preset or pattern, adopts=settings.adopt)
        # A Zigbee2MQTT name may hold slashes.
        deep = self._zigbee and pattern.endswith("{site}")
        wild = {"{site}": "#" if deep else "+", "{channel}": "+"}
        groups = {
            "{site}": "(?P<site>.+)" if deep else "(?P<site>[^/]+)",
            "{channel}": "(?P<channel>[^/]+)",
            "+": "[^/]*",
        }
        self.subscription = "/".join(wild.get(level, level) for level in pattern.split("/"))
        self._topic = re.compile(
            "/".join(groups.get(level, re.escape(level)) for level in pattern.split("/"))
        )
        self._counted: dict[tuple[str, str], tuple[float, float]] = {}

    def takes(self, topic: str) -> bool:
        match = self._topic.fullmatch(topic)
        return bool(
            match and not (self._zigbee and _ZIGBEE_CHATTER.search(match.groupdict().get("site", "")))
        )

    def read(self, messages: Iterable[Message]) -> Readings:
        gathered = Gathered()
        for message in messages:
            # An empty payload only clears a retained topic.
            if message.payload and (cause := self._gather(message, gathered)):
                self._rejects.add(
                    self.source.name, cause, message.topic.encode() + b" " + message.payload[:200]
                )
        return gathered.readings()

    def _gather(self, message: Message, gathered: Gathered) -> str | None:
        match = self._topic.fullmatch(message.topic)
        named = match.groupdict() if match else {}
        if isinstance(fields := _fields_of(message.payload), str):
            return fields
        site = named.get("site") or self._settings.site or fields.get("site")
        if not isinstance(site, str | int):
            return "no site"
        if not (values := self._values(fields, named.get("channel") or fields.get("channel"))):
            return None if self._settings.channels or self._settings.preset else "no value"
        stamp = next((fields[name] for name in _TIME_FIELDS if fields.get(name) is not None), None)
        time = message.received if stamp is None else _live_time(stamp, message.received)
        cached = (
            values.keys()
            if message.retained
            else self._republished(str(site), values, time, stamp is not None)
        )
        at = position_in(fields, geographic=self._geographic)
        for channel, value in values.items():
            gathered.add(
                str(site), channel, time, message.received, value, Flag.CACHED * (channel in cached), at
            )
        return None

    def _values(self, fields: dict[str, Any], channel: object) -> dict[str, float]:
        """Each channel's value, NaN where the device says that it has none."""
        found: list[tuple[tuple[str, ...], float]]
        if isinstance(channel, str) and "value" in fields:
            found = [((channel,), as_number(fields["value"]))]
        else:
            found = list(_numbers_in(fields, (), wanted=bool(self._settings.channels)))
        if fields.get("TempUnit") == "F":
            found = [
                (path, round((value - 32) / 1.8, 2) if path[-1] in _TASMOTA_DEGREES else value)
                for path, value in found
            ]
        if chosen := self._settings.channels:
            named = ((chosen.get(".".join(path)) or chosen.get(path[-1]), value) for path, value in found)
            return {name: value for name, value in named if name}
        if self._settings.preset != "tasmota":
            return {"_".join(path): value for path, value in found}
        # Tasmota files each measure under its chip. Its name is needed only where two measure the same.
        uses = Counter(path[-1] for path, _ in found)
        return {
            "_".join(path if uses[path[-1]] > 1 else path[-1:]).lower().replace(".", ""): value
            for path, value in found
        }

    def _republished(self, site: str, values: dict[str, float], time: float, stamped: bool) -> set[str]:
        """A bridge sends a device's whole state when any part changes: the other parts are not news."""
        if not self._republishes:
            return set()
        if len(self._counted) > MOST_REMEMBERED:
            self._counted.clear()
        last = {channel: self._counted.get((site, channel), (math.nan, 0.0)) for channel in values}
        same = {
            channel
            for channel, (value, when) in last.items()
            if value == values[channel] and time - when <= self._window
        }
        if stamped and len(same) == len(values) and all(time > when for _, when in last.values()):
            same = set()  # Nothing changed but the device's own stamp, so it has reported again.
        self._counted |= {
            (site, channel): (value, time) for channel, value in values.items() if channel not in same
        }
        return same


def _fields_of(payload: bytes) -> dict[str, Any] | str:
    """A payload's fields, a bare value as `value`, or else the cause of its rejection."""
    if len(payload) > LARGEST_PAYLOAD:
        return "too large"
    if not payload.lstrip().startswith(b"{"):
        return {"value": as_number(payload.decode(errors="replace"))}
    try:
        return dict(parse_json(payload))
    except ValueError:
        return "malformed"


def _numbers_in(
    fields: dict[str, Any], path: tuple[str, ...], *, wanted: bool
) -> Iterator[tuple[tuple[str, ...], float]]:
    """With `wanted`, the user picks the fields, so all are offered, numbers written as text too."""
    for name, value in fields.items():
        if name in _NOT_CHANNELS and not wanted:
            continue
        if isinstance(value, dict) and len(path) < DEEPEST:
            yield from _numbers_in(value, (*path, name), wanted=wanted)
        elif wanted or type(value) in (int, float):
            yield (*path, name), as_number(value)


def _live_time(stamp: object, received: float) -> float:
    time, zoneless = parse_time(stamp, UTC, received)
    # The message has only just been sent, so the whole quarter hours between the two clocks are its zone.
    if zoneless and abs(received - time) <= WIDEST_ZONE + ZONE_GRAIN / 2:
        return time + round((received - time) / ZONE_GRAIN) * ZONE_GRAIN
    return time
