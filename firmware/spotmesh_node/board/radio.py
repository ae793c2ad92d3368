"""ESP-NOW, as the node's radio."""

import espnow
import network

_BUFFER = 4096  # the default holds two packets
_MOST_HEARD = 32


class Radio:
    def __init__(self) -> None:
        self.wlan = network.WLAN(network.WLAN.IF_STA)
        self.wlan.active(True)
        self.wlan.disconnect()  # a connection outlasts a soft reset, and would pin the channel
        # Saving power loses packets, and so does the endless search for a router that has gone.
        self.wlan.config(pm=network.WLAN.PM_NONE, reconnects=0)
        self.address: bytes = self.wlan.config("mac")
        self._now = espnow.ESPNow()
        self._now.active(False)
        self._now.config(rxbuf=_BUFFER)
        self._now.active(True)

    def send(self, mac: bytes, packet: bytes) -> None:
        self._now.send(mac, packet, False)

    def receive(self) -> "tuple[bytes, bytes, int] | None":
        mac, packet = self._now.recv(0)
        if mac is None or packet is None:
            return None
        heard = self._now.peers_table
        rssi = heard[mac][0]
        if len(heard) > _MOST_HEARD:  # MicroPython never evicts a sender
            heard.clear()
        return mac, packet, rssi

    def add_peer(self, mac: bytes) -> None:
        self._now.add_peer(mac)

    def del_peer(self, mac: bytes) -> None:
        self._now.del_peer(mac)

    def channel(self) -> int:
        return self.wlan.config("channel")

    def tune(self, channel: int) -> None:
        self.wlan.config(channel=channel)

    def off(self) -> None:
        self._now.active(False)
        self.wlan.active(False)
