"""Which columns of a table of readings hold values, and of which site and channel."""

import re
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from spotmesh.files.roles import ROLES, simplified
from spotmesh.files.table import Table

UNNAMED_CHANNEL = "value"
_DESCRIBING = ("time", "date", "clock", "received", "site", "name", "channel", "lat", "lon", "x", "y")
_NOT_MEASURED = {name for role in _DESCRIBING for name in ROLES[role] if len(name) > 1} | {
    *("", "index", "unnamed0", "entryid", "flags", "unit", "units", "sensortype", "altitude", "elevation")
}
_QUANTITY = re.compile(
    r"pm\d|temp|humid|rh$|pressure|co2|no2|o3$|so2|ph$|chlorine|cl$|turbid|conduct|redox|dose|cpm|level|flow|"
    r"discharge|battery"
)
_SENSOR_COMMUNITY = {"pm25": "P2", "pm10": "P1"}


@dataclass(frozen=True)
class Values:
    """A column of values. None stands for the table's own column of sites, or of channels."""

    column: str
    site: str | None
    channel: str | None


def value_columns(table: Table, channel: str | None, sites: Collection[str]) -> list[Values]:
    """Tell a long table from a wide one, and a column for each site from a column for each channel."""
    for role in table.hints.columns.keys() & {"time", "site", "channel", "value"}:
        table[role]  # refuses a name that the table lacks
    own_site = None if table.has("site") else _file_stem(table)
    one_channel = None if table.has("channel") else channel or UNNAMED_CHANNEL
    if table.has("value"):
        return [Values(table["value"].name, own_site, one_channel)]
    names = _numeric_columns(table, sites)
    if not names:
        table["value"]
    if own_site is None and len(names) == 1 and (channel or table.has("channel")):
        return [Values(names[0], None, one_channel)]
    if own_site is None and table.has("channel"):
        table["value"]
    if own_site is not None and _are_sites(table, names, channel, sites):
        return [Values(name, name, one_channel) for name in names]
    called = {table.find(name): name for name in table.hints.columns}
    if channel and table.has("sensor_type") and simplified(channel) in _SENSOR_COMMUNITY:
        called[_SENSOR_COMMUNITY[simplified(channel)]] = channel
    return [Values(name, own_site, called.get(name, name)) for name in names]


def _file_stem(table: Table) -> str:
    return table.file.name.split(".")[0] if table.file else "site"


def _numeric_columns(table: Table, sites: Collection[str]) -> list[str]:
    times = {table.find(role) for role in ("time", "date", "clock", "received")}
    describing = {table.find(role) for role in _DESCRIBING if role not in "xy" or table.has("site")}
    names: list[str] = []
    worded: list[str] = []
    for name in table.columns:
        if name in times or (name not in sites and (name in describing or simplified(name) in _NOT_MEASURED)):
            continue
        if filled := (~table[name].blank()).sum():
            (names if np.isfinite(table.numbers_or_nan(name)).sum() * 2 >= filled else worded).append(name)
    if names and worded:
        table.notes.append(f"columns that hold no numbers were left out: {', '.join(worded)}")
    return names


def _are_sites(table: Table, names: list[str], channel: str | None, sites: Collection[str]) -> bool:
    if table.has("channel") or any(name in sites for name in names):
        return True
    plain = [simplified(name) for name in names]
    if _file_stem(table) in sites or (channel and simplified(channel) in plain):
        return False
    return not any(_QUANTITY.match(name) for name in plain)
