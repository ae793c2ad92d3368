"""The threads that connect a station to the world: broker, serial ports, pollers, couriers and heartbeat."""

import logging
import shutil
import sqlite3
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from typing import TYPE_CHECKING, Self

from spotmesh.alarms.couriers import Courier
from spotmesh.alarms.feed import STATUS, Feed
from spotmesh.alarms.routes import FEED
from spotmesh.ingest.intake import Source
from spotmesh.ingest.mqtt import MqttLink
from spotmesh.ingest.serial_link import SerialLink
from spotmesh.network import Network
from spotmesh.station.inbox import READINGS_A_TICK
from spotmesh.station.operated import Station
from spotmesh.station.problems import LITTLE_ROOM, Trouble
from spotmesh.station.rehearsal import rehearse
from spotmesh.station.sockets import client_tls, listen, server_tls
from spotmesh.store.upkeep import check_database
from spotmesh.units import DAY, MINUTE, count_of
from spotmesh_protocol import topics

if TYPE_CHECKING:
    from spotmesh.files import Recording
    from spotmesh.ingest.polling import Poller

log = logging.getLogger(__name__)
TICK_SECONDS = 0.025
LEAST_CHECK_GAP, CHECKING_SHARE = 5.0, 0.001
FRAMES = topics.all_up().removesuffix("+")


class Runner:
    """A context manager. The station stays open after it."""

    def __init__(self, station: Station, mqtt_port: int | None = None, url: str = "") -> None:
        """`url` is where the console is, for links."""
        self.station, self._settings = station, station.settings
        self.mqtt_port = self._settings.mqtt.port if mqtt_port is None else mqtt_port
        self.sender = station.folder.sender(self._settings, url)
        self._stopping, self._started = threading.Event(), ExitStack()
        self._serial = {
            port.device: SerialLink(port, station.receive_frame) for port in self._settings.serial
        }
        self._pollers: list[Poller] = []
        self._couriers: dict[str, Courier] = {}
        self._heartbeat_trouble: str | None = None

    def __enter__(self) -> Self:
        with self._started:
            self._started.callback(self._stopping.set)
            self._start_rehearsal()
            self._start_mqtt()
            self._start_couriers()
            self._start_sources()
            self._spawn("checks", self._check_database)
            self.station.ticked = time.monotonic()
            ticker = self._spawn("station", self._tick)
            self._started.callback(ticker.join, MINUTE)
            self._started.callback(self._stopping.set)
            self._started = self._started.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._started.close()

    def _spawn(self, name: str, job: Callable[[threading.Event], object]) -> threading.Thread:
        # Daemons, because nothing can hurry a service that does not answer.
        thread = threading.Thread(target=job, args=[self._stopping], name=name, daemon=True)
        thread.start()
        return thread

    def _start_rehearsal(self) -> None:
        steps = rehearse()
        next(steps)
        thread = self._spawn("rehearsal", lambda stopping: any(stopping.is_set() for _ in steps))
        self._started.callback(thread.join)
        self._started.callback(self._stopping.set)

    def _start_mqtt(self) -> None:
        mqtt, folder = self._settings.mqtt, self.station.folder
        if mqtt.host is None:
            from spotmesh.ingest.broker import EmbeddedBroker

            tls = (
                server_tls(folder.path / mqtt.cert_file, folder.path / mqtt.key_file)
                if mqtt.cert_file and mqtt.key_file
                else None
            )
            listener = self._started.enter_context(listen(mqtt.listen, self.mqtt_port, "--mqtt-port"))
            self.mqtt_port = listener.getsockname()[1]
            broker = EmbeddedBroker(listener, folder.secrets().broker, tls)
            broker.start()
            self._started.callback(broker.stop)
        login = replace(folder.station_login(self._settings), port=self.mqtt_port or mqtt.port)
        subscriptions = [topics.all_up(), *(mapping.subscription for mapping in self.station.devices)]
        tls = client_tls(login.ca_file, own=mqtt.host is None) if login.tls else None
        self.link = MqttLink(login, subscriptions, self._route, self._greet, (STATUS, "offline"), tls)
        self._feed = Feed(self.station.alarms, self.sender, self._network, self.link.send_surely)
        self.link.start()
        self._started.callback(self.link.stop)

    def _network(self) -> Network:
        """A stalled station holds its lock, and that must not hold back a notification."""
        if not self.station.lock.acquire(timeout=1):
            return self.station.roster.listed
        try:
            return self.station.network
        finally:
            self.station.lock.release()

    def _route(self, topic: str, payload: bytes, retained: bool) -> None:
        if topic.startswith(FRAMES):
            self.station.receive_frame(payload, topics.reply_to(topic))
        elif not topic.startswith(f"{topics.PREFIX}/"):
            self.station.receive_message(topic, payload, retained)

    def _greet(self) -> None:
        for topic, payload, retain in self._feed.greeting(home_assistant=self._settings.mqtt.home_assistant):
            self.link.send(topic, payload, retain=retain)

    def _start_couriers(self) -> None:
        book, knock = self.station.alarms, self.station.inbox.knock
        for name, route in book.routes.items():
            from spotmesh.alarms.paging import Pager

            pager = Pager(name, route, self.sender, self._network)
            self._couriers[name] = Courier(book.outbox, name, pager, knock)
        for name, courier in (self._couriers | {FEED: Courier(book.outbox, FEED, self._feed, knock)}).items():
            self._started.callback(self._spawn(name, courier.run).join, 2)

    def _start_sources(self) -> None:
        for device, link in self._serial.items():
            self._started.callback(self._spawn(device, link.run).join, 2)
        for poll in self._settings.poll:
            from spotmesh.ingest.polling import Poller

            home, zone = self.station.folder.path, self._settings.station.timezone
            self._pollers.append(Poller(poll, home, zone, self.station.network.sites, self._deliver))
            self._spawn("poll", self._pollers[-1].run)
        if self._settings.station.heartbeat:
            self._spawn("heartbeat", self._beat)

    def _deliver(self, recording: "Recording", source: Source) -> bool:
        from spotmesh.ingest.polling import on_the_map

        for cause, count in recording.rejected.items():
            self.station.rejects.add(source.name, cause, count=count)
        readings = on_the_map(recording, self.station.roster.listed)
        source = replace(source, adopts=source.adopts or not self.station.roster.listed.sites)
        receipts = (
            self.station.inbox.add_parcel(readings[start : start + READINGS_A_TICK], source, Counter())
            for start in range(0, len(readings), READINGS_A_TICK)
        )
        # With a full disk every piece must still be watched.
        return not any([receipt.exception() for receipt in receipts])  # noqa: C419

    def _tick(self, stopping: threading.Event) -> None:
        station, inspected = self.station, time.monotonic()
        while not stopping.is_set():
            station.inbox.knock.clear()
            try:
                for link, bundle in station.tick():
                    self._send(link, bundle)
                station.ticked = time.monotonic()
                if station.ticked - inspected > 1:
                    inspected = station.ticked
                    self._inspect()
            except Exception:  # one bad tick must not end the watch; if all are bad, it shows as a stall
                log.exception("A tick failed")
                stopping.wait(1)
            # Even when it is behind it pauses, or those who wait for the lock might never get it.
            station.inbox.knock.wait(0.001 if station.inbox.crowded else TICK_SECONDS)

    def _send(self, link: str, bundle: bytes) -> None:
        if link in self._serial:
            self._serial[link].send(bundle)
        elif link.startswith(f"{topics.PREFIX}/down/"):
            self.link.send(link, bundle)

    def _inspect(self) -> None:
        with self.station.lock:
            for name, cause, message, advice in self._parts():
                trouble: Trouble | None = ("warning", f"{message} ({cause}).", advice) if cause else None
                self.station.troubles.set(name, trouble, self.station.clock.time, patience=MINUTE)

    def _parts(self) -> Iterator[tuple[str, str | None, str, str]]:
        """Each part's name, the cause of its trouble if it has any, and what to say then."""
        login, free = self.link.login, shutil.disk_usage(self.station.folder.path).free
        yield (
            "broker",
            self.link.trouble,
            f"The broker at {login.host}:{login.port} is not in reach",
            "Check it and [mqtt].",
        )
        yield (
            "disk",
            f"{free >> 20} MB left" if free < LITTLE_ROOM else None,
            "The disk is nearly full",
            "Free some space, or set a retention period.",
        )
        yield (
            "heartbeat",
            self._heartbeat_trouble,
            "The heartbeat is not getting through",
            "Check its address.",
        )
        for device, link in self._serial.items():
            yield (
                f"serial {device}",
                link.trouble,
                f"The gateway on {device} is not in reach",
                "Check its cable, and that this user may open the port.",
            )
        for number, poller in enumerate(self._pollers, 1):
            yield (
                f"poll {number}",
                poller.trouble,
                f"Polling {poller.source.name} fails",
                "Check the source and its [[poll]].",
            )
        for name, courier in self._couriers.items():
            cause = f"{count_of(courier.failures, 'attempt')} so far" if courier.failures else None
            yield (
                f"notify {name}",
                cause,
                f"Notifications through {name} fail",
                "They are kept and tried again. Test with `spotmesh notify`.",
            )

    def _beat(self, stopping: threading.Event) -> None:
        """It stops whenever the station is not well, so that whoever expects it raises the alarm."""
        import httpx

        from spotmesh.ingest.polling import describe_failure

        identity = self._settings.station
        while identity.heartbeat and not stopping.is_set():
            try:
                if self.station.healthy():
                    httpx.get(
                        identity.heartbeat.get_secret_value(), timeout=20, follow_redirects=True
                    ).raise_for_status()
                self._heartbeat_trouble = None
            except httpx.HTTPError as error:
                self._heartbeat_trouble = describe_failure(error)
            stopping.wait(identity.heartbeat_every)

    def _check_database(self, stopping: threading.Event) -> None:
        """Writing touches few pages, so damage to the rest would go unseen for months."""
        pause = LEAST_CHECK_GAP
        while not stopping.wait(pause):
            began = time.monotonic()
            try:
                check_database(self.station.folder.database)
            except sqlite3.OperationalError as error:  # a full or busy disk, which commits will report
                log.debug("The database was not checked: %s", error)
            except sqlite3.Error as error:
                with self.station.lock:
                    self.station.store.fail(error)
            pause = min(max(LEAST_CHECK_GAP, (time.monotonic() - began) / CHECKING_SHARE), DAY)
