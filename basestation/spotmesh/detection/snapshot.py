"""Detection's state as bytes: JSON for its structure, beside its arrays. Loading one runs no code from it."""

import json
import zlib
from dataclasses import fields, is_dataclass
from io import BytesIO
from typing import Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

import numpy as np

from spotmesh.errors import InputError

VERSION = 1


def dump(state: object) -> bytes:
    arrays: list[Any] = []
    structure = json.dumps({"version": VERSION, "state": _encode(state, arrays)})
    packed = BytesIO()
    with ZipFile(packed, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("state.json", structure)
        for number, array in enumerate(arrays):
            with archive.open(f"{number}.npy", "w", force_zip64=True) as file:
                np.save(file, array, allow_pickle=False)
    return packed.getvalue()


def load(data: bytes, classes: tuple[type, ...]) -> Any:
    """The state in `data`, which may be made of these classes alone."""
    try:
        with ZipFile(BytesIO(data)) as archive:
            document = json.loads(archive.read("state.json"))
            if document["version"] == VERSION:
                return _decode(document["state"], archive, {kind.__name__: kind for kind in classes})
    except (BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"the saved state of detection is damaged ({error})") from error
    raise InputError(
        f"the saved state of detection has version {document['version']}; this release reads {VERSION}"
    )


def _encode(value: Any, arrays: list[Any]) -> Any:
    if isinstance(value, np.ndarray):
        arrays.append(value)
        return {"array": len(arrays) - 1}
    if is_dataclass(value) or hasattr(value, "_fields"):
        names = [field.name for field in fields(value)] if is_dataclass(value) else value._fields
        return {
            "class": type(value).__name__,
            "fields": {name: _encode(getattr(value, name), arrays) for name in names},
        }
    if isinstance(value, dict):
        return {"dict": [[_encode(part, arrays) for part in item] for item in value.items()]}
    if isinstance(value, list | tuple):
        items = [_encode(item, arrays) for item in value]
        return items if isinstance(value, list) else {"tuple": items}
    return value.item() if isinstance(value, np.generic) else value


def _decode(value: Any, archive: ZipFile, classes: dict[str, type]) -> Any:
    match value:
        case {"array": number}:
            array = np.load(BytesIO(archive.read(f"{number}.npy")), allow_pickle=False)
            # The file does not say that the fields are aligned, which the kernels are compiled for.
            layout = [(name, array.dtype[name]) for name in array.dtype.names or ()]
            return array.astype(np.dtype(layout, align=True)) if layout else array
        case {"class": name, "fields": parts}:
            return classes[name](**{key: _decode(part, archive, classes) for key, part in parts.items()})
        case {"dict": items}:
            return dict(_decode(items, archive, classes))
        case {"tuple": items}:
            return tuple(_decode(items, archive, classes))
        case list():
            return [_decode(item, archive, classes) for item in value]
    return value
