"""`spotmesh flash`."""

import os
import sys
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from spotmesh.cli.options import Folder, Json
from spotmesh.cli.output import print_json, progress_bar, warn
from spotmesh.errors import InputError


def flash(
    folder: Folder,
    site: Annotated[str, Argument(metavar="SITE", help="The site at which the board will stand.")],
    device: Annotated[
        str | None, Option(metavar="PORT", help="The board's serial port, if there are several.")
    ] = None,
    gateway: Annotated[
        Literal["wifi", "serial"] | None, Option(help="Make it a gateway to the station, by MQTT or by USB.")
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="FOLDER", help="Write the board's files here, to copy with mpremote.")
    ] = None,
    chip: Annotated[str, Option(help="With --out: esp32, esp32s2, esp32s3, esp32c3 or esp32c6.")] = "esp32",
    json: Json = False,
) -> None:
    """Put the firmware, settings and key onto a board, and show its first reading."""
    from spotmesh import flashing

    if out and device:
        raise InputError("give --out or --device, not both")
    if out:
        node = flashing.write_image(folder, site, out, chip, gateway, _say)
        if json:
            print_json({"site": site, "node": node, "folder": str(out)})
        else:
            print(f"Wrote node {node} for site {site}. Copy it with: mpremote cp -r {out}/. : + reset")
        return
    with progress_bar("Copying") as progress:
        done = flashing.flash(folder, site, device, gateway, _say, progress)
    if missing := [name for name, value in done.reading.items() if value is None]:
        warn(f"no value for {', '.join(missing)}: check the wiring against docs/hardware.md")
    if json:
        print_json(vars(done))
        return
    role = f", a {gateway} gateway" if gateway else "" if done.reading else ", a relay with no sensors"
    print(f"Site {site} is running as node {done.node}{role}.")
    if done.reading:
        values = (
            f"{name} {'none' if value is None else f'{value:g}'}" for name, value in done.reading.items()
        )
        print("First reading:", ", ".join(values))
    if gateway == "serial" and not _station_reads(folder, done.device):
        port = Path(done.device).absolute() if "/" in done.device else done.device
        print(f"For the station to read it, spotmesh.toml needs:\n\n[[serial]]\ndevice = '{port}'")


def _station_reads(folder: Path, device: str) -> bool:
    from spotmesh.station.folder import Folder as StationFolder

    ports = StationFolder(folder).settings().serial
    return any(os.path.realpath(port.device) == os.path.realpath(device) for port in ports)


def _say(message: str) -> None:
    print(message, file=sys.stderr)
