"""A station's folder: settings, secrets, sites and database, and the lock that keeps it to one process."""

import json
import math
import os
import secrets
import sqlite3
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from spotmesh.errors import InputError

if TYPE_CHECKING:
    from spotmesh.alarms.wording import Sender
    from spotmesh.ingest.mqtt import BrokerLogin
    from spotmesh.network import Network
    from spotmesh.settings import Settings

SECRETS_FORMAT = 1
BROKER_USERS = ("station", "gateway", "device")
EVERYWHERE = ("0.0.0.0", "::")


@dataclass(frozen=True)
class Secrets:
    key: str
    """Tells this station from others. No secret in itself."""
    token: str = field(repr=False)
    broker: dict[str, str] = field(repr=False)
    """The password of each of the broker's users."""


class Folder:
    def __init__(self, path: Path | str) -> None:
        self.path = Path(path)
        self.config, self.secrets_file = self.path / "spotmesh.toml", self.path / "secrets.json"
        self.sites_file, self.edges_file = self.path / "sites.csv", self.path / "edges.csv"
        self.database, self.address_file = self.path / "spotmesh.db", self.path / "running.txt"
        if not self.secrets_file.is_file():
            raise InputError(f"this is not a station's folder: make one with `spotmesh init {path}`", path)

    def settings(self) -> "Settings":
        from spotmesh.settings import load_settings

        return load_settings(self.config)

    def network(self) -> "Network":
        from spotmesh.network import Network

        sites, edges = (path if path.exists() else None for path in (self.sites_file, self.edges_file))
        if not (sites or edges):
            return Network()
        from spotmesh.files import read_network

        return read_network(sites, edges)

    def secrets(self) -> Secrets:
        try:
            fields = json.loads(self.secrets_file.read_bytes())
            if fields["format"] > SECRETS_FORMAT:
                raise InputError("a newer spotmesh wrote this file", self.secrets_file)
            found = Secrets(
                fields["key"], fields["token"], {user: fields["broker"][user] for user in BROKER_USERS}
            )
            if min(len(secret) for secret in (found.token, *found.broker.values())) < 16:
                raise InputError("the token and each password need 16 characters or more", self.secrets_file)
        except (json.JSONDecodeError, UnicodeError, KeyError, TypeError):
            raise InputError("this file is damaged: restore it from a backup", self.secrets_file) from None
        return found

    def renew_secret(self, broker_user: str | None) -> None:
        """Replace the token, or else one of the broker's passwords."""
        if not (claim := self.claim()):
            raise InputError("stop the station first, or it would go on taking the old one", self.path)
        with closing(claim):
            old, new = self.secrets(), secrets.token_hex(16)
            found = (
                replace(old, broker=old.broker | {broker_user: new})
                if broker_user
                else replace(old, token=new)
            )
            _write_secrets(self.secrets_file, found)

    def owns(self, path: Path) -> bool:
        own = (
            self.config,
            self.secrets_file,
            self.sites_file,
            self.edges_file,
            self.database,
            self.path / "keys.db",
        )
        return path.resolve() in [file.resolve() for file in own]

    def named_paths(self, settings: "Settings") -> list[Path]:
        """The files and folders that the settings need."""
        console, mqtt = settings.console, settings.mqtt
        drivers = [sensor.driver for sensor in settings.sensors.values() if not sensor.part]
        named = [console.layer, console.floor_plan, mqtt.cert_file, mqtt.key_file, mqtt.ca_file, *drivers]
        return [self.path / name for name in (*named, *(poll.folder for poll in settings.poll)) if name]

    def sender(self, settings: "Settings", url: str = "") -> "Sender":
        """The station as its notifications present it. `url` is where its console listens."""
        from spotmesh.alarms.wording import Sender

        http, identity = settings.http, settings.station
        url = (http.public_url or url or f"http://{reachable(http.listen)}:{http.port}").rstrip("/")
        return Sender(identity.name, self.secrets().key, url, identity.timezone)

    def station_login(self, settings: "Settings") -> "BrokerLogin":
        mqtt = settings.mqtt
        given = mqtt.password.get_secret_value() if mqtt.password else self.secrets().broker["station"]
        return self._login(settings, mqtt.host or reachable(mqtt.listen), mqtt.username, given)

    def gateway_login(self, settings: "Settings") -> "BrokerLogin":
        """The broker as a Wi-Fi gateway reaches it."""
        mqtt = settings.mqtt
        given = (
            mqtt.gateway_password.get_secret_value()
            if mqtt.gateway_password
            else self.secrets().broker["gateway"]
        )
        if (host := mqtt.advertise or mqtt.host or mqtt.listen) in EVERYWHERE:
            advice = 'give this machine\'s fixed address under [mqtt], as in advertise = "192.168.1.20"'
            raise InputError(f"a gateway must be told where the broker is: {advice}", self.config)
        return self._login(settings, host, mqtt.gateway_username, given)

    def _login(self, settings: "Settings", host: str, user: str, password: str) -> "BrokerLogin":
        from spotmesh.ingest.mqtt import BrokerLogin

        authority = settings.mqtt.ca_file or settings.mqtt.cert_file
        ca_file = self.path / authority if authority else None
        return BrokerLogin(host, settings.mqtt.port, user, password, settings.mqtt.encrypted, ca_file)

    def claim(self, patience: float = 2) -> sqlite3.Connection | None:
        """Hold the folder until the result is closed or the process dies. None: another process holds it."""
        # SQLite's lock works on every system, and needs no room on the disk.
        lock = sqlite3.connect(
            self.path / "station.lock", patience, isolation_level=None, check_same_thread=False
        )
        try:
            lock.execute("PRAGMA journal_mode = OFF")
            lock.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            lock.close()
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                return None
            raise InputError(f"cannot lock the folder: {error}", self.path) from None
        with suppress(OSError):
            self.address_file.unlink()
        return lock


def create_station(path: Path | str, network: "Network | None" = None, config: str | None = None) -> Folder:
    """Make a station's folder. A spotmesh.toml that is there already is kept."""
    from spotmesh.ingest.keys import KeyRing
    from spotmesh.store.schema import connect

    path = Path(path)
    if (path / "secrets.json").exists():
        raise InputError("this is a station already, and its keys must not be replaced", path)
    if not (path.is_dir() and any(path.iterdir())):
        path.mkdir(parents=True, exist_ok=True)
        path.chmod(0o700)
    if config is not None or not (path / "spotmesh.toml").exists():
        with open_private(path / "spotmesh.toml") as file:
            file.write(
                files(__package__).joinpath("template.toml").read_text("utf-8") if config is None else config
            )
    (path / "spotmesh.toml").chmod(0o600)
    if network and network.sites:
        _write_network(path, network)
    for name in ("spotmesh.db", "station.lock"):
        (path / name).touch(0o600)
    connect(path / "spotmesh.db").close()
    KeyRing(path).close()
    passwords = {user: secrets.token_hex(16) for user in BROKER_USERS}
    _write_secrets(path / "secrets.json", Secrets(secrets.token_hex(4), secrets.token_hex(16), passwords))
    return Folder(path)


def open_private(path: Path) -> TextIO:
    return open(
        path, "w", encoding="utf-8", newline="", opener=lambda name, flags: os.open(name, flags, 0o600)
    )


def reachable(listen: str) -> str:
    """An address at which this machine finds its own listener."""
    return {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(listen, listen)


def _write_secrets(path: Path, found: Secrets) -> None:
    draft = path.with_suffix(".new")
    with open_private(draft) as file:
        json.dump({"format": SECRETS_FORMAT} | vars(found), file, indent=2)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)


def _write_network(path: Path, network: "Network") -> None:
    """In the plainest form, so that the station reads it back with no options."""
    from spotmesh.files import write_csv

    points = [["" if math.isnan(part) else part for part in point] for point in network.coordinates.tolist()]
    columns: dict[str, list[object]] = {"site": list(network.sites)}
    for name, axis in {"lat": 1, "lon": 0}.items() if network.geographic else {"x": 0, "y": 1}.items():
        columns[name] = [point[axis] for point in points]
    if network.names:
        columns["name"] = [network.names.get(site, "") for site in network.sites]
    if network.population is not None:
        columns["population"] = network.population.tolist()
    tables = {"sites.csv": columns}
    if network.edges is not None:
        ends = {
            name: [network.sites[end] for end in network.edges[:, side]] for side, name in enumerate("ab")
        }
        lengths = {} if network.lengths is None else {"length": network.lengths.tolist()}
        tables["edges.csv"] = {name: list(column) for name, column in (ends | lengths).items()}
    for name, table in tables.items():
        if (path / name).exists():  # the user's own table may have more columns than we keep
            (path / name).replace(path / f"{name}.original")
        with open_private(path / name) as file:
            write_csv(file, list(table), zip(*table.values(), strict=True))
