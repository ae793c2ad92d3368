"""Make a board's files equal to an image, and prove it."""

from collections.abc import Callable, Iterable
from hashlib import sha256
from pathlib import PurePosixPath

from spotmesh.errors import InputError
from spotmesh.flashing.connection import Connection
from spotmesh.flashing.image import Image

Progress = Callable[[int, int], None]

_WALK = """
import hashlib, os
def walk(path):
    try:
        folder = os.stat(path)[0] & 0x4000
    except OSError:
        return
    if folder:
        for name in os.listdir(path):
            yield from walk(path + '/' + name)
    yield path, folder
def digest(path):
    total, buffer = hashlib.sha256(), bytearray(512)
    with open(path, 'rb') as file:
        while count := file.readinto(buffer):
            total.update(buffer[:count])
    return total.digest().hex()
os.chdir('/')
"""


class BoardFiles:
    def __init__(self, connection: Connection) -> None:
        self._board = connection
        connection.transport.exec(_WALK)

    def digests(self, roots: Iterable[str]) -> dict[str, str]:
        found: dict[str, str] = self._board.ask(
            f"print('{{')\nfor root in {list(roots)!r}:\n for path, folder in walk(root):\n"
            "  if not folder: print(repr(path), ':', repr(digest(path)), ',')\nprint('}')"
        )
        return found

    def sizes(self, folder: str) -> dict[str, int]:
        """The bytes under each of a folder's entries."""
        self.make_folder(folder)
        return dict(
            self._board.ask(
                f"print([(name, sum(os.stat(path)[6] for path, folder in walk('{folder}/' + name)"
                f" if not folder)) for name in os.listdir({folder!r})])"
            )
        )

    def free_bytes(self) -> int:
        return int(self._board.ask("s = os.statvfs('/')\nprint(s[0] * s[3])"))

    def make_folder(self, folder: str) -> None:
        path = PurePosixPath(folder)
        for each in reversed([path, *path.parents][:-1]):
            self._board.transport.exec(
                f"try: os.stat({str(each)!r})\nexcept OSError: os.mkdir({str(each)!r})"
            )

    def remove(self, path: str) -> None:
        self._board.transport.exec(
            f"for path, folder in walk({path!r}): (os.rmdir if folder else os.remove)(path)"
        )

    def mirror(self, image: Image, owned: Iterable[str], progress: Progress) -> int:
        """Copy what differs, drop what else is under `owned`, and verify. Gives the files copied."""
        roots = list(owned)
        present = self.digests(roots)
        wanted = {path: sha256(data).hexdigest() for path, data in image.items()}
        for path in present.keys() - wanted.keys():
            self.remove(path)
        changed = [path for path in image if present.get(path) != wanted[path]]
        for folder in {str(PurePosixPath(path).parent) for path in changed}:
            self.make_folder(folder)
        done, total = 0, sum(len(image[path]) for path in changed)
        for path in changed:
            self._board.transport.fs_writefile(path, image[path], chunk_size=1024)
            done += len(image[path])
            progress(done, total)
        copied = self.digests(changed)
        if damaged := [path for path in changed if copied.get(path) != wanted[path]]:
            cause = f"{damaged[0]} was damaged on its way. Run this again, perhaps with another cable"
            raise InputError(cause, self._board.device)
        return len(changed)
