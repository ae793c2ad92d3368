"""Users' files as text, whichever way they were encoded."""

from pathlib import Path

from spotmesh.errors import InputError


def decode(data: bytes, file: str | Path) -> str:
    """The text of a file saved as UTF-8, UTF-16 or Windows-1252."""
    from charset_normalizer import from_bytes

    match = from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0).best()
    if match is None or "\0" in str(match):
        raise InputError("this is not a text file: save it as UTF-8", file)
    return str(match)
