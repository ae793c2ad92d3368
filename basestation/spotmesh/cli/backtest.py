"""`spotmesh backtest`."""

from typing import Annotated

from typer import Option

from spotmesh.cli import options
from spotmesh.cli.output import print_json, print_table, progress_bar, warn


def backtest(
    readings: options.Recordings,
    sites: options.SitesFile = None,
    edges: options.EdgesFile = None,
    config: options.ConfigFile = None,
    channel: options.ChannelName = None,
    step: Annotated[
        str | None, Option(metavar="1h", help="Length of a step. Default: the sampling interval.")
    ] = None,
    false_alarms: Annotated[
        list[str] | None,
        Option(
            metavar="1/7d",
            help="A budget to try; repeat for more. Default: yours, a quarter of it and four times it.",
        ),
    ] = None,
    events: Annotated[int, Option(help="How many events to add.")] = 96,
    size: Annotated[
        list[float] | None,
        Option(help="An event's size in a site's usual noise; repeat for more. Default: 3, 6 and 12."),
    ] = None,
    length: Annotated[int, Option(help="An event's length in steps.")] = 12,
    seed: options.Seed = 0,
    report: options.Report = None,
    threads: options.Threads = None,
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
    timezone: options.Timezone = "UTC",
    date_order: options.DateOrder = None,
    decimal: options.Decimal = None,
    columns: options.Columns = None,
) -> None:
    """Add made-up events to a recording, and see what each budget and rule catches, and at what cost."""
    from spotmesh.files import Hints, read_network, read_readings
    from spotmesh.planning.backtest import running
    from spotmesh.settings import load_settings

    settings, hints = load_settings(config), Hints.from_options(timezone, date_order, decimal, columns)
    network = read_network(sites, edges, hints)
    # A channel that is judged against another needs that one's readings too.
    alone = channel is None or not (settings.channel(channel).context or settings.channel(channel).follows)
    recording = read_readings(readings, hints, channel if alone else None, network.sites)
    for note in recording.notes:
        warn(note)
    with progress_bar("Backtesting") as progress:
        result = running.backtest(
            recording,
            network,
            settings,
            channel=channel,
            step=step or settings.detection.step or settings.nodes.sample_every,
            false_alarms=false_alarms or (),
            events=events,
            sizes=size or running.SIZES,
            length=length,
            seed=seed,
            threads=threads,
            scheduler=scheduler,
            progress=progress,
        )
    if as_json:
        print_json(result.as_json())
    else:
        print(result.summary, end="\n\n")
        print_table(*result.table())
        print()
        print_table(*result.caught_by("by_size"), title="Caught, by size of event")
        print()
        print_table(*result.caught_by("by_shape"), title="Caught, by shape")
        print("\nFalse alarms are all those on the recording as it is, so a real event in it counts too.")
        if result.outcomes[-1].kind == "rule":
            print("A rule is scored on the events that pass the limit.")
    if report:
        from spotmesh.planning.backtest.page import write_backtest_page

        write_backtest_page(report, result)
