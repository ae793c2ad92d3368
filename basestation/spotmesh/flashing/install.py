"""The steps of flashing, in an order that can be cut short anywhere and begun again."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from spotmesh.errors import InputError, suggestion
from spotmesh.flashing.chips import CHIPS
from spotmesh.flashing.config import OWN_DRIVERS, Gateway
from spotmesh.flashing.connection import PATIENCE, Connection, connect, find_device
from spotmesh.flashing.files import BoardFiles, Progress
from spotmesh.flashing.image import CONFIG, MAIN, MAIN_SOURCE, PACKAGES, save
from spotmesh.flashing.order import DATA, Order

Say = Callable[[str], None]
_OWNED = (*(f"lib/{package}" for package in (*PACKAGES, OWN_DRIVERS)), CONFIG)
_FOREIGN_MAIN = "main.py.bak"
_BLOCK = 4096  # littlefs gives each file whole ones


@dataclass(frozen=True)
class Flashed:
    site: str
    node: int
    device: str
    chip: str
    copied: int
    """Files that differed."""
    reading: dict[str, float | None]
    """The first, with None for a channel that gave no value."""


def flash(
    station: Path,
    site: str,
    device: str | None = None,
    gateway: Gateway | None = None,
    say: Say = lambda message: None,
    progress: Progress = lambda done, total: None,
) -> Flashed:
    order = Order(station, site, gateway, lambda message: say(f"warning: {message}"))
    with connect(device or find_device()) as board:
        chip = board.take_over(say)
        files = BoardFiles(board)
        try:
            hardware = order.hardware(chip)
            if not board.virtual:
                order.require_reachable_broker()
            identity = _data_folder(files, order, hardware["backlog_kb"], say)
        except InputError:
            board.reset()  # nothing has changed, so a node goes back to work
            raise
        config, config_file = order.enroll(identity, hardware)
        say(f"Flashing {site} onto the {chip.name} at {board.device}")
        # With no main.py, a board whose flashing is cut short rests instead of running half a firmware.
        _set_main_aside(board, files, say)
        copied = files.mirror(order.code | {CONFIG: config_file}, _OWNED, progress)
        files.mirror({MAIN: MAIN_SOURCE}, [MAIN], lambda done, total: None)
        board.run_main()
        return Flashed(
            site, config["node"], board.device, chip.name, copied, _first_reading(board, config, say)
        )


def write_image(
    station: Path, site: str, folder: Path, chip: str, gateway: Gateway | None = None, say: Say = print
) -> int:
    """Write one board's files into a folder, for copying by hand. Gives the node's number."""
    if chip not in CHIPS:
        raise InputError(f"there is no chip {chip!r}: {suggestion(chip, CHIPS)}")
    if folder.exists() and any(folder.iterdir()) and not (folder / DATA).is_dir():
        raise InputError("this folder holds other files", folder)
    order = Order(station, site, gateway, lambda message: say(f"warning: {message}"))
    hardware = order.hardware(CHIPS[chip])
    order.require_reachable_broker()
    identity = order.identity([path.name for path in folder.glob(f"{DATA}/*")])
    folder.mkdir(0o700, parents=True, exist_ok=True)
    (folder / DATA / identity).mkdir(parents=True, exist_ok=True)
    config, config_file = order.enroll(identity, hardware)
    (folder / CONFIG).touch(0o600)
    save(order.code | {CONFIG: config_file, MAIN: MAIN_SOURCE}, folder)
    return int(config["node"])


def _data_folder(files: BoardFiles, order: Order, backlog_kb: int, say: Say) -> str:
    sizes = files.sizes(DATA)
    identity = order.identity(sizes)
    for other, size in sizes.items():
        if other != identity and size:
            say(
                f"warning: the board also holds {size / 1024:.1f} kB of data from another site or key."
                f" It is kept; `mpremote rm -r :{DATA}/{other}` removes it"
            )
    code = sum(len(data) // _BLOCK + 1 for data in order.code.values()) * _BLOCK
    room = (files.free_bytes() + sizes.get(identity, 0) - code) // 1024
    if room < backlog_kb:
        raise InputError(
            f"the board has room for a backlog of {max(room, 0)} kB: lower backlog_kb under [nodes]"
        )
    files.make_folder(f"{DATA}/{identity}")
    return identity


def _set_main_aside(board: Connection, files: BoardFiles, say: Say) -> None:
    if not board.transport.fs_exists(MAIN):
        return
    if MAIN_SOURCE.startswith(board.transport.fs_readfile(MAIN)):
        files.remove(MAIN)
    else:
        board.transport.exec(f"os.rename({MAIN!r}, {_FOREIGN_MAIN!r})")
        say(f"The board's own {MAIN} is kept as {_FOREIGN_MAIN}")


def _first_reading(board: Connection, config: dict[str, Any], say: Say) -> dict[str, float | None]:
    """Follow the board's log until it has measured and, for a Wi-Fi gateway, tried its broker."""
    warm_up = max((sensor["warm_up_ms"] for sensor in config["sensors"]), default=0) / 1000
    if warm_up > 2:
        say(f"Verified. Waiting {warm_up:g} s for the sensors to warm up")
    reading, joining = None, config["gateway"] == "wifi"
    for line in board.lines(warm_up + PATIENCE):
        word, _, text = line.partition(": ")
        if word == "crashed" or word.endswith("Error"):
            raise InputError(f"the firmware is in place, but fails: {line}", board.device)
        if "Brownout detector" in line:
            raise InputError("the firmware is in place, but its power fails: try another cable", board.device)
        if word == "first reading":
            values = json.loads(text)
            reading = {name: values[name] and round(values[name], kept) for name, kept in config["channels"]}
        elif word.startswith(("sensor ", "wifi", "mqtt", "station")):
            say(line)
            joining = joining and not line.startswith(("mqtt", "wifi: cannot"))
        if reading is not None and not joining:
            break
    if reading is None:
        raise InputError(
            "the firmware is in place, but is silent. `mpremote repl` shows its log", board.device
        )
    return reading
