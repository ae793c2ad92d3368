"""Both `network` and `espnow`."""

from .host import call
from .time import sleep_ms

_GOT_IP = 1010
_LAST_CHANNEL = 11


class WLAN:
    IF_STA = 0
    PM_NONE = 0

    def __init__(self, interface: int = IF_STA) -> None:
        pass

    def active(self, on: bool) -> None:
        call("wifi_active", on)

    def config(self, name: "str | None" = None, **settings: int) -> object:
        if settings.get("channel", 1) > _LAST_CHANNEL:
            raise RuntimeError("Wifi Unknown Error 0x0102")
        if name is None:
            return call("wifi_set", settings)
        value = call("wifi_get", name)
        return bytes.fromhex(value) if name == "mac" else value

    def connect(self, ssid: str, key: str) -> None:
        call("wifi_connect", ssid, key)

    def disconnect(self) -> None:
        call("wifi_disconnect")

    def status(self) -> int:
        return int(call("wifi_status"))

    def isconnected(self) -> bool:
        return self.status() == _GOT_IP


class _Heard:
    """On an ESP32 this is a dict that cannot be changed."""

    rssi = 0

    def __getitem__(self, mac: bytes) -> "list[int]":
        return [self.rssi, 0]


class ESPNow:
    def __init__(self) -> None:
        self.peers_table = _Heard()
        self._rxbuf = 528

    def config(self, rxbuf: int) -> None:
        self._rxbuf = rxbuf

    def active(self, on: bool) -> None:
        call("now_active", self._rxbuf if on else 0)

    def add_peer(self, mac: bytes) -> None:
        call("now_add_peer", bytes(mac))

    def del_peer(self, mac: bytes) -> None:
        call("now_del_peer", bytes(mac))

    def send(self, mac: bytes, message: bytes, sync: bool = True) -> bool:
        if len(message) > 250:
            raise ValueError("msg too long")
        return bool(call("now_send", bytes(mac), bytes(message))) or not sync

    def recv(self, timeout_ms: int) -> "list[bytes] | tuple[None, None]":
        packet = call("now_receive")
        if packet is None:
            if timeout_ms:
                sleep_ms(timeout_ms)
            return None, None
        if not packet:
            raise ValueError("ESPNow.recv(): buffer error")
        self.peers_table.rssi = packet[2]
        return [bytes.fromhex(packet[0]), bytes.fromhex(packet[1])]
