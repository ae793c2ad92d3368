"""The program of a flashed board."""

import gc
import json
import sys
import time

import machine
import micropython

from spotmesh_node.board import COLLECT_AFTER, power
from spotmesh_node.board.radio import Radio
from spotmesh_node.drivers import Sensor
from spotmesh_node.storage import Folder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

CONFIG = "/spotmesh.json"
TURN_MS = 10
CRASH_PAUSE_MS = 5000
GPS_LISTEN_MS = 2000
SHORTEST_SLEEP_MS = 1000


class Board:
    """Only the modules that its config calls for are loaded, since each costs heap."""

    def __init__(self, config: "dict[str, Any]") -> None:
        self._watchdog = power.Watchdog()
        self._started = time.ticks_ms()
        # The heap doubles as code is loaded, out of the memory that Wi-Fi needs. So Wi-Fi starts first.
        self._radio = Radio()
        from spotmesh_node.node import Node

        self._sensors: list[Any] = [Sensor(sensor) for sensor in config["sensors"]]
        self._polled: list[Any] = list(self._sensors)
        self._wait: Any = self._radio.wait
        self._leaf = config["leaf"]
        self._warm_up_ms: int = max([0] + [sensor.warm_up_ms for sensor in self._sensors])
        self._warming, self._connected = True, False
        self._calendar: Any = None
        battery = power.Battery(**config["battery"]).millivolts if "battery" in config else None
        uplink, gps = self._uplink(config), self._gps(config)
        storage, resume = Folder(config["data"]), power.kept_through_sleep()
        self.node = Node(
            config, time, storage, self._sensors, self._radio, uplink, gps, battery, resume=resume
        )
        # The node's clock stands still from waking until here, which is taken to be as long each time.
        self._waking_ms: Any = time.ticks_ms() if power.woke() else 0

    def turn(self) -> None:
        self._watchdog.feed()
        for part in self._polled:
            part.poll()
        if self._warming:
            self._warm_up()
        if self._warming and self._leaf:
            self._radio.receive()  # it would be stale by the time that the node listens
            self._wait(TURN_MS)
            return
        idle = self.node.poll()
        if self.node.connected != self._connected:
            self._connected = self.node.connected
            print("station:", "answers" if self._connected else "out of reach")
        if self._calendar:
            self._calendar.keep(self.node.time_ms())
        if self._leaf and self._watchdog.started:
            self._sleep(self.node.sleep_ms() - self._waking_ms - self._warm_up_ms)
        self._wait(min(idle, TURN_MS))

    def _uplink(self, config: "dict[str, Any]") -> "Any":
        uplink: Any = None
        if config["gateway"] == "serial":
            from spotmesh_node.board.serial import SerialUplink
            from spotmesh_protocol.serial import LineReader

            uplink = SerialUplink(LineReader())
        elif config["gateway"] == "wifi":
            from spotmesh_node.board.wifi import Calendar, WifiUplink

            self._calendar = Calendar(config["flashed"]) if config["broker"]["ca"] else None
            uplink = WifiUplink(config, self._radio)
        if uplink:
            self._wait = uplink.wait
        return uplink

    def _gps(self, config: "dict[str, Any]") -> "Any":
        if "gps" not in config:
            return None
        from spotmesh_node.board.gps import Gps

        self._polled.append(Gps(**config["gps"]))
        self._warm_up_ms = max(self._warm_up_ms, GPS_LISTEN_MS)
        return self._polled[-1]

    def _warm_up(self) -> None:
        overdue = time.ticks_diff(time.ticks_ms(), self._started) - self._warm_up_ms
        # A sensor that fails warms up again and again, and must not hold back the others.
        if overdue >= 0 and (overdue > 1000 or not any(sensor.warming for sensor in self._sensors)):
            self._warming = False
            if not power.woke():
                self.node.sample()  # whoever installs it need not wait for the interval
                print("first reading:", json.dumps(self.node.latest))

    def _sleep(self, ms: int) -> None:
        if ms >= SHORTEST_SLEEP_MS:
            keep = self.node.suspend(ms + self._waking_ms)
            for sensor in self._sensors:
                sensor.rest()
            self._radio.off()
            power.sleep(ms, keep)


def run() -> None:
    board = None
    gc.threshold(COLLECT_AFTER)
    try:
        with open(CONFIG) as file:
            config = json.load(file)
        board = Board(config)
        gc.collect()
        print(f"started: node {config['node']}, {gc.mem_free() // 1024} kB free")
        while True:
            board.turn()
    except Exception as error:
        print("crashed:", repr(error))
        sys.print_exception(error)
    finally:
        if board:
            _save(board)
    time.sleep_ms(CRASH_PAUSE_MS)
    machine.reset()


def _save(board: Board) -> None:
    micropython.kbd_intr(-1)  # mpremote may send Ctrl-C more than once
    try:
        gc.collect()
        board.node.flush()
    except Exception as error:
        sys.print_exception(error)
    micropython.kbd_intr(3)
