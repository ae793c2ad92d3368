"""Errors that are the user's to fix. The command prints them without a traceback and exits 2."""

from collections.abc import Iterable
from difflib import get_close_matches
from importlib.util import find_spec
from os import PathLike


class InputError(ValueError):
    """Bad input, with the file and line where they are known."""

    def __init__(self, cause: str, file: str | PathLike[str] | None = None, line: int | None = None) -> None:
        self.cause, self.file, self.line = cause, file, line
        place = ", ".join(str(part) for part in (file, line and f"line {line}") if part)
        super().__init__(f"{place}: {cause}" if place else cause)


def suggestion(word: str, choices: Iterable[str]) -> str:
    """The end of a message about an unknown word: its nearest match, or else the choices."""
    known = {choice.lower(): choice for choice in choices}
    if close := get_close_matches(word.lower(), known, n=1):
        return f"did you mean {known[close[0]]!r}?"
    return "choose from " + ", ".join(list(known.values())[:12]) + (", ..." if len(known) > 12 else "")


def require_extra(extra: str, module: str) -> None:
    """Refuse, naming the install command, unless the optional module is there."""
    if find_spec(module) is None:
        raise InputError(
            f'this needs the {extra!r} extra: run pip install ".[{extra}]" in the spotmesh checkout'
        )
