"""Damages sound messages and feeds them to every parser. It runs under CPython and MicroPython alike."""

from binascii import hexlify
from hashlib import sha256

from spotmesh_protocol import frames, messages, packets, samples
from spotmesh_protocol.serial import LineReader, encode_line
from spotmesh_protocol.signing import Signer
from spotmesh_protocol.wire import Malformed

SIGNER = Signer(b"k" * 16)
_RUN = [(2**33 + n, 1_798_804_800_123 + n * n, 0, 9, (-n, 9**8), [None, -(7**n), n]) for n in range(9)]
_BODY = samples.pack(_RUN, frames.UP_BODY)[0]
_BUNDLE = frames.bundle([frames.seal(SIGNER, frames.URGENT, 300, _BODY), frames.seal(SIGNER, 8, 1, b"")])

PARSERS = [
    (samples.unpack, _BODY),
    (lambda body: samples.unpack(body, (0, 9**8)), samples.pack(_RUN, 99, (0, 9**8))[0]),
    (samples.first_sequence, _BODY[:7]),
    (frames.unbundle, _BUNDLE),
    (packets.unpack, packets.seal(SIGNER, b"context", packets.UP, 513, _BUNDLE)),
    (packets.unpack_advert, packets.pack_advert(6, 400, [9, 300, 1])),
    (lambda body: sorted(messages.unpack_status(body).items()), b"\x84\x03\x10" * 9),
    (messages.unpack_time, messages.pack_time(b"answered", 1_798_804_800_123, 77)),
    (messages.unpack_order, messages.pack_order(300, b"content")),
    (
        lambda body: messages.unpack_sampling(body).pack(),
        messages.Sampling(1, 9, 9, 9, 2, [(0, -5, 8)]).pack(),
    ),
    (messages.unpack_waypoints, messages.pack_waypoints([(57_140_000, -2_150_000)])),
    (lambda body: messages.unpack_keys(SIGNER, body), messages.pack_keys(SIGNER, b"saltsalt", [b"n" * 16])),
]


def damaged(sound, rounds):
    yield sound
    noise = sound
    for _ in range(rounds):
        noise = sha256(noise).digest()
        at, length = (noise[0] << 8 | noise[1]) % len(sound), noise[2] % 4
        filler = noise[4 : 4 + length] if noise[3] % 2 else b"\xff" * (noise[3] % 16)
        rest = b"" if noise[9] < 40 else sound[at + noise[10] % 4 :]
        yield sound[:at] + filler + rest


def run(rounds):
    """How many were accepted and refused, and a digest of every result."""
    results, counts = sha256(b""), [0, 0]
    for parse, sound in PARSERS:
        parse(sound)
        for data in damaged(sound, rounds):
            try:
                result = parse(data)
            except Malformed:
                result = None
            counts[result is None] += 1
            results.update(_text(result))
    reader = LineReader()
    for data in damaged(encode_line(_BUNDLE), rounds):
        assert all(payload == _BUNDLE for payload in reader.feed(data))
    return f"{counts[0]} {counts[1]} {hexlify(results.digest()).decode()}"


def _text(result):
    if isinstance(result, (list, tuple)):
        return b"(" + b",".join([_text(part) for part in result]) + b")"
    return hexlify(result) if isinstance(result, bytes) else str(result).encode()
