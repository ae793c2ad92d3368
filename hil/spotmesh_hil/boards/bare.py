"""One of the on-board programs under plain MicroPython, with the compiled firmware and no stand-ins."""

import subprocess
from pathlib import Path

from spotmesh.flashing import image
from spotmesh_hil.boards import onboard
from spotmesh_hil.programs import micropython


def with_program(name: str) -> image.Image:
    """The firmware, and a module of `onboard` beside it."""
    source = Path(onboard.__file__).with_name(f"{name}.py")
    return image.firmware() | {f"lib/{name}.mpy": image.compiled(source, source.name)}


def start(folder: Path, name: str, statement: str, heap_kb: int = 128) -> subprocess.Popen[bytes]:
    image.save(with_program(name), folder)
    return subprocess.Popen(
        [micropython(), "-X", f"heapsize={heap_kb}K", "-c", f"import {name}; {statement}"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        cwd=folder,
        env={"MICROPYPATH": "lib"},
    )
