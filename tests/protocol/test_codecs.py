import hmac
from itertools import accumulate

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spotmesh_protocol import frames, messages, packets, samples, topics, wire
from spotmesh_protocol.ranges import Ranges
from spotmesh_protocol.serial import LineReader, encode_line
from spotmesh_protocol.signing import Signer

NOON = 1_798_804_800_000
positions = st.tuples(st.integers(-90_000_000, 90_000_000), st.integers(-180_000_000, 180_000_000))


@st.composite
def runs(draw):
    width, first = draw(st.integers(1, samples.MOST_CHANNELS)), draw(st.integers(0, 2**40))
    values = st.lists(st.none() | st.integers(-(2**53), 2**53), min_size=width, max_size=width)
    steps = draw(st.lists(st.integers(-(10**9), 10**9), min_size=1, max_size=12))
    places = draw(st.sampled_from([st.none(), positions, st.just(draw(positions))]))
    dating, setup = draw(st.integers(0, 2)), draw(st.integers(0, 300))
    return [
        (first + index, NOON + elapsed, dating, setup, draw(places), draw(values))
        for index, elapsed in enumerate(accumulate(steps))
    ]


@pytest.mark.parametrize(
    ("key", "message", "digest"),
    [  # RFC 4231, cases 1, 2 and 6
        (b"\x0b" * 20, b"Hi There", "b0344c61d8db38535ca8afceaf0bf12b881dc200c9833da726e9376c2e32cff7"),
        (
            b"Jefe",
            b"what do ya want for nothing?",
            "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843",
        ),
        (
            b"\xaa" * 131,
            b"Test Using Larger Than Block-Size Key - Hash Key First",
            "60e431591ee0b67f0d8a26aacbf5b77f8e0bc6213728c5140546040f0ee37f54",
        ),
    ],
)
def test_signing_gives_the_published_digests(key, message, digest):
    assert Signer(key).digest(message).hex() == digest


@given(st.binary(max_size=100), st.binary())
def test_signing_equals_the_standard_library(key, message):
    assert Signer(key).digest(message) == hmac.digest(key, message, "sha256")


def test_every_bit_of_a_frame_is_signed():
    signer = Signer(b"k" * 16)
    frame = frames.seal(signer, frames.ROUTINE, 7, b"body")
    assert frames.is_signed(signer, frame)
    assert not frames.is_signed(Signer(b"j" * 16), frame)
    assert not frames.is_signed(signer, b"")
    for bit in range(8 * len(frame)):
        assert not frames.is_signed(signer, (int.from_bytes(frame) ^ 1 << bit).to_bytes(len(frame)))


def test_the_frame_in_the_manual_keeps_its_bytes():
    body, _ = samples.pack([(1000, NOON, samples.DATED, 0, None, [203, 121, 698])], frames.UP_BODY)
    frame = frames.seal(Signer(bytes(16)), frames.ROUTINE, 7, body)
    assert frame[:-8].hex(" ") == "13 00 07 02 e8 07 6b 37 95 40 00 96 03 f2 01 f4 0a"
    assert frame[-8:] == hmac.digest(bytes(16), frame[:-8], "sha256")[:8]


@pytest.mark.parametrize(("count", "most"), [(1, 36), (4, 15)])
def test_a_sample_of_three_values_is_small_even_with_its_packet(count, most):
    run = [(10**8 + n, NOON + n * 10_000, 0, 0, None, [203 + 9 * n, 121, 698 - n]) for n in range(count)]
    frame = frames.seal(Signer(bytes(16)), frames.ROUTINE, 500, samples.pack(run, frames.UP_BODY)[0])
    assert len(packets.seal(Signer(bytes(16)), b"", packets.UP, 1, frames.bundle([frame]))) <= most * count


@given(runs())
def test_samples_come_back_as_they_were(run):
    unpacked = []
    while len(unpacked) < len(run):
        body, count = samples.pack(run[len(unpacked) :], frames.UP_BODY)
        assert len(body) <= frames.UP_BODY
        assert samples.first_sequence(body) == run[len(unpacked)][0]
        assert len(samples.unpack(body)) == count
        unpacked += samples.unpack(body)
    assert unpacked == run


@pytest.mark.parametrize(
    "second",
    [
        (2, NOON, 0, 0, None, [1]),
        (1, NOON, 1, 0, None, [1]),
        (1, NOON, 0, 1, None, [1, 2]),
        (1, NOON, 0, 0, (5, 5), [1]),
    ],
)
def test_a_run_ends_where_samples_stop_being_alike(second):
    assert samples.pack([(0, NOON, 0, 0, None, [1]), second], frames.UP_BODY)[1] == 1


def test_a_position_that_the_reader_has_is_left_out():
    here = 57_140_000, -2_150_000
    run = [(5, NOON, 0, 0, here, [1]), (6, NOON + 1, 0, 0, (57_140_100, -2_150_000), [2])]
    brief, whole = samples.pack(run, 200, here)[0], samples.pack(run, 200)[0]
    assert len(brief) == len(whole) - 7
    assert samples.unpack(brief, here) == run
    for other in (None, (57_140_001, -2_150_000)):
        with pytest.raises(samples.UnknownAnchor):
            samples.unpack(brief, other)


@given(st.lists(st.integers(-(2**62), 2**62 - 1)))
def test_numbers_come_back(numbers):
    assert wire.unpack_numbers(wire.pack_numbers(numbers)) == numbers


@given(st.lists(st.binary(min_size=frames.OVERHEAD, max_size=frames.DOWN_BUNDLE - 1)))
def test_bundles_keep_order_and_size(some):
    bundles = frames.bundles(some, frames.DOWN_BUNDLE)
    assert all(len(bundle) <= frames.DOWN_BUNDLE for bundle in bundles)
    assert [frame for bundle in bundles for frame in frames.unbundle(bundle)] == some


@given(st.lists(st.tuples(st.integers(0, 60), st.integers(0, 8))))
def test_ranges_equal_a_set(spans):
    ranges, oracle = Ranges(), set()
    for start, length in spans:
        ranges.add(start, start + length)
        oracle |= set(range(start, start + length))
    assert {number for number in range(-1, 70) if number in ranges} == oracle
    assert ranges.edges == sorted(set(ranges.edges))
    assert ranges.stop() == max(oracle, default=-1) + 1


@given(st.lists(st.binary(max_size=frames.UP_BUNDLE), max_size=5), st.integers(1, 400))
def test_serial_lines_pass_among_log_lines_in_pieces_of_any_size(payloads, piece):
    stream = b"".join(b"half a log li" + encode_line(one).replace(b"\n", b"\r\n") for one in payloads)
    logged = []
    reader = LineReader(logged.append)
    assert [
        one for at in range(0, len(stream), piece) for one in reader.feed(stream[at : at + piece])
    ] == payloads
    assert logged == [b"half a log li"] * len(payloads)
    assert all(32 <= byte < 127 for byte in stream.replace(b"\r\n", b""))


def test_a_damaged_or_endless_line_costs_only_itself():
    reader, line = LineReader(), encode_line(b"reading")
    assert (
        reader.feed(line[:9] + line + line.replace(b"cmV", b"cmW") + b"x" * 10**6 + line) == [b"reading"] * 2
    )
    assert reader.damaged == 2


def test_the_longest_message_to_a_gateway_fits_its_serial_buffer():
    assert len(encode_line(bytes(frames.DOWN_BUNDLE))) < 260
    corners = messages.pack_waypoints([(-90_000_000, -180_000_000)] * messages.MOST_WAYPOINTS)
    assert len(messages.pack_order(2**32, corners)) <= frames.DOWN_BODY


def test_a_low_threshold_stays_low_when_its_levels_round_alike():
    stated = {
        "interval_ms": 1000,
        "thresholds": [["chlorine", 0.2, 0.22], ["absent", 1, 0], ["chlorine", 4, 3]],
    }
    sampling = messages.sampling_of(stated, 3, [("ph", 2), ("chlorine", 1)])
    assert messages.unpack_sampling(sampling.pack()).thresholds == [(1, 2, 3), (1, 40, 30)]


def test_only_the_node_can_read_its_network_keys():
    keys, signer = [b"a" * 16, b"b" * 16], Signer(b"k" * 16)
    content = messages.pack_keys(signer, b"saltsalt", keys)
    assert b"aaaa" not in content
    assert messages.unpack_keys(signer, content) == keys
    assert messages.unpack_keys(Signer(b"j" * 16), content) != keys


def test_an_answer_goes_to_the_gateway_that_asked():
    assert (
        topics.reply_to(topics.up(7, "town/up/air")) == topics.down(7, "town/up/air") == "town/up/air/down/7"
    )
