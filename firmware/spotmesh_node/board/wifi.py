"""A gateway's uplink over Wi-Fi and MQTT."""

import time

import machine

from spotmesh_node.board.mqtt import MqttClient
from spotmesh_protocol import topics

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from spotmesh_node.board.radio import Radio

# A search for the router takes the radio off the mesh's channel for some seconds.
FIRST_SEARCH_MS, LAST_SEARCH_MS = 15_000, 60_000
# Only time tells that a search has failed: `wlan.status()` gives the last one's cause all through the next.
JOIN_MS = 12_000
LAST_CHANNEL = 11
SAVE_DATE_S = 3600
_DATE_FILE = "/date"


class WifiUplink:
    def __init__(self, config: "dict[str, Any]", radio: "Radio") -> None:
        node = config["node"]
        self._mqtt = MqttClient(
            config["broker"], f"spotmesh-{radio.address.hex()}", topics.up(node), topics.down(node)
        )
        self.send, self.receive = self._mqtt.send, self._mqtt.receive
        self._radio, self._login = radio, config["wifi"]
        self._channel: int = config["radio_channel"]
        self._joined = self._searching = False
        self._searched, self._pause_ms = time.ticks_ms(), 0

    def wait(self, ms: int) -> None:
        if self._radio.wlan.isconnected():
            if not self._joined:
                self._joined, self._searching, self._pause_ms = True, False, 0
                print("wifi: joined on channel", self._radio.channel())
                if self._radio.channel() > LAST_CHANNEL:
                    print("wifi: no node can follow it there: set the router to a channel from 1 to 11")
            self._channel = self._radio.channel()
            self._mqtt.poll()
        else:
            if self._joined:
                self._joined = False
                self._mqtt.close("Wi-Fi was lost")
            try:
                self._search()
            except (OSError, RuntimeError) as error:
                print("wifi:", error)
        self._radio.wait(ms)

    def _search(self) -> None:
        wlan, age = self._radio.wlan, time.ticks_diff(time.ticks_ms(), self._searched)
        if not 0 <= age < self._pause_ms:
            self._searched, self._searching = time.ticks_ms(), True
            self._pause_ms = min(max(2 * self._pause_ms, FIRST_SEARCH_MS), LAST_SEARCH_MS)
            wlan.disconnect()
            wlan.connect(self._login["ssid"], self._login["password"])
        elif self._searching and age > JOIN_MS:
            print(f"wifi: cannot join {self._login['ssid']} (status {wlan.status()})")
            self._searching = False
            # Back among the other nodes, where another gateway may take this one's readings.
            wlan.disconnect()
            self._radio.tune(self._channel)


class Calendar:
    """Keeps the RTC's date, by which TLS judges a certificate before the station can be asked the time."""

    def __init__(self, flashed: int) -> None:
        try:
            with open(_DATE_FILE) as file:
                self._saved = max(flashed, int(file.read()))
        except (OSError, ValueError):
            self._saved = flashed
        self._set(self._saved)

    def keep(self, time_ms: "int | None") -> None:
        if time_ms is not None and abs(time_ms // 1000 - self._saved) >= SAVE_DATE_S:
            self._saved = time_ms // 1000
            self._set(self._saved)
            with open(_DATE_FILE, "w") as file:
                file.write(str(self._saved))

    def _set(self, unix: int) -> None:
        epoch = 946_684_800 if time.gmtime(0)[0] == 2000 else 0
        year, month, day, hour, minute, second, weekday = time.gmtime(unix - epoch)[:7]
        machine.RTC().datetime((year, month, day, weekday, hour, minute, second, 0))
