"""A URL or a folder of tables, read again and again. The store drops the rows that it has already."""

import tempfile
import threading
import time
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

import httpx

from spotmesh.errors import InputError
from spotmesh.files import Hints, Recording, read_readings
from spotmesh.files.formats import SUFFIXES
from spotmesh.ingest.intake import Source
from spotmesh.network import Network
from spotmesh.records import Readings
from spotmesh.settings.station import Poll

LARGEST_TABLE = 32 << 20
PATIENCE = 60
SETTLE_SECONDS = 1.0


class Poller:
    def __init__(
        self,
        settings: Poll,
        home: Path,
        timezone: str,
        sites: Collection[str],
        deliver: Callable[[Recording, Source], bool],
    ) -> None:
        """`deliver` says whether the readings are on disk. A relative folder is taken from `home`."""
        self._settings, self._sites, self._deliver = settings, sites, deliver
        self._folder = home / settings.folder if settings.folder else None
        self._url = settings.url.get_secret_value() if settings.url else ""
        self._hints = Hints(
            settings.timezone or timezone, settings.date_order, settings.decimal, settings.columns
        )
        # The rest of a URL may hold a key.
        self.source = Source(
            str(settings.folder or urlsplit(self._url).hostname), adopts=settings.adopt, live=False
        )
        self._done: dict[Path, tuple[int, int]] = {}
        self._unreadable: dict[Path, str] = {}
        self.trouble: str | None = None

    def run(self, stopping: threading.Event) -> None:
        while not stopping.is_set():
            self.poll()
            stopping.wait(self._settings.every)

    def poll(self) -> None:
        try:
            if self._folder:
                self.trouble = self._poll_folder(self._folder)
            else:
                self._poll_url()
                self.trouble = None
        except InputError as error:
            self.trouble = f"line {error.line}: {error.cause}" if error.line else error.cause
        except OSError as error:
            self.trouble = error.strerror or type(error).__name__
        except httpx.HTTPError as error:
            self.trouble = describe_failure(error)

    def _read(self, path: Path) -> bool:
        return self._deliver(
            read_readings(path, self._hints, self._settings.channel, self._sites), self.source
        )

    def _poll_url(self) -> None:
        suffix = Path(urlsplit(self._url).path).suffix.lower()
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch) / f"table{suffix if suffix in SUFFIXES else '.txt'}"
            with path.open("wb") as file:
                file.writelines(self._download())
            self._read(path)

    def _download(self) -> Iterator[bytes]:
        headers = {name: value.get_secret_value() for name, value in self._settings.headers.items()}
        size, deadline = 0, time.monotonic() + PATIENCE
        # A redirect would carry the user's headers, and so their key, to wherever it points.
        with httpx.stream(
            "GET", self._url, headers=headers, timeout=PATIENCE, follow_redirects=not headers
        ) as answer:
            for piece in answer.raise_for_status().iter_bytes():
                if (size := size + len(piece)) > LARGEST_TABLE or time.monotonic() > deadline:
                    raise InputError(
                        f"the limits for a polled table are {LARGEST_TABLE >> 20} MB and {PATIENCE} s"
                    )
                yield piece

    def _poll_folder(self, folder: Path) -> str | None:
        tables = [
            path for path in folder.iterdir() if path.suffix.lower() in SUFFIXES and path.name[0] not in ".~"
        ]
        marks = {path: _mark(path) for path in sorted(tables)}
        self._done = {path: mark for path, mark in self._done.items() if marks.get(path) == mark}
        self._unreadable = {path: cause for path, cause in self._unreadable.items() if path in self._done}
        if changed := [path for path in marks if path not in self._done]:
            # Half a line reads as a wrong value, so a file that is being written waits for the next poll.
            time.sleep(SETTLE_SECONDS)
        for path in changed:
            if _mark(path) == marks[path] and self._read_file(path, marks[path][1]):
                self._done[path] = marks[path]
        return next(iter(self._unreadable.values()), None)

    def _read_file(self, path: Path, size: int) -> bool:
        try:
            if size > LARGEST_TABLE:
                raise InputError(
                    f"the limit for a polled table is {LARGEST_TABLE >> 20} MB: use spotmesh import", path
                )
            return not size or self._read(path)
        except InputError as error:
            self._unreadable[path] = str(error)
            return True


def on_the_map(recording: Recording, network: Network) -> Readings:
    """Without the table's positions, if they are metres and the station's are degrees, or the reverse."""
    same = recording.network.geographic == network.geographic
    return recording.readings if same else replace(recording.readings, position=None)


def _mark(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_mtime_ns, status.st_size


def describe_failure(error: httpx.HTTPError) -> str:
    """Without the URL, which httpx's own words for a bad status include."""
    if isinstance(error, httpx.HTTPStatusError):
        return f"it answered {error.response.status_code} {error.response.reason_phrase}"
    return str(error) if isinstance(error, httpx.ConnectError) else type(error).__name__
