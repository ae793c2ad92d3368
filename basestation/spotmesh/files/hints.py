"""What a table cannot say for itself."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from zoneinfo import ZoneInfo, available_timezones

from spotmesh.errors import InputError, suggestion


@dataclass(frozen=True)
class Hints:
    timezone: str = "UTC"
    """The zone of times that state none."""
    date_order: str | None = None
    """`dmy` or `mdy`, for dates such as 03/04/2026."""
    decimal: str | None = None
    """`.` or `,`, for numbers such as 1,234."""
    columns: Mapping[str, str] = field(default_factory=dict)
    """The column that plays a role, or that holds a channel: `{"site": "Messstelle", "pm25": "P2"}`."""

    def __post_init__(self) -> None:
        if self.date_order not in (None, "dmy", "mdy"):
            raise InputError(f"--date-order takes dmy or mdy, not {self.date_order!r}")
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal takes . or , and not {self.decimal!r}")
        try:
            ZoneInfo(self.timezone)
        except (KeyError, ValueError, OSError):
            advice = suggestion(self.timezone, sorted(available_timezones()))
            raise InputError(f"{self.timezone!r} is not a time zone: {advice}") from None

    @classmethod
    def from_options(
        cls,
        timezone: str = "UTC",
        date_order: str | None = None,
        decimal: str | None = None,
        columns: Iterable[str] | None = None,
    ) -> "Hints":
        """From a command's options, where each column is written `ROLE=NAME`."""
        named = {}
        for pair in columns or ():
            role, _, name = pair.partition("=")
            if not (role.strip() and name.strip()):
                raise InputError(f"--column takes ROLE=NAME, such as site=Messstelle, not {pair!r}")
            named[role.strip()] = name.strip()
        return cls(timezone, date_order and date_order.lower(), decimal, named)


NO_HINTS = Hints()
