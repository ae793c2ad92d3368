"""How the station runs: its broker, sources, notifications and storage."""

import re
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo, available_timezones

from pydantic import AfterValidator, Field, SecretStr, model_validator

from spotmesh.errors import suggestion
from spotmesh.settings.values import Duration, Section
from spotmesh.units import HOUR, MINUTE


def _zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError(
            f"{name!r} is not a time zone: {suggestion(name, sorted(available_timezones()))}"
        ) from None
    return name


def _web_address(address: str) -> str:
    parts = urlsplit(address)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("it must be an address that starts with http:// or https://")
    return address


def _secret_web_address(address: SecretStr) -> SecretStr:
    _web_address(address.get_secret_value())
    return address


def _topic_pattern(pattern: str) -> str:
    levels = pattern.split("/")
    plain = [level for level in levels if level not in ("{site}", "{channel}", "+")]
    if max(levels.count("{site}"), levels.count("{channel}")) > 1 or re.search(r"[{}#+\0]", "".join(plain)):
        raise ValueError(
            "each level must be plain text, +, {site} or {channel}, as in sensors/{site}/{channel}"
        )
    return pattern


Zone = Annotated[str, AfterValidator(_zone)]
Port = Annotated[int, Field(ge=0, le=65535)]
SecretAddress = Annotated[SecretStr, AfterValidator(_secret_web_address)]


class Identity(Section):
    name: Annotated[str, Field(min_length=1, max_length=80)] = "spotmesh"
    timezone: Zone = "UTC"
    """Of times in notifications, and of pushed or polled times that state no zone."""
    heartbeat: SecretAddress | None = None
    heartbeat_every: Duration = MINUTE


class Http(Section):
    listen: str = "127.0.0.1"
    port: Port = 8750
    public_url: Annotated[str, AfterValidator(_web_address)] | None = None


class Mqtt(Section):
    """With `host`, an outside broker. Without, the embedded one."""

    host: str | None = None
    port: Port = 1883
    username: str = "station"
    password: SecretStr | None = None
    gateway_username: str = "gateway"
    gateway_password: SecretStr | None = None
    tls: bool = False
    ca_file: Path | None = None
    listen: str = "127.0.0.1"
    cert_file: Path | None = None
    key_file: Path | None = None
    advertise: str | None = None
    """The broker's address as gateways reach it."""
    home_assistant: bool = True

    @model_validator(mode="after")
    def _one_kind_of_broker(self) -> Self:
        outside = {"username", "password", "gateway_username", "gateway_password", "tls"}
        if self.host is None and (keys := sorted(outside & self.model_fields_set)):
            raise ValueError(f"{keys[0]} is for an outside broker: set host too")
        if self.host and (keys := sorted({"listen", "cert_file", "key_file"} & self.model_fields_set)):
            raise ValueError(f"{keys[0]} is for the embedded broker: remove it, or remove host")
        if (self.cert_file is None) != (self.key_file is None):
            raise ValueError("cert_file and key_file go together")
        if self.ca_file and not self.encrypted:
            raise ValueError(
                "ca_file needs TLS: set tls = true for an outside broker, or cert_file and key_file"
            )
        return self

    @property
    def encrypted(self) -> bool:
        return self.tls or self.cert_file is not None


class Serial(Section):
    device: str
    baud: Annotated[int, Field(gt=0)] = 115200


class Devices(Section):
    """Other people's devices on the broker."""

    preset: Literal["tasmota", "esphome", "zigbee2mqtt"] | None = None
    topic: Annotated[str, AfterValidator(_topic_pattern)] | None = None
    site: str | None = None
    """For a topic that names none."""
    channels: dict[str, str] = Field(default_factory=dict)
    """The fields to take and their channels. Empty: every number, under its own name."""
    republishes: bool | None = None
    adopt: bool = False

    @model_validator(mode="after")
    def _says_where(self) -> Self:
        if not (self.preset or self.topic):
            raise ValueError('give a preset, or a topic such as "sensors/{site}/{channel}"')
        return self


class Poll(Section):
    """A table that is read again and again."""

    url: SecretAddress | None = None
    folder: Path | None = None
    every: Duration = 5 * MINUTE
    headers: dict[str, SecretStr] = Field(default_factory=dict)
    channel: str | None = None
    timezone: Zone | None = None
    date_order: Literal["dmy", "mdy"] | None = None
    decimal: Literal[".", ","] | None = None
    columns: dict[str, str] = Field(default_factory=dict)
    adopt: bool = False

    @model_validator(mode="after")
    def _one_place(self) -> Self:
        if (self.url is None) == (self.folder is None):
            raise ValueError("give either a url or a folder")
        return self


class Notify(Section):
    """A route to people: an Apprise URL, and the alarms that take it."""

    url: SecretStr
    name: str | None = None
    kinds: tuple[Literal["hotspot", "regional", "spike", "rule", "fault"], ...] = ()
    """Empty: all."""
    severity: Literal["info", "warning", "critical"] = "warning"
    """The least."""
    remind_every: Duration | Literal["never"] = HOUR
    all_clear: bool = True


class Storage(Section):
    commit_every: Annotated[Duration, Field(le=5)] = 1.0
    """A gateway gives up its route after 15 s without an answer."""
    retention: Annotated[Duration, Field(ge=24 * HOUR)] | None = None
    """At least a day, so that `6m` (minutes) for six months deletes nothing."""


class Operation(Section):
    """The tables of spotmesh.toml that belong here."""

    station: Identity = Identity()
    http: Http = Http()
    mqtt: Mqtt = Mqtt()
    serial: tuple[Serial, ...] = ()
    devices: tuple[Devices, ...] = ()
    poll: tuple[Poll, ...] = ()
    notify: tuple[Notify, ...] = ()
    storage: Storage = Storage()
