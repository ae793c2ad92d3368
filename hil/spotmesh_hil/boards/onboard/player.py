"""A gateway node whose sensors and clock are a recording, told to it over the serial port."""

import time

from spotmesh_node.board.serial import SerialUplink
from spotmesh_node.node import Node
from spotmesh_node.storage import Folder
from spotmesh_protocol.serial import LineReader
from spotmesh_protocol.wire import unpack_numbers

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Player:
    """To the node it is sensor, GPS and uplink.

    A cue is a zero byte, which begins no bundle, and then numbers: its own, whether more follow at once, the
    time, latitude and longitude, and an index and scaled value for each channel that has one.
    """

    def __init__(self, config: "dict[str, Any]") -> None:
        self.channels = [name for name, _ in config["channels"]]
        self._decimals = [decimals for _, decimals in config["channels"]]
        self._serial = SerialUplink(LineReader())
        self.send = self._serial.send
        self._from_station: list[bytes] = []
        self._cue = [0, 0, 0, 0, 0]
        self._node = Node(config, time, Folder(config["data"]), [self], None, self, self)

    def run(self) -> None:
        idle = 0
        while True:
            self._serial.wait(min(idle, 1000))
            while (message := self._serial.receive()) is not None:
                if message[:1] == b"\0":
                    self._play(unpack_numbers(message[1:]))
                else:
                    self._from_station.append(message)
            idle = 1000 if self._cue[1] else self._node.poll()
            if self._node.connected and not self._cue[0]:
                print("ready")

    def _play(self, cue: "list[int]") -> None:
        if cue[0] > self._cue[0]:  # else a repeat, after an answer went astray
            self._cue = cue
            self._node.sample(cue[2])
            if not cue[1]:
                self._node.poll()
        print("played", cue[0])

    def receive(self) -> "bytes | None":
        return self._from_station.pop(0) if self._from_station else None

    def read(self) -> "list[float | None]":
        values: list[float | None] = [None] * len(self.channels)
        for at in range(5, len(self._cue), 2):
            index = self._cue[at]
            values[index] = self._cue[at + 1] / 10 ** self._decimals[index]
        return values

    def position(self) -> "tuple[int, int]":
        return self._cue[3], self._cue[4]  # 0,0 is no fix

    def time_ms(self) -> None:
        return None
