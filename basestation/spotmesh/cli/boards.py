"""`spotmesh hil boards` and `spotmesh hil replay`."""

import shlex
import time
from contextlib import ExitStack, suppress
from random import Random
from typing import Annotated

from typer import Option

from spotmesh.cli import options
from spotmesh.cli.output import print_json


def boards(
    folder: options.Folder,
    count: Annotated[int, Option(min=1, max=32, help="How many boards.")] = 3,
    duration: Annotated[float | None, Option(min=0, metavar="SECONDS", help="Stop after this long.")] = None,
    json: options.Json = False,
) -> None:
    """Start virtual boards, wired as the station's settings say, to try `spotmesh flash` on."""
    from spotmesh.station.folder import Folder
    from spotmesh_hil.boards import Air, Router, VirtualBoard

    settings = Folder(folder).settings()
    air = Air(settings.wifi and Router(settings.wifi.ssid, settings.wifi.password.get_secret_value()))
    bench = [VirtualBoard(folder / "boards" / str(number), air) for number in range(1, count + 1)]
    with ExitStack() as powered, suppress(KeyboardInterrupt):
        for board in bench:
            for site in (*settings.nodes.sites, None):
                board.wiring.fit(settings, site)
            powered.enter_context(board)
        if json:
            print_json({"devices": [board.device for board in bench]})
        else:
            print("These virtual boards run until Ctrl-C. In another terminal:\n")
            for board in bench:
                print(" ", shlex.join(["spotmesh", "flash", str(folder), "SITE", "--device", board.device]))
            print("\nAdd --gateway serial or --gateway wifi for one of them.")
        print(end="", flush=True)
        draw, began = Random(), time.monotonic()
        while duration is None or time.monotonic() < began + duration:
            time.sleep(0.5)
            for board in bench:
                board.wiring.stir(draw)
