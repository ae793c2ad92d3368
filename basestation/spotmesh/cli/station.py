"""Setting a station up, running it, and looking after it."""

import sys
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from spotmesh.cli.options import Columns, Decimal, EdgesFile, Folder, Json, SitesFile
from spotmesh.cli.output import print_json, print_table
from spotmesh.errors import InputError, suggestion
from spotmesh.units import count_of

if TYPE_CHECKING:
    from spotmesh.web.server import Running


def init(
    folder: Folder,
    sites: SitesFile = None,
    edges: EdgesFile = None,
    decimal: Decimal = None,
    columns: Columns = None,
) -> None:
    """Make a station's folder: settings, secrets, sites and an empty database."""
    from spotmesh.station.folder import create_station

    network = None
    if sites or edges:
        from spotmesh.files import Hints, read_network

        network = read_network(sites, edges, Hints.from_options(decimal=decimal, columns=columns))
    made = create_station(folder, network)
    count = len((network or made.network()).sites)
    listed = count_of(count, "site") if count else "no sites yet: each is added when it first reports"
    print(f"Made a station in {folder}, with {listed}.")
    print(f"Say what to watch and whom to tell in {made.config}, then start it:\n\n    spotmesh run {folder}")


def run(
    folder: Folder,
    port: Annotated[int | None, Option(min=0, max=65535, help="The console's port. Default: 8750.")] = None,
    mqtt_port: Annotated[
        int | None, Option(min=0, max=65535, help="The broker's port. Default: 1883.")
    ] = None,
) -> None:
    """Run the station until it is stopped."""
    import gc
    import logging
    import signal
    import time

    stopped: list[int] = []
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    logging.getLogger("spotmesh").setLevel(logging.INFO)
    from spotmesh.web.server import serve

    with serve(folder, port, mqtt_port) as running:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda number, frame: stopped.append(number))
        sys.setswitchinterval(0.001)  # a tick lets go of the interpreter often, and must soon have it back
        gc.freeze()  # else each full collection walks the libraries too, and alarms wait for it
        gc.set_threshold(2000, 10)  # short pauses, where other commands prefer few
        _announce(running)
        while not stopped:
            time.sleep(0.2)


def _announce(running: "Running") -> None:
    station, mqtt = running.station, running.station.settings.mqtt
    # A ticket in a service's log would let whoever reads the log sign in.
    print(f"Console: {running.sign_in_url if sys.stdout.isatty() else running.url}")
    print(f"Broker:  {mqtt.host or mqtt.listen}:{running.mqtt_port}{'' if mqtt.host else ' (embedded)'}")
    told = ", ".join(station.alarms.routes) or "nobody: add a [[notify]] route"
    print(f"Watching {count_of(len(station.network.sites), 'site')}. Alarms go to {told}.", flush=True)


def token(
    folder: Folder,
    broker: Annotated[
        str | None,
        Option(metavar="USER", help="Print this broker user's password instead: device, gateway or station."),
    ] = None,
    renew: Annotated[bool, Option("--renew", help="Replace it first. The station must be stopped.")] = False,
) -> None:
    """Print the token for signing in and for pushing readings."""
    from spotmesh.station import folder as folders

    station = folders.Folder(folder)
    if broker is not None and broker not in folders.BROKER_USERS:
        raise InputError(f"the broker has no user {broker!r}: {suggestion(broker, folders.BROKER_USERS)}")
    if renew:
        station.renew_secret(broker)
    secrets = station.secrets()
    print(secrets.broker[broker] if broker else secrets.token)


def status(
    folder: Folder,
    rejects: Annotated[bool, Option("--rejects", help="List the latest that were refused.")] = False,
    as_json: Json = False,
) -> None:
    """Say how the station stands. Exits 1 unless it is running and healthy."""
    from spotmesh.station import folder as folders
    from spotmesh.station.control import status_of

    found = status_of(folders.Folder(folder))
    if as_json:
        print_json(found)
    else:
        _print_status(found, str(folder))
        if rejects and found["rejects"]:
            print_table(("time", "source", "cause", "sample"), (one.values() for one in found["rejects"]))
    raise Exit(0 if found["healthy"] else 1)


def _print_status(found: dict[str, Any], folder: str) -> None:
    if found["url"]:
        print(f"Running at {found['url']}, and {'healthy' if found['healthy'] else 'NOT HEALTHY'}.")
    else:
        print(f"Not running. Start it: spotmesh run {folder}")
    for problem in found["problems"]:
        print(f"{problem['severity'].upper()}: {problem['message']} {problem['advice']}")
    rejected = ", ".join(f"{cause} {count:,}" for cause, count in found["rejected"].items())
    lines = {
        "Readings": f"{found['readings']:,}"
        + (f", the last at {last}" if (last := found.get("last_reading")) else ""),
        "Sites": found.get("sites"),
        "Waiting": found["waiting"] and f"{count_of(len(found['waiting']), 'site')}: spotmesh adopt {folder}",
        "Learning": (found.get("learning") or {}).get("summary"),
        "Refused": rejected and f"{rejected} (see --rejects)",
        "Unsent": ", ".join(f"{route} {count}" for route, count in found["unsent"].items() if count),
        "Silences": len(found["silences"]),
        "Alarms": f"{len(found['alarms'])} open",
    }
    for name, text in lines.items():
        if text:
            print(f"{name:<9} {text}")
    for alarm in found["alarms"][:10]:
        print(f"  {alarm['id']}  {alarm['severity']}, {alarm['state']}: {alarm['summary']}")


def doctor(
    folder: Folder,
    accept_clock: Annotated[
        bool,
        Option("--accept-clock", help="The clock is right. If it was ahead before, detection learns afresh."),
    ] = False,
    as_json: Json = False,
) -> None:
    """Check everything that can be checked, and say what to do. Exits 1 if something is wrong."""
    from spotmesh.station import folder as folders
    from spotmesh.station.control import command, operator
    from spotmesh.station.doctor import examine

    station = folders.Folder(folder)
    if accept_clock:
        command(station, "accept_clock", who=operator())
    findings = examine(station)
    if as_json:
        print_json({"findings": [finding._asdict() for finding in findings]})
    for check, verdict, message, advice in () if as_json else findings:
        print(
            f"{verdict.upper() if verdict == 'wrong' else verdict:<6}{check:<14} {message} {advice}".rstrip()
        )
    raise Exit(int(any(finding.verdict == "wrong" for finding in findings)))


def notify(
    folder: Folder, route: Annotated[str | None, Argument(help="One route's name. Default: all.")] = None
) -> None:
    """Send a test message through the routes in spotmesh.toml. Exits 1 if one fails."""
    from spotmesh.alarms.paging import Pager
    from spotmesh.alarms.routes import name_routes
    from spotmesh.station import folder as folders

    station = folders.Folder(folder)
    settings = station.settings()
    if not (routes := name_routes(settings.notify)):
        raise InputError('there is no route: add [[notify]] with url = "an Apprise URL"', station.config)
    if route is not None and route not in routes:
        raise InputError(f"there is no route {route!r}: {suggestion(route, routes)}")
    pagers = {
        name: Pager(name, routes[name], station.sender(settings)) for name in ([route] if route else routes)
    }
    failed = False
    for name, pager in pagers.items():
        sent = pager.say(f"[{settings.station.name}] Test", "This is a test. Alarms will reach you this way.")
        print(f"{name}: {'sent' if sent else 'FAILED. To see why, run: apprise -vv -b test URL'}")
        failed |= not sent
    raise Exit(int(failed))


def adopt(
    folder: Folder,
    sites: Annotated[
        list[str] | None, Argument(metavar="[SITE]...", help="Without any, list those that wait.")
    ] = None,
    every: Annotated[bool, Option("--all", help="Every site that waits.")] = False,
    at: Annotated[
        str | None, Option(metavar="LAT,LON", help="One site's position, or X,Y in metres.")
    ] = None,
    dismiss: Annotated[bool, Option("--dismiss", help="Take them off the list instead.")] = False,
    as_json: Json = False,
) -> None:
    """Start watching sites that have reported but are not in the list of sites."""
    from spotmesh.station import folder as folders
    from spotmesh.station.control import commands, operator, status_of

    station = folders.Folder(folder)
    waiting = status_of(station)["waiting"]
    if not (chosen := [entry["site"] for entry in waiting] if every else sites):
        _print_waiting(waiting, as_json)
        return
    if at and (len(chosen) > 1 or dismiss):
        raise InputError("--at places one site that is adopted")
    more = {"position": _position(at, station.network().geographic)} if at else {}
    with commands(station) as command:
        for site in chosen:
            command("dismiss" if dismiss else "adopt", site=site, who=operator(), **more)
    done = "dismissed" if dismiss else "adopted"
    print_json({done: chosen}) if as_json else print(f"{done.capitalize()} {count_of(len(chosen), 'site')}.")


def _print_waiting(waiting: list[dict[str, Any]], as_json: bool) -> None:
    columns = ("site", "source", "channels", "readings", "last")
    if as_json:
        print_json({"waiting": waiting})
    elif waiting:
        shown = (entry | {"channels": ", ".join(entry["channels"])} for entry in waiting)
        print_table(columns, ([entry[name] for name in columns] for entry in shown))
    else:
        print("No site waits to be adopted.")


def _position(text: str, geographic: bool) -> list[float]:
    try:
        first, second = map(float, text.split(","))
    except ValueError:
        raise InputError(f"--at takes two numbers, such as 57.15,-2.09, not {text!r}") from None
    return [second, first] if geographic else [first, second]
