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
        for path in plain:
            shutil.copyfile(path, draft / path.name)
        for path in draft.iterdir():
            path.chmod(0o600)
            with path.open("r+b") as file:
                os.fsync(file.fileno())
        draft.rename(target)
    return sum(path.stat().st_size for path in target.iterdir())


def _copy_database(path: Path, target: Path) -> None:
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as database:
            database.execute("VACUUM INTO ?", [str(target)])
    except sqlite3.Error as error:
        raise InputError(f"cannot copy it: {error}", path) from None
