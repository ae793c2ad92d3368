"""Things that go wrong in the field. Each starts at once, and is put right after some seconds."""

from collections import Counter
from collections.abc import Callable
from statistics import median

from spotmesh_hil.simulation import Board
from spotmesh_hil.trial import Trial
from spotmesh_protocol import frames, packets

Fault = Callable[[Trial, float], None]


def plan(trial: Trial, fault: Fault, start: float, seconds: float) -> None:
    """`start` is in seconds from now."""
    _after(trial, start, lambda: fault(trial, seconds))


def relay(trial: Trial, seconds: float) -> None:
    """The relay with the most nodes behind it goes dead. Frames that run into it are timed to the station."""
    simulation, ether = trial.simulation, trial.simulation.ether
    load = Counter(node for board in simulation.boards for node in board.path[1:-1])
    dead = max(simulation.boards, key=lambda board: load[board.config["node"]])
    met: set[bytes] = set()

    def watch(sender: bytes, to: bytes, packet: bytes) -> None:
        kind, _, body = packets.unpack(packet)
        if to == dead.radio.address and kind == packets.UP and sender not in met and not dead.radio.on:
            met.add(sender)
            trial.tally.in_transit[frames.tag_of(frames.unbundle(body)[0])] = simulation.time()

    ether.watchers.append(watch)
    _switch_off(trial, dead, seconds)


def gateway(trial: Trial, seconds: float) -> None:
    """The first gateway is shut down, and started again."""
    _switch_off(trial, trial.simulation.boards[0], seconds)


def partition(trial: Trial, seconds: float) -> None:
    """No packet crosses the middle of the field."""
    ether = trial.simulation.ether
    middle = median(radio.xy[0] for radio in ether.radios.values())
    ether.blocked = lambda one, other: (one.xy[0] > middle) != (other.xy[0] > middle)
    _after(trial, seconds, lambda: setattr(ether, "blocked", None))


def station(trial: Trial, seconds: float) -> None:
    trial.stop_station()
    _after(trial, seconds, trial.start_station)


def channel(trial: Trial, seconds: float) -> None:
    """The Wi-Fi router, and so the gateways, move to another channel for good."""
    for board in trial.simulation.boards:
        if board.uplink:
            board.radio.tune((board.radio.channel() + 4) % 11 + 1)


def power(trial: Trial, seconds: float, cuts: int = 200) -> None:
    """Boards lose power without warning, every other one in the middle of a write if it makes one soon."""
    simulation, random = trial.simulation, trial.simulation.random

    def strike(in_a_write: bool) -> None:
        calm = [board for board in simulation.boards if board.radio.on and board not in struck]
        if calm:
            struck.add(board := random.choice(calm))
            board.flash.cut_next_write = in_a_write
            _after(trial, 20 if in_a_write else 0, lambda: cut(board))

    def cut(board: Board) -> None:
        board.flash.cut_next_write = False
        board.power_off()
        trial.tally.cuts.append((board.config["node"], board.off_since))
        _after(trial, random.uniform(1, 10), lambda: restore(board))

    def restore(board: Board) -> None:
        struck.remove(board)
        board.power_on()

    struck: set[Board] = set()
    for number in range(cuts):
        simulation.timeline.at(
            simulation.timeline.now + random.uniform(0, seconds * 1000), strike, number % 2
        )


FAULTS: dict[str, Fault] = {one.__name__: one for one in (relay, gateway, partition, station, channel, power)}


def _switch_off(trial: Trial, board: Board, seconds: float) -> None:
    # What a sudden cut costs a node's own samples is the `power` fault's to show.
    board.node.flush()
    board.power_off()
    _after(trial, seconds, board.power_on)


def _after(trial: Trial, seconds: float, action: Callable[[], object]) -> None:
    trial.simulation.timeline.at(trial.simulation.timeline.now + seconds * 1000, action)
