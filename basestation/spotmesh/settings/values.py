"""The kinds of value that spotmesh.toml holds."""

from collections.abc import Callable
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from spotmesh.units import parse_budget, parse_distance, parse_duration


class Section(BaseModel):
    """A table of spotmesh.toml. An unknown key is an error, never ignored."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


def _written_as(parse: Callable[[str], float]) -> BeforeValidator:
    return BeforeValidator(lambda value: parse(value) if isinstance(value, str) else value)


Duration = Annotated[float, _written_as(parse_duration), Field(gt=0)]
"""Seconds."""
Distance = Annotated[float, _written_as(parse_distance), Field(gt=0)]
"""Metres."""
Budget = Annotated[float, _written_as(parse_budget), Field(gt=0)]
"""Mean seconds between false alarms."""
