"""From a station's settings to the config file of one board."""

import re
import time
from pathlib import Path
from typing import Any, Literal

from spotmesh.errors import InputError
from spotmesh.flashing.chips import Allotment, Chip
from spotmesh.ingest.mqtt import BrokerLogin
from spotmesh.settings.nodes import Fleet
from spotmesh.settings.sensors import Sensor

Gateway = Literal["wifi", "serial"]
OWN_DRIVERS = "spotmesh_drivers"
LONGEST_CA = 8192


def board_config(settings: Fleet, site: str, chip: Chip, gateway: Gateway | None = None) -> dict[str, Any]:
    """All that concerns the hardware. The key ring adds the node's number, keys, channels and sampling."""
    node, spare = settings.node(site), Allotment(chip)
    if problem := settings.misfit(site) or _sleep_problem(settings, site, gateway):
        raise InputError(f"site {site!r}: {problem}")
    config: dict[str, Any] = {
        "gateway": gateway,
        "leaf": node.sleep,
        "radio_channel": settings.radio.channel,
        "backlog_kb": node.backlog_kb,
        "sensors": [
            _sensor_config(name, sensor, spare)
            | {
                "outputs": [
                    [out.name, out.measure, out.calibration] for out in sensor.outputs(node.calibration)
                ]
            }
            for name, sensor in settings.node_sensors(site).items()
        ],
    }
    if node.gps:
        spare.pin("gps", "rx", node.gps.rx, "in")
        spare.pin("gps", "tx", node.gps.tx, "out")
        config["gps"] = node.gps.model_dump() | {"uart": spare.unit("gps", "uart")}
    if node.battery:
        spare.pin("battery", "pin", node.battery.pin, "analog")
        config["battery"] = node.battery.model_dump()
    return config


def uplink_config(settings: Fleet, login: BrokerLogin) -> dict[str, Any]:
    """What a Wi-Fi gateway needs besides."""
    if settings.wifi is None:
        raise InputError("a Wi-Fi gateway needs ssid and password under [wifi]")
    broker = {"host": login.host, "port": login.port, "username": login.username, "password": login.password}
    return {
        "wifi": {"ssid": settings.wifi.ssid, "password": settings.wifi.password.get_secret_value()},
        "broker": broker | {"ca": _authority(login.ca_file) if login.tls else None},
        "flashed": int(time.time()),
    }


def module_of(driver: str) -> str:
    """The name under which a user's own driver file goes onto the board."""
    return f"{OWN_DRIVERS}.{re.sub('[^A-Za-z0-9]', '_', driver.removesuffix('.py'))[-60:]}"


def _sensor_config(name: str, sensor: Sensor, spare: Allotment) -> dict[str, Any]:
    options: dict[str, Any] = sensor.options
    part, owner = sensor.part, f"[sensors.{name}]"
    if part:
        for key, use in part.pins.items():
            spare.pin(owner, key, options[key], use)
        if part.unit:
            options[part.unit] = spare.unit(owner, part.unit)
    return {
        "name": name,
        "module": f"spotmesh_node.drivers.{sensor.driver}" if part else module_of(sensor.driver),
        "options": options,
        "warm_up_ms": round(1000 * (sensor.warm_up or (part.warm_up if part else 0))),
    }


def _sleep_problem(settings: Fleet, site: str, gateway: Gateway | None) -> str | None:
    if not settings.node(site).sleep:
        return None
    if gateway:
        return f"a gateway must stay awake: set sleep = false under [nodes.sites.{site}]"
    if any(sensor.driver == "pulse" for sensor in settings.node_sensors(site).values()):
        return f"pulses cannot be counted in deep sleep: set sleep = false under [nodes.sites.{site}]"
    return None


def _authority(file: Path | None) -> str:
    if file is None:
        raise InputError(
            "a board knows no authorities: set ca_file under [mqtt] to the one behind the broker"
        )
    found = re.findall(rb"-----BEGIN CERTIFICATE-----[\w\s+/=]+-----END CERTIFICATE-----", file.read_bytes())
    text = b"\n".join(found).decode() + "\n"
    if not found or len(text) > LONGEST_CA:
        raise InputError(
            "a board needs just the broker's own authority, as a PEM certificate under 8 kB", file
        )
    return text
