"""Checks of a station, running or not. Each says what it found, and what to do if that is not well."""

import os
import shutil
import time
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from spotmesh.alarms.feed import STATUS
from spotmesh.alarms.paging import Pager
from spotmesh.alarms.routes import name_routes
from spotmesh.errors import InputError, suggestion
from spotmesh.ingest.keys import FILE_NAME as KEY_RING
from spotmesh.ingest.keys import KeyRing
from spotmesh.ingest.mqtt import MqttLink
from spotmesh.settings import Settings
from spotmesh.station.clock import StationClock
from spotmesh.station.control import request, running_at
from spotmesh.station.folder import Folder
from spotmesh.station.problems import LITTLE_ROOM, clock_problem
from spotmesh.station.sockets import client_tls, is_loopback, listen
from spotmesh.store import Archive
from spotmesh.store.upkeep import check_database
from spotmesh.store.writer import UNREADABLE
from spotmesh.units import count_of
from spotmesh_protocol.topics import all_up

BROKER_SECONDS = 5


class Finding(NamedTuple):
    check: str
    verdict: Literal["ok", "note", "wrong"]
    message: str
    advice: str = ""


def examine(folder: Folder) -> list[Finding]:
    try:
        settings, _ = folder.settings(), folder.secrets()
    except InputError as error:
        return [Finding("settings", "wrong", _sentence(error), "Correct it, and run this again.")]
    checks: dict[str, Callable[[Folder, Settings], Iterator[Finding]]]
    checks = {
        "files": _files,
        "sites": _sites,
        "secrets": _secrets,
        "database": _database,
        "notifications": _people,
        "station": _station,
    }
    findings = [Finding("settings", "ok", f"{folder.config.name} is valid.")]
    for name, check in checks.items():
        try:
            findings.extend(check(folder, settings))
        except InputError as error:
            findings.append(Finding(name, "wrong", _sentence(error)))
        except OSError as error:
            findings.append(Finding(name, "wrong", f"{error.filename}: {error.strerror}."))
    return findings


def _sentence(error: InputError) -> str:
    return str(error) if str(error).endswith(("?", ".")) else f"{error}."


def _files(folder: Folder, settings: Settings) -> Iterator[Finding]:
    for path in folder.named_paths(settings):
        if not os.access(path, os.R_OK):
            advice = f"Put it there, or correct its name in {folder.config.name}."
            yield Finding("files", "wrong", f"{path} cannot be read.", advice)


def _limits(archive: Archive, settings: Settings) -> Iterator[Finding]:
    """A limit under a mistyped channel is valid, and never raises an alarm."""
    heard = {channel for _, channel in archive.series()}
    for name in sorted({rule.channel for rule in settings.all_rules} - heard) if heard else ():
        message = f"{name} has a limit, but no reading has come under that name."
        yield Finding("limits", "note", message, f"Check its spelling: {suggestion(name, heard)}")


def _sites(folder: Folder, settings: Settings) -> Iterator[Finding]:
    network = folder.network()
    with KeyRing(folder.path) as ring:
        nodes = len(ring.sites())
    yield Finding(
        "sites", "ok", f"{count_of(len(network.sites), 'site')} listed, {count_of(nodes, 'node')} flashed."
    )
    closed = settings.mqtt.host is None and is_loopback(settings.mqtt.listen)
    if closed and (settings.wifi or settings.devices):
        advice = 'Set listen = "0.0.0.0" and advertise under [mqtt], unless they run on this machine.'
        yield Finding("broker", "note", "Wi-Fi gateways and other devices cannot reach the broker.", advice)


def _secrets(folder: Folder, settings: Settings) -> Iterator[Finding]:
    private = (folder.secrets_file, folder.config, folder.path / KEY_RING)
    if os.name == "posix" and (exposed := [str(path) for path in private if path.stat().st_mode & 0o077]):
        yield Finding(
            "secrets", "wrong", "Other users may read the secrets.", f"Run: chmod 600 {' '.join(exposed)}"
        )
    else:
        yield Finding("secrets", "ok", "Only their owner may read them.")


def _database(folder: Folder, settings: Settings) -> Iterator[Finding]:
    free = shutil.disk_usage(folder.path).free
    if free < LITTLE_ROOM:
        yield Finding("disk", "wrong", f"Only {free >> 20} MB are free.", "Free some space.")
    else:
        yield Finding("disk", "ok", f"{free / 2**30:,.1f} GB are free.")
    try:
        check_database(folder.database, readings=True)
    except UNREADABLE as cause:
        advice = (
            "Stop the station, and move spotmesh.db, spotmesh.db-wal and spotmesh.db-shm elsewhere. "
            "Copy spotmesh.db from a backup, or start without one: the nodes' keys are kept apart."
        )
        yield Finding("database", "wrong", f"It is damaged: {cause}.", advice)
        return
    archive = Archive(folder.database)
    yield Finding("database", "ok", f"It is sound, and holds {count_of(archive.count(), 'reading')}.")
    yield from _limits(archive, settings)
    fault = StationClock(time.time, archive.records("station")).fault
    yield (
        Finding("clock", "wrong", *clock_problem(fault)[1:])
        if fault
        else Finding("clock", "ok", "It is set.")
    )


def _people(folder: Folder, settings: Settings) -> Iterator[Finding]:
    routes = name_routes(settings.notify)
    for name, route in routes.items():
        Pager(name, route, folder.sender(settings))
    if routes:
        yield Finding("notifications", "ok", f"Alarms go to {', '.join(routes)}.")
    else:
        yield Finding("notifications", "note", "Nobody is told of alarms.", "Add a [[notify]] route.")
    if not settings.station.heartbeat:
        yield Finding(
            "heartbeat", "note", "If the station dies, nobody is told.", "Set heartbeat under [station]."
        )


def _station(folder: Folder, settings: Settings) -> Iterator[Finding]:
    if not (address := running_at(folder)):
        yield Finding("station", "note", "It is not running.", f"Start it: spotmesh run {folder.path}")
        yield from _before_starting(folder, settings)
        return
    status = request(folder, address, "control/status", json={})
    yield Finding("station", "ok", f"It is running at {address}.")
    for problem in status["problems"]:
        if problem["name"] not in ("clock", "disk"):
            yield Finding(problem["name"], "wrong", problem["message"], problem["advice"])
    if waiting := len(status["waiting"]):
        message = f"Not watched until adopted: {count_of(waiting, 'site')}."
        yield Finding("waiting", "note", message, f"See them: spotmesh adopt {folder.path}")
    if rejected := sum(status["rejected"].values()):
        message = f"Refused since the start: {rejected:,}."
        yield Finding("rejects", "note", message, f"See them: spotmesh status {folder.path} --rejects")


def _before_starting(folder: Folder, settings: Settings) -> Iterator[Finding]:
    for port in settings.serial:
        if os.name == "posix" and not os.access(port.device, os.R_OK | os.W_OK):
            advice = "Plug the gateway in, and add this user to the group dialout."
            yield Finding("serial", "wrong", f"{port.device} cannot be opened.", advice)
    listen(settings.http.listen, settings.http.port, "--port").close()
    if settings.mqtt.host is None:
        listen(settings.mqtt.listen, settings.mqtt.port, "--mqtt-port").close()
    elif trouble := _try_broker(folder, settings):
        yield Finding(
            "broker", "wrong", f"It is not in reach: {trouble}.", "Check it, and the keys under [mqtt]."
        )
    else:
        yield Finding("broker", "ok", "It lets the station in.")


def _try_broker(folder: Folder, settings: Settings) -> str | None:
    login = folder.station_login(settings)
    tls = client_tls(login.ca_file, own=False) if login.tls else None
    link = MqttLink(login, [all_up()], lambda *message: None, lambda: None, (STATUS, "offline"), tls)
    link.start()
    link.subscribed.wait(BROKER_SECONDS)
    trouble = link.trouble
    link.stop()
    return trouble
