"""How the console looks: `[console]`, with its tiles, layer and floor plan."""

import re
from pathlib import Path
from typing import Self

from pydantic import field_validator, model_validator

from spotmesh.settings.values import Section

# The origin goes into the page's Content-Security-Policy, so it may hold nothing but a host and port.
_TILES = re.compile(r"(https?://(?:\{s\}\.)?[A-Za-z0-9.-]+(?::\d+)?)/\S*")
_PICTURES = (".png", ".jpg", ".jpeg", ".webp", ".svg")


class Console(Section):
    tiles: str | None = None
    attribution: str = ""
    layer: Path | None = None
    """A GeoJSON file drawn under the sites. Paths are relative to the station's folder."""
    floor_plan: Path | None = None
    floor_plan_bounds: tuple[float, float, float, float] | None = None
    """The picture's left, bottom, right and top, in the sites' coordinates."""

    @property
    def tile_origin(self) -> str:
        """Where the page may load tiles from, as a policy's source."""
        match = _TILES.fullmatch(self.tiles or "")
        return match[1].replace("{s}", "*") if match else ""

    @field_validator("tiles")
    @classmethod
    def _is_a_tile_address(cls, address: str) -> str:
        if not _TILES.fullmatch(address) or not {"{z}", "{x}"} <= set(re.findall(r"\{\w\}", address)):
            raise ValueError("must look like https://tiles.example.org/{z}/{x}/{y}.png")
        return address

    @field_validator("floor_plan")
    @classmethod
    def _is_a_picture(cls, path: Path) -> Path:
        if path.suffix.lower() not in _PICTURES:
            raise ValueError(f"must be a picture: {', '.join(_PICTURES)}")
        return path

    @field_validator("layer")
    @classmethod
    def _is_geojson(cls, path: Path) -> Path:
        if path.suffix.lower() not in (".geojson", ".json"):
            raise ValueError("must be a GeoJSON file: .geojson or .json")
        return path

    @model_validator(mode="after")
    def _floor_plan_has_a_place(self) -> Self:
        left, bottom, right, top = self.floor_plan_bounds or (0, 0, 0, 0)
        if self.floor_plan and not (left < right and bottom < top):
            raise ValueError("floor_plan needs floor_plan_bounds = [left, bottom, right, top]")
        return self


class Display(Section):
    """The tables of spotmesh.toml that belong here."""

    console: Console = Console()
