"""ESP-NOW, as the node's radio."""

import espnow
import network

_BUFFER = 4096  # the default holds two packets


class Radio:
    def __init__(self) -> None:
        self.wlan = network.WLAN(network.WLAN.IF_STA)
        self.wlan.active(True)
        self.wlan.disconnect()  # a connection outlasts a soft reset, and would pin the channel
        # Saving power loses packets, and so does the endless search for a router that has gone.
        self.wlan.config(pm=network.WLAN.PM_NONE, reconnects=0)
        self.address: bytes = self.wlan.config("mac")
        self._now = espnow.ESPNow()
        self._now.config(rxbuf=_BUFFER)
        self._peers: set[bytes] = set()
        self._heard: tuple[bytes, bytes, int] | None = None
        self._restart()

    def send(self, mac: bytes, packet: bytes) -> None:
        self._now.send(mac, packet, False)

    def receive(self) -> "tuple[bytes, bytes, int] | None":
        self.wait(0)
        heard, self._heard = self._heard, None
        return heard

    def wait(self, ms: int) -> None:
        """Idle until a packet has come. `time.sleep_ms` would spin through a wait of 10 ms or less."""
        if self._heard:
            return
        try:
            mac, packet = self._now.recv(ms)
        except ValueError:  # it read a packet that the other core was still writing, and has lost its place
            self._restart()
            return
        if mac is not None and packet is not None:
            self._heard = mac, packet, self._now.peers_table[mac][0]

    def add_peer(self, mac: bytes) -> None:
        self._now.add_peer(mac)
        self._peers.add(mac)

    def del_peer(self, mac: bytes) -> None:
        self._now.del_peer(mac)
        self._peers.remove(mac)

    def channel(self) -> int:
        return self.wlan.config("channel")

    def tune(self, channel: int) -> None:
        try:
            self.wlan.config(channel=channel)
        except RuntimeError as error:  # how MicroPython reports a channel that the radio refuses
            raise OSError(str(error))

    def off(self) -> None:
        self._now.active(False)
        self.wlan.active(False)

    def _restart(self) -> None:
        self._now.active(False)
        self._now.active(True)
        for mac in self._peers:
            self._now.add_peer(mac)
