"""Virtual boards for a station's folder, wired as its settings say."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from random import Random

from spotmesh.errors import InputError
from spotmesh.settings import Settings
from spotmesh.station.folder import Folder
from spotmesh_hil.boards.board import VirtualBoard
from spotmesh_hil.boards.radio import Air, Router


class Bench:
    def __init__(self, folder: Folder, count: int) -> None:
        self._folder, self._air, self._draw = folder, Air(), Random()
        self._boards = [VirtualBoard(folder.path / "boards" / str(n), self._air) for n in range(1, count + 1)]
        self._wire(folder.settings())

    @contextmanager
    def powered(self) -> Iterator[list[str]]:
        """Gives their serial ports."""
        with ExitStack() as stack:
            yield [stack.enter_context(board).device for board in self._boards]

    def tend(self) -> None:
        """Follow the settings as they are edited, and keep the sensors' values moving."""
        with suppress(InputError, OSError):  # `flash` will name the mistake
            if (settings := self._folder.settings()) != self._settings:
                self._wire(settings)
        for board in self._boards:
            board.wiring.stir(self._draw)

    def _wire(self, settings: Settings) -> None:
        self._settings, wifi = settings, settings.wifi
        self._air.router = Router(wifi.ssid, wifi.password.get_secret_value()) if wifi else None
        for board in self._boards:
            for site in (*settings.nodes.sites, None):
                board.wiring.fit(settings, site)
