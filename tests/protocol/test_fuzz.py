import subprocess
from contextlib import suppress
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

import spotmesh_protocol
from spotmesh_hil.programs import micropython
from spotmesh_protocol.serial import LineReader
from spotmesh_protocol.wire import Malformed
from tests.protocol import fuzzing


@given(st.binary(max_size=300))
def test_any_bytes_are_parsed_or_cleanly_refused(data):
    for parse, _ in fuzzing.PARSERS:
        with suppress(Malformed):
            assert parse(data) is not None
    assert LineReader().feed(b"@sm1:" + data + b"\n") in ([], [b""])


def test_damaged_messages_fare_alike_under_both_pythons():
    rounds, folders = 2000, (Path(spotmesh_protocol.__file__).parents[1], Path(__file__).parent)
    command = [micropython(), "-X", "heapsize=256K", "-c", f"import fuzzing; print(fuzzing.run({rounds}))"]
    on_board = subprocess.check_output(command, env={"MICROPYPATH": ":".join(map(str, folders))}, text=True)
    assert on_board.strip() == fuzzing.run(rounds)
    assert min(map(int, on_board.split()[:2])) > 5000
