"""A folder on the board's flash."""

import os
from errno import EEXIST


class Folder:
    def __init__(self, path: str) -> None:
        self._path = path
        try:
            os.mkdir(path)
        except OSError as error:
            if error.errno != EEXIST:
                raise

    def names(self) -> list[str]:
        return list(os.listdir(self._path))

    def read(self, name: str, start: int = 0, size: int = -1) -> bytes:
        """Empty if the file is missing or cannot be read."""
        try:
            with open(f"{self._path}/{name}", "rb") as file:
                file.seek(start)
                data: bytes = file.read(size)
                return data
        except OSError:
            return b""

    def write(self, name: str, data: bytes) -> None:
        """A power cut leaves the old contents or the new."""
        with open(f"{self._path}/draft", "wb") as file:
            file.write(data)
        os.rename(f"{self._path}/draft", f"{self._path}/{name}")

    def append(self, name: str, data: bytes) -> None:
        with open(f"{self._path}/{name}", "ab") as file:
            file.write(data)

    def remove(self, name: str) -> None:
        os.remove(f"{self._path}/{name}")
