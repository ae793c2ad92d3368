"""Acting on a station from another process: through its HTTP port if it runs, else by opening it."""

import math
import os
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from spotmesh.errors import InputError
from spotmesh.station.folder import Folder
from spotmesh.units import iso

if TYPE_CHECKING:
    from spotmesh.station import Station

ACTIONS = (
    *("status", "acknowledge", "note", "mark", "silence", "unsilence"),
    *("adopt", "dismiss", "configure_node", "send_waypoints", "accept_clock", "learn"),
)
STARTING_SECONDS = 30


def perform(station: "Station", action: str, arguments: Any) -> Any:
    """The result as JSON."""
    if action not in ACTIONS:
        raise InputError(f"there is no action {action!r}")
    from pydantic import ValidationError, validate_call

    try:
        result = validate_call(getattr(station, action))(**arguments)
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}") from None
    return result.as_json() if hasattr(result, "as_json") else result


@contextmanager
def commands(folder: Folder) -> Iterator[Callable[..., Any]]:
    """A function that takes an action's name and its arguments."""
    if address := running_at(folder):
        yield lambda action, **arguments: request(folder, address, f"control/{action}", json=arguments)
        return
    from spotmesh.station import Station

    with Station(folder.path) as station:
        yield lambda action, **arguments: perform(station, action, arguments)
        if station.store.failure:
            raise InputError(f"the change cannot be stored: {station.store.failure}", folder.database)


def command(folder: Folder, action: str, **arguments: Any) -> Any:
    with commands(folder) as act:
        return act(action, **arguments)


def operator() -> str:
    """Who runs this command, for the audit trail."""
    return os.environ.get("SUDO_USER") or os.environ.get("USER") or os.environ.get("USERNAME") or "command"


def status_of(folder: Folder) -> dict[str, Any]:
    """The running station's status, or as much of it as the database tells."""
    if address := running_at(folder):
        return dict(request(folder, address, "control/status", json={}), url=address)
    from spotmesh.store import Archive

    archive = Archive(folder.database)
    waiting, silences = archive.records("waiting").values(), archive.records("silence").values()
    return {
        "url": None,
        "healthy": False,
        "problems": [],
        "readings": archive.count(),
        "waiting": [entry | {"first": iso(entry["first"]), "last": iso(entry["last"])} for entry in waiting],
        "rejected": {},
        "rejects": [],
        "alarms": [case.as_json() for case in archive.cases(start=math.inf)],
        "silences": [one | {"until": iso(one["until"])} for one in silences if one["until"] > time.time()],
        "unsent": Counter(
            route for route, *_ in archive.records("notice").values() if not route.startswith("#")
        ),
    }


def running_at(folder: Folder) -> str | None:
    """The address of the station, if it is running."""
    deadline = time.monotonic() + STARTING_SECONDS
    while not (claim := folder.claim(patience=0.1)):
        if folder.address_file.exists() and (address := folder.address_file.read_text().strip()):
            return address
        if time.monotonic() > deadline:
            raise InputError(
                "the station is starting, or another command is changing it: try again", folder.path
            )
    claim.close()
    return None


def request(folder: Folder, address: str, path: str, timeout: float | None = 30, **body: Any) -> Any:
    import httpx

    headers = {"Authorization": f"Bearer {folder.secrets().token}"}
    try:
        # The token must not travel through a proxy that the environment names.
        answer = httpx.post(
            f"{address}/api/{path}", headers=headers, timeout=timeout, trust_env=False, **body
        )
    except httpx.HTTPError as error:
        raise InputError(
            f"the station runs but does not answer ({type(error).__name__}): restart it", folder.path
        ) from None
    if answer.is_error:
        raise InputError(
            answer.json()["error"] if "json" in answer.headers.get("content-type", "") else answer.text
        )
    return answer.json()
