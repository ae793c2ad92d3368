import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from spotmesh.ingest.frames_readings import Names
from spotmesh.ingest.keys import Setup
from spotmesh.ingest.plain_runs import PlainRuns
from spotmesh_protocol import frames, samples


@st.composite
def bodies(draw):
    width, first = draw(st.integers(1, 16)), draw(st.integers(0, 2**40))
    values = st.lists(st.integers(-(2**39), 2**39) | st.integers(-99, 99), min_size=width, max_size=width)
    drawn = draw(st.lists(st.tuples(st.integers(1_799_000_000_000, 1_801_000_000_000), values), min_size=1))
    run = [(first + number, time, samples.DATED, 3, None, row) for number, (time, row) in enumerate(drawn)]
    return samples.pack(run, frames.UP_BODY)[0]


def read_both_ways(some, unwanted=()):
    names, plain, runs = Names(), PlainRuns(some), []
    for number, (body, head) in enumerate(zip(some, plain.heads, strict=True)):
        if head.samples and number not in unwanted:
            run = samples.unpack(body)
            assert head[:4] == (run[0][3], len(run[0][5]), run[0][0], len(run))
            setup = Setup([(f"c{place}", place % 6 - 2) for place in range(head.width)], (10.0, number))
            layout = names.layout(f"s{number}", setup)
            plain.keep(head, layout, float(number), number == 1)
            runs.append((layout, run, float(number), number == 1))
    fast, slow = plain.after(names.readings([])), names.readings(runs)
    for name in ("site", "channel", "time", "received", "value", "flags", "position"):
        np.testing.assert_array_equal(getattr(fast, name), getattr(slow, name), strict=True)
    return len(runs)


@given(st.lists(bodies(), max_size=4))
def test_the_short_cut_reads_usual_frames_as_the_protocol_does(some):
    assert read_both_ways(some) == len(some)
    assert read_both_ways(some, unwanted=(0, 2)) == len(some[1::2])


@given(bodies())
def test_it_takes_no_altered_frame_that_the_protocol_reads_otherwise(body):
    cut = [body[:end] for end in range(len(body))]
    read_both_ways(
        cut
        + [
            body[:at] + bytes([body[at] ^ 1 << bit]) + body[at + 1 :]
            for at in range(len(body))[:24]
            for bit in (0, 1, 2, 4, 7)
        ]
    )
