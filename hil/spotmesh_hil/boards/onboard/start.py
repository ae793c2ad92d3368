"""Boot as an ESP32 does: mount littlefs, run boot.py and main.py, and fall through to the REPL."""

import os
import sys

import vfs

from . import host, machine, onewire, time, wireless

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_BLOCK, _BLOCKS = 4096, 512
_COUNT, _SIZE, _ERASE = 4, 5, 6
_ERASED = b"\xff" * 512


class _Flash:
    def __init__(self) -> None:
        self._file = open("flash.bin", "r+b")  # noqa: SIM115

    def readblocks(self, block: int, buffer: bytearray, offset: int = 0) -> None:
        self._file.seek(block * _BLOCK + offset)
        self._file.readinto(buffer)

    def writeblocks(self, block: int, buffer: bytes, offset: int = 0) -> None:
        self._file.seek(block * _BLOCK + offset)
        self._file.write(buffer)

    def ioctl(self, operation: int, argument: int) -> int:
        if operation == _ERASE:
            for offset in range(0, _BLOCK, len(_ERASED)):
                self.writeblocks(argument, _ERASED, offset)
        return _BLOCKS if operation == _COUNT else _BLOCK if operation == _SIZE else 0


def _mount() -> None:
    flash = _Flash()
    littlefs: Any = vfs.VfsLfs2  # the stubs take it for an abstract class
    try:
        filesystem = littlefs(flash)
    except OSError:
        littlefs.mkfs(flash)
        filesystem = littlefs(flash)
    vfs.umount("/")
    vfs.mount(filesystem, "/")
    os.chdir("/")


def boot() -> None:
    sys.modules.update(time=time, machine=machine, onewire=onewire, network=wireless, espnow=wireless)
    sys.path[:] = ["", ".frozen", "/lib"]
    _mount()
    # Only now may the serial port's input come in: until here, "/" was the host's own.
    for script in host.call("booted"):
        if script in os.listdir():
            with open(script) as file:
                code = compile(file.read(), script, "exec")
            exec(code, {"__name__": "__main__"})
