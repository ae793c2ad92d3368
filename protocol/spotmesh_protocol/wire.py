"""Whole numbers in as few bytes as they need. The ESP32's floats are too coarse to send."""

from binascii import crc32

_LONGEST = 63  # bits, so that whatever is read fits an int64


class Malformed(Exception):
    """Bytes that do not follow the format. Every parser here raises this and nothing else."""


def put(out: bytearray, number: int) -> None:
    """Append a number that is not negative: seven bits a byte, lowest first."""
    while number > 127:
        out.append(number & 127 | 128)
        number >>= 7
    out.append(number)


def take(data: bytes, at: int) -> tuple[int, int]:
    """The number that starts at `at`, and where the next one starts."""
    try:
        number = data[at]
        if number < 128:
            return number, at + 1
        number &= 127
        for shift in range(7, _LONGEST, 7):
            at += 1
            byte = data[at]
            number |= (byte & 127) << shift
            if byte < 128:
                return number, at + 1
    except IndexError:
        raise Malformed("cut short")
    raise Malformed("number too long")


def fold(number: int) -> int:
    """0, -1, 1, -2 ... as 0, 1, 2, 3 ..., so that a small number of either sign is short."""
    return number << 1 if number >= 0 else ~number << 1 | 1


def unfold(number: int) -> int:
    return ~(number >> 1) if number & 1 else number >> 1


def checksum(data: bytes) -> bytes:
    """Shows up accidents, on flash or on a serial line. It is no signature."""
    crc: int = crc32(data)
    return crc.to_bytes(4, "big")


def pack_numbers(numbers: list[int]) -> bytes:
    out = bytearray()
    for number in numbers:
        put(out, fold(number))
    return bytes(out)


def unpack_numbers(data: bytes, at_least: int = 0) -> list[int]:
    numbers, at = [], 0
    while at < len(data):
        number, at = take(data, at)
        numbers.append(unfold(number))
    if len(numbers) < at_least:
        raise Malformed("cut short")
    return numbers
