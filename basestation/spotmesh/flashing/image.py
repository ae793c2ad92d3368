"""The files that go onto a board, compiled with mpy-cross."""

import re
import subprocess
from codecs import BOM_UTF8
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import mpy_cross

from spotmesh.errors import InputError
from spotmesh.flashing.config import module_of

Image = dict[str, bytes]
"""Each file's path on the board, and its content."""

PACKAGES = ("spotmesh_protocol", "spotmesh_node")
CONFIG, MAIN = "spotmesh.json", "main.py"
_FOR_TYPES = re.compile(rb"^TYPE_CHECKING = False(\r?\n)if TYPE_CHECKING:", re.MULTILINE)
MAIN_SOURCE = b"from spotmesh_node.board.main import run\n\nrun()\n"


def firmware() -> Image:
    image = {}
    for package in PACKAGES:
        spec = find_spec(package)
        assert spec
        assert spec.origin
        folder = Path(spec.origin).parent
        for source in sorted(folder.rglob("*.py")):
            name = source.relative_to(folder.parent).as_posix()
            image[f"lib/{name.removesuffix('.py')}.mpy"] = compiled(source, name)
    return image


def own_drivers(station: Path, files: Iterable[str]) -> Image:
    image = {}
    for file in files:
        source = station / file
        if not re.search(rb"\bDriver\b", source.read_bytes()):
            raise InputError("a driver file needs a class named Driver", source)
        image[f"lib/{module_of(file).replace('.', '/')}.mpy"] = compiled(source, source.name)
    return image


def save(image: Image, folder: Path) -> None:
    for name, data in image.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)


def compiled(source: Path, name: str) -> bytes:
    """`name` is what tracebacks call the file."""
    with TemporaryDirectory() as folder:
        copy, output = Path(folder, "in.py"), Path(folder, "out.mpy")
        # mpy-cross then drops the imports that only annotations need, which saves a tenth of the heap.
        copy.write_bytes(_FOR_TYPES.sub(rb"\1if False:", source.read_bytes().removeprefix(BOM_UTF8)))
        arguments = ("-o", str(output), "-s", name, str(copy))
        with mpy_cross.run(*arguments, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as compiler:
            complaint = compiler.communicate()[0].decode(errors="replace").strip()
        if compiler.returncode:
            line = re.search(r"line (\d+)", complaint)
            cause = complaint.rpartition("\n")[2]
            raise InputError(
                f"MicroPython cannot compile this: {cause}", source, int(line[1]) if line else None
            )
        return output.read_bytes()
