"""Users' files as text, whichever way they were encoded."""

from pathlib import Path
from unicodedata import normalize

from spotmesh.errors import InputError


def decode(data: bytes, file: str | Path) -> str:
    """The text of a file saved as UTF-8, UTF-16 or Windows-1252."""
    from charset_normalizer import from_bytes

    match = from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0).best()
    if match is None:
        raise InputError("this is not a text file: save it as UTF-8", file)
    text = str(match)
    if (zero := text.find("\0")) >= 0:
        raise InputError(
            "a zero byte: the file is damaged, or is not text", file, text.count("\n", 0, zero) + 1
        )
    return text


def canonical(text: str) -> str:
    """One spelling for names that look alike: macOS splits accents off, and web pages use no-break spaces."""
    return normalize("NFC", text).replace("\u00a0", " ").strip()
