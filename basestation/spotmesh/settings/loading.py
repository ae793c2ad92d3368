"""Read a TOML file into a model."""

import tomllib
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel

Model = TypeVar("Model", bound=BaseModel)


def load_toml(path: Path, model: type[Model]) -> Model:
    return model.model_validate(tomllib.loads(path.read_text("utf-8")))
