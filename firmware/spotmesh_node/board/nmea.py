"""NMEA 0183 from a GPS: bytes in, fixes out. All in integers, since a 32-bit float is metres wide."""

LONGEST_SENTENCE = 120  # the standard says 82, which precise receivers exceed
_MONTH_DAYS = (31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31)
_DAYS_TO_2000 = 10957
# A receiver that has missed a roll-over of the GPS week gives dates 19.6 years early.
_EARLIEST_YEAR, _LATEST_YEAR = 25, 79


class Fix:
    def __init__(self, latitude: int, longitude: int, time_ms: "int | None") -> None:
        self.position = (latitude, longitude)
        """Millionths of a degree."""
        self.time_ms = time_ms
        """Unix time, where the sentence has a date that can be right."""


class NmeaReader:
    def __init__(self) -> None:
        self.damaged = 0
        self._partial = b""

    def feed(self, data: bytes) -> "list[Fix]":
        lines = (self._partial + data).split(b"\n")
        self._partial = lines.pop()[-LONGEST_SENTENCE:]
        fixes = []
        for line in lines:
            # Binary messages may come between sentences, with no line end of their own.
            sentence = line[-LONGEST_SENTENCE:].rpartition(b"$")[2]
            if sentence[2:6] in (b"RMC,", b"GGA,"):
                try:
                    fix = _parse(sentence.rstrip(b"\r"))
                except ValueError:
                    self.damaged += 1
                    continue
                if fix:
                    fixes.append(fix)
        return fixes


def _parse(sentence: bytes) -> "Fix | None":
    body, _, stated = sentence.partition(b"*")
    checksum = 0
    for byte in body:
        checksum ^= byte
    fields = body.split(b",")
    if stated.upper() != f"{checksum:02X}".encode() or len(fields) < 10:
        raise ValueError
    # Dead-reckoned, typed-in and simulated positions are no fixes.
    if fields[0].endswith(b"GGA"):
        return _fix(fields[2:6], None) if fields[6] in (b"1", b"2", b"3", b"4", b"5") else None
    if fields[2] != b"A" or fields[12:13] in ([b"E"], [b"M"], [b"S"], [b"N"]):
        return None
    return _fix(fields[3:7], _unix_ms(fields[9], fields[1]))


def _fix(fields: "list[bytes]", time_ms: "int | None") -> Fix:
    return Fix(_angle(fields[0], fields[1], b"NS", 90), _angle(fields[2], fields[3], b"EW", 180), time_ms)


def _scaled(number: bytes, decimals: int) -> int:
    whole, _, fraction = number.partition(b".")
    if not (whole.isdigit() and (whole + fraction).isdigit()):
        raise ValueError
    return int((whole + (fraction + b"0" * decimals)[:decimals]).decode())


def _angle(number: bytes, side: bytes, sides: bytes, greatest: int) -> int:
    degrees, minutes = divmod(_scaled(number, 6), 100_000_000)
    millionths = degrees * 1_000_000 + (minutes + 30) // 60
    if minutes >= 60_000_000 or millionths > greatest * 1_000_000 or side not in (sides[:1], sides[1:]):
        raise ValueError
    return millionths if side == sides[:1] else -millionths


def _unix_ms(date: bytes, clock: bytes) -> "int | None":
    if not (date and clock):
        return None
    ddmmyy, hhmmss = _scaled(date, 0), _scaled(clock, 3)
    day, month, year = ddmmyy // 10_000, ddmmyy // 100 % 100, ddmmyy % 100
    hour, minute, ms = hhmmss // 10_000_000, hhmmss // 100_000 % 100, hhmmss % 100_000
    leap = year % 4 == 0
    if not (1 <= month <= 12 and 1 <= day <= _MONTH_DAYS[month - 1] + (leap and month == 2)):
        raise ValueError
    if hour > 23 or minute > 59 or ms >= 61_000:
        raise ValueError
    if not _EARLIEST_YEAR <= year <= _LATEST_YEAR:
        return None
    in_year = sum(_MONTH_DAYS[: month - 1]) + (leap and month > 2) + day - 1
    days = _DAYS_TO_2000 + 365 * year + (year + 3) // 4 + in_year
    return ((days * 24 + hour) * 60 + minute) * 60_000 + ms
