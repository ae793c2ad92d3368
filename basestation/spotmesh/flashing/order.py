"""What a site's board is to be, checked as far as it can be with no board at hand."""

import json
import secrets
from collections.abc import Callable, Collection
from ipaddress import ip_address
from pathlib import Path
from typing import Any

import numpy as np

from spotmesh.errors import InputError, suggestion
from spotmesh.flashing import image
from spotmesh.flashing.chips import Chip
from spotmesh.flashing.config import Gateway, board_config, uplink_config
from spotmesh.ingest.keys import KeyRing
from spotmesh.station.folder import Folder

DATA = "data"


class Order:
    def __init__(
        self, station: Path, site: str, gateway: Gateway | None, warn: Callable[[str], None]
    ) -> None:
        self.site, self._gateway, self._warn = site, gateway, warn
        self._folder = Folder(station)
        self._settings = settings = self._folder.settings()
        self._position = self._locate()
        self._uplink = (
            uplink_config(settings, self._folder.gateway_login(settings)) if gateway == "wifi" else {}
        )
        sensors = settings.node_sensors(site).values()
        if not settings.sensors:
            warn(f"{self._folder.config} lists no [sensors], so this node will only relay: see docs/nodes.md")
        self.code = image.firmware() | image.own_drivers(station, (s.driver for s in sensors if not s.part))

    def hardware(self, chip: Chip) -> dict[str, Any]:
        try:
            return board_config(self._settings, self.site, chip, self._gateway) | self._uplink
        except InputError as error:
            raise InputError(error.cause, self._folder.config) from error

    def require_reachable_broker(self) -> None:
        host = self._uplink["broker"]["host"] if self._uplink else ""
        try:
            loopback = ip_address(host).is_loopback
        except ValueError:
            loopback = host == "localhost"
        if loopback:
            raise InputError(
                f'a board cannot reach a broker at {host}: under [mqtt], set listen = "0.0.0.0" for the'
                " built-in broker, and advertise to the address by which boards know it",
                self._folder.config,
            )

    def identity(self, held: Collection[str]) -> str:
        """A board is known by the name of its data folder.

        So a board that has lost its data becomes a new node, and never signs a sequence number twice.
        """
        with KeyRing(self._folder.path) as ring:
            members = [member for member in ring.nodes() if member.site == self.site and not member.revoked]
        return next((member.board for member in members if member.board in held), secrets.token_hex(6))

    def enroll(self, identity: str, hardware: dict[str, Any]) -> tuple[dict[str, Any], bytes]:
        """The whole config, and its file."""
        channels = [(channel.name, channel.decimals) for channel in self._settings.node_channels(self.site)]
        with KeyRing(self._folder.path) as ring:
            sampling = self._settings.sampling(self.site)
            config = ring.enroll(self.site, channels, sampling, self._position, identity)
        config |= hardware | {"data": f"/{DATA}/{identity}"}
        return config, json.dumps(config, ensure_ascii=False).encode()

    def _locate(self) -> tuple[float, float] | None:
        network, settings, site = self._folder.network(), self._settings, self.site
        if not site.strip():
            raise InputError("the site needs a name")
        if site in network.index:
            first, second = network.coordinates[network.index[site]]
            return (
                (float(first), float(second)) if network.geographic and np.isfinite(first + second) else None
            )
        node = settings.node(site)
        if network.sites and not (self._gateway or node.gps or site in settings.nodes.sites):
            relay = f"for a relay, set sensors = [] under [nodes.sites.{site}]"
            cause = f"there is no site {site!r}: {suggestion(site, network.sites)} ({relay})"
            raise InputError(cause, self._folder.sites_file)
        if node.gps or not settings.node_sensors(site):
            return None
        self._warn(f"{self._folder.sites_file} does not list {site!r}, so its readings will have no position")
        return None
