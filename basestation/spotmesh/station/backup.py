"""A copy of a station that can be run as it is, made while the station goes on."""

import os
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from spotmesh.errors import InputError
from spotmesh.ingest.keys import FILE_NAME as KEY_RING
from spotmesh.station.folder import Folder


def back_up(folder: Folder, target: Path) -> int:
    """The copy appears whole or not at all. Returns its size in bytes."""
    if target.exists():
        raise InputError("it exists already: give a new folder for each backup", target)
    target.parent.mkdir(parents=True, exist_ok=True)
    # The key ring goes last, so that it knows every node whose readings were copied.
    databases = (folder.database.name, KEY_RING)
    passing = (*databases, folder.address_file.name, "station.lock")
    plain = [path for path in folder.path.iterdir() if path.is_file() and not path.name.startswith(passing)]
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".backup-") as scratch:
        (draft := Path(scratch) / "station").mkdir(0o700)
        for name in databases:
            _copy_database(folder.path / name, draft / name)
        for part in {*(Path(path.name) for path in plain), *_needed(folder)}:
            (draft / part).parent.mkdir(0o700, parents=True, exist_ok=True)
            if (folder.path / part).is_dir():  # a polled one, whose readings are stored already
                (draft / part).mkdir(0o700, exist_ok=True)
            else:
                shutil.copyfile(folder.path / part, draft / part)
        for path in _files_in(draft):
            path.chmod(0o600)
            with path.open("r+b") as file:
                os.fsync(file.fileno())
        draft.rename(target)
    return sum(path.stat().st_size for path in _files_in(target))


def _needed(folder: Folder) -> list[Path]:
    """What the settings name inside the folder, relative to it."""
    try:
        named = [Path(os.path.abspath(path)) for path in folder.named_paths(folder.settings())]
    except InputError:  # a mistake in the settings must not cost a backup
        return []
    home = os.path.abspath(folder.path)
    return [path.relative_to(home) for path in named if path.is_relative_to(home) and path.exists()]


def _files_in(folder: Path) -> list[Path]:
    return [path for path in folder.rglob("*") if path.is_file()]


def _copy_database(path: Path, target: Path) -> None:
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as database:
            database.execute("VACUUM INTO ?", [str(target)])
    except sqlite3.Error as error:
        raise InputError(f"cannot copy it: {error}", path) from None
