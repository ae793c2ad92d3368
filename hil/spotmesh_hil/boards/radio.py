"""Wi-Fi and ESP-NOW for virtual boards, with the limits and errors of the real ones."""

import threading
from collections import deque
from dataclasses import dataclass

BROADCAST = b"\xff" * 6
MOST_PEERS = 20
RSSI = -60
_PACKET_OVERHEAD = 14
_IDLE, _CONNECTING, _GOT_IP, _NO_AP_FOUND, _WRONG_PASSWORD = 1000, 1001, 1010, 201, 202
_JOINING_POLLS = 5
"""Joining takes a while, which is counted in questions so that it holds in hurried time too."""


@dataclass
class Router:
    ssid: str
    password: str
    channel: int = 6


class Air:
    """What the boards share. All hear one another until `only` says otherwise."""

    def __init__(self, router: Router | None = None) -> None:
        self.router = router
        self.radios: list[Radio] = []
        self.lock = threading.Lock()
        self._links: set[frozenset[Radio]] | None = None

    def only(self, *links: tuple["Radio", "Radio"]) -> None:
        self._links = {frozenset(link) for link in links}

    def hearers(self, sender: "Radio") -> list["Radio"]:
        return [
            radio
            for radio in self.radios
            if radio is not sender
            and radio.listening_on == sender.channel
            and (self._links is None or frozenset((radio, sender)) in self._links)
        ]


class Radio:
    """One board's radio. The stand-ins for `network` and `espnow` call the `wifi_` and `now_` methods."""

    def __init__(self, air: Air) -> None:
        self._air = air
        self.mac = b"\x02sm\x00" + len(air.radios).to_bytes(2)
        self.switch_off()
        air.radios.append(self)

    def switch_off(self) -> None:
        self.on = False
        self.channel = 1
        self._power_saving = True
        self._status, self._polls_left = _IDLE, 0
        self.now_active(0)

    @property
    def listening_on(self) -> int | None:
        dozing = self._power_saving and self._status == _GOT_IP
        return self.channel if self.on and not dozing else None

    def wifi_active(self, on: bool) -> None:
        self.on = on

    def wifi_get(self, name: str) -> bytes | int:
        return self.mac if name == "mac" else self.channel

    def wifi_set(self, settings: dict[str, int]) -> None:
        if not self.on:
            raise OSError("Wifi Not Started")
        if "channel" in settings and self.wifi_status() == _GOT_IP:
            raise OSError("Wifi Internal Error")
        self.channel = settings.get("channel", self.channel)
        self._power_saving = bool(settings.get("pm", self._power_saving))

    def wifi_connect(self, ssid: str, password: str) -> None:
        self._login, self._polls_left = (ssid, password), _JOINING_POLLS

    def wifi_disconnect(self) -> None:
        self._status, self._polls_left = _IDLE if self._status == _GOT_IP else self._status, 0

    def wifi_status(self) -> int:
        """As in MicroPython, a failure's cause stands until a later try has succeeded."""
        router = self._air.router
        if self._polls_left == 1:
            self._join(router, *self._login)
        self._polls_left = max(self._polls_left - 1, 0)
        if self._status == _GOT_IP and (router is None or router.channel != self.channel):
            self._status = _NO_AP_FOUND
        return _CONNECTING if self._polls_left and self._status == _IDLE else self._status

    def _join(self, router: Router | None, ssid: str, password: str) -> None:
        if router is None or router.ssid != ssid:
            self._status, self.channel = _NO_AP_FOUND, 13  # where the scan ended
        else:
            self._status = _GOT_IP if router.password == password else _WRONG_PASSWORD
            self.channel = router.channel

    def now_active(self, buffer: int) -> None:
        self._buffer = buffer
        self.garbled = False
        """Whether the reader has lost its place in the buffer, which only a restart mends."""
        self._peers: set[bytes] = set()
        self._received: deque[tuple[bytes, bytes, int]] = deque()

    def now_add_peer(self, mac: bytes) -> None:
        if mac in self._peers:
            raise OSError(-12395, "ESP_ERR_ESPNOW_EXIST")
        if len(self._peers) >= MOST_PEERS:
            raise OSError(-12392, "ESP_ERR_ESPNOW_FULL")
        self._peers.add(mac)

    def now_del_peer(self, mac: bytes) -> None:
        self._require_peer(mac)
        self._peers.remove(mac)

    def now_send(self, mac: bytes, packet: bytes) -> bool:
        self._require_peer(mac)
        if not self.on:
            raise OSError(-12396, "ESP_ERR_ESPNOW_IF")
        hearers = [radio for radio in self._air.hearers(self) if mac in (BROADCAST, radio.mac)]
        for radio in hearers:
            radio._hear(self.mac, packet)
        return mac == BROADCAST or bool(hearers)

    def now_receive(self) -> tuple[bytes, bytes, int] | tuple[()] | None:
        if self.garbled:
            return ()
        with self._air.lock:
            return self._received.popleft() if self._received else None

    def _hear(self, sender: bytes, packet: bytes) -> None:
        with self._air.lock:
            used = sum(len(waiting) + _PACKET_OVERHEAD for _, waiting, _ in self._received)
            if used + len(packet) + _PACKET_OVERHEAD <= self._buffer:
                self._received.append((sender, packet, RSSI))

    def _require_peer(self, mac: bytes) -> None:
        if mac not in self._peers:
            raise OSError(-12393, "ESP_ERR_ESPNOW_NOT_FOUND")
