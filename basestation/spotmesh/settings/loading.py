"""Read a TOML file into a model. A mistake is reported with its line and, for a wrong key, the likely one."""

import re
import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from spotmesh.errors import InputError, suggestion
from spotmesh.text import decode

Model = TypeVar("Model", bound=BaseModel)
Keys = Sequence[str | int]
MAX_BYTES = 2**24


def load_toml(path: Path, model: type[Model]) -> Model:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"the limit for settings is {MAX_BYTES >> 20} MB", path)
    text = decode(path.read_bytes(), path).replace("\r\n", "\n").replace("\r", "\n")
    try:
        document = tomllib.loads(text)
        return model.model_validate(document)
    except tomllib.TOMLDecodeError as error:
        raise _syntax_error(str(error), text, path) from None
    except RecursionError:
        raise InputError("the settings are nested too deeply", path) from None
    except ValidationError as error:
        # A misspelt key also shows as a missing one, and is the more useful of the two to hear about.
        fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        keys = _present(document, fault["loc"])
        raise InputError(_cause(fault, keys, model), path, _line_of(keys, text)) from None


def _syntax_error(message: str, text: str, path: Path) -> InputError:
    place = re.search(r" \(at line (\d+), column \d+\)", message)
    if place is None:
        return InputError(f"this is not valid TOML: {message}", path)
    line = text.split("\n")[int(place[1]) - 1]
    advice = ""
    if re.search("[\u2018\u2019\u201c\u201d]", line):
        advice = ' (use straight quotes: ")'
    elif re.search(r"=\s*-?\d+,\d", line):
        advice = " (a number takes a decimal point, and no thousands separator)"
    elif re.search(r"=\s*[^\s\"'\[{]", line):
        advice = ' (text needs quotes, as in step = "1min"; true and false are lower case)'
    elif "\\" in line:
        advice = " (put text with backslashes in single quotes)"
    return InputError(f"this is not valid TOML: {message[: place.start()]}{advice}", path, int(place[1]))


def _cause(fault: ErrorDetails, keys: Keys, model: type[BaseModel]) -> str:
    """The value itself is left out, because it may be a password."""
    name = ".".join(key for key in keys if isinstance(key, str))
    if fault["type"] == "extra_forbidden":
        known = [field for owner in _models_at(model, keys[:-1]) for field in _fields(owner)]
        return f"{name} is not a setting: {suggestion(str(keys[-1]), known)}"
    if fault["type"] == "missing" and isinstance(fault["loc"][-1], str):
        return f"{name} needs the key {fault['loc'][-1]!r}"
    if fault["type"] == "tuple_type" and isinstance(fault["input"], dict):
        return f"there may be several of {name}, so write [[{name}]] in double brackets"
    message = fault["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    message = re.sub(r"a valid dictionary.*", "a [table]", message.replace("a valid tuple", "a list"))
    return f"{name}: {message}" if name else message


def _fields(model: type[BaseModel]) -> dict[str, Any]:
    return {field.alias or name: field.annotation for name, field in model.model_fields.items()}


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if parts := get_args(annotation):
        for part in parts:
            yield from _models_in(part)
    elif isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation


def _models_at(model: type[BaseModel], keys: Keys) -> list[type[BaseModel]]:
    """What the table at `keys` may be. A key that is no field names an entry, such as a channel."""
    models = [model]
    for key in keys:
        models = [inner for outer in models for inner in _models_in(_fields(outer).get(str(key)))] or models
    return models


def _present(document: Any, keys: Keys) -> Keys:
    """Those of the keys that lead down through the document. pydantic adds the names of a union's members."""
    found = []
    for key in keys:
        if key in (
            document
            if isinstance(document, dict)
            else range(len(document))
            if isinstance(document, list)
            else ()
        ):
            document = document[key]
            found.append(key)
    return found


def _line_of(keys: Keys, text: str) -> int | None:
    """tomllib keeps no positions, so bisect for the shortest beginning of the file that holds the keys."""
    lines = text.split("\n")
    low, high = 0, len(lines)
    while keys and low + 1 < high:
        middle = (low + high) // 2
        low, high = (
            (low, middle) if len(_present(_beginning(lines, middle), keys)) == len(keys) else (middle, high)
        )
    return high if keys else None


def _beginning(lines: list[str], count: int) -> dict[str, Any]:
    """The first lines as a document, run on to the end of any value that they cut."""
    while True:
        try:
            return tomllib.loads("\n".join(lines[:count]))
        except tomllib.TOMLDecodeError:
            count += 1
