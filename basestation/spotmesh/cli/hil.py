"""`spotmesh hil`: the real firmware, without the hardware."""

from typing import Annotated, Any

from typer import Option, Typer

from spotmesh.cli import options
from spotmesh.cli.boards import boards, replay
from spotmesh.cli.output import print_json, print_table, progress_bar, warn
from spotmesh.errors import InputError, suggestion
from spotmesh.units import count_of

hil = Typer(no_args_is_help=True, help="Run the real firmware over a simulated radio, or on virtual boards.")

_MOST_SAMPLES = 3_000_000
_ROWS = {
    "sampled": "Samples taken",
    "stored": "Stored by the station",
    "duplicates": "Stored twice, or altered",
    "depth": "Hops to the deepest node",
    "alarm_readings": "Alarm readings",
    "share_within_30s": "Share of them stored within 30 s",
    "alarm_seconds_p99": "Seconds within which 99% were stored",
    "bytes_per_sample": "Signed bytes for each routine sample",
    "radio_bytes_per_sample": "The same, with the hop's header and tag",
    "worst_stamp_error_seconds": "Largest error of a time stamp, in seconds",
    "worst_heal_seconds": "Seconds to get round the dead relay",
    "oldest_lost_to_a_cut_seconds": "Age of the oldest sample lost to a power cut, in seconds",
    "packets": "Packets sent",
    "collisions": "Receptions lost to collisions",
}


@hil.command()
def mesh(
    nodes: Annotated[int, Option(min=1, max=2000, help="How many nodes, gateways included.")] = 100,
    loss: Annotated[float, Option(metavar="SHARE", help="The chance that a transmission is lost.")] = 0.2,
    minutes: Annotated[float, Option(help="Simulated minutes of sampling, every 10 s.")] = 10,
    seed: options.Seed = 0,
    gateways: Annotated[int, Option(min=1, max=64, help="Placed as far apart as can be.")] = 1,
    fault: Annotated[
        list[str] | None,
        Option(help="For the middle third of the run: relay, gateway, partition, station, channel or power."),
    ] = None,
    json: options.Json = False,
) -> None:
    """Run a simulated mesh into a real station, and match each sample taken with what was stored."""
    _check(nodes, loss, minutes, gateways)
    from spotmesh_hil.trial import Trial, faults

    for name in set(fault or ()) - set(faults.FAULTS):
        raise InputError(f"there is no fault {name!r}: {suggestion(name, faults.FAULTS)}")
    with Trial(nodes, loss, seed, gateways) as trial, progress_bar("Simulating") as progress:
        for name in dict.fromkeys(fault or ()):
            faults.plan(trial, faults.FAULTS[name], start=minutes * 20, seconds=minutes * 20)
        trial.run(minutes, progress)
        outcome = trial.outcome()
    if outcome["waiting"]:
        warn(f"the mesh stopped delivering, with {count_of(outcome['waiting'], 'sample')} still in backlogs")
    if json:
        print_json(outcome)
    else:
        _show(outcome, f"Simulated: {count_of(nodes, 'node')}, {loss:.0%} loss, {minutes:g} min")


hil.command()(boards)
hil.command()(replay)


def _check(nodes: int, loss: float, minutes: float, gateways: int) -> None:
    if not 0 <= loss < 1:
        raise InputError(f"--loss is a share from 0 to below 1, such as 0.2 for 20%, not {loss:g}")
    if not 0 < minutes * 6 * max(nodes, 10) <= _MOST_SAMPLES:
        raise InputError(
            f"--minutes must be above 0, and at most {_MOST_SAMPLES // 6 // max(nodes, 10):,} here"
        )
    if gateways > nodes:
        raise InputError("each gateway is one of the nodes: --gateways cannot exceed --nodes")


def _show(outcome: dict[str, Any], title: str) -> None:
    rows = [(label, f"{outcome[name]:,}") for name, label in _ROWS.items() if outcome[name] is not None]
    print_table(["Figure", "Value"], rows, title)
