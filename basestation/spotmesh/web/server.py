"""A whole station in this process: its core, its threads and its web server."""

import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.gzip import GZipMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from spotmesh.alarms.wording import Sender
from spotmesh.errors import InputError
from spotmesh.settings import Settings
from spotmesh.station import Station
from spotmesh.station.folder import EVERYWHERE, open_private, reachable
from spotmesh.station.runner import Runner
from spotmesh.station.sockets import listen
from spotmesh.web import console, monitoring, push, signin
from spotmesh.web.guard import Access, Guard, refusal

MOST_CONNECTIONS = 500
CONNECT_SECONDS = 10


@dataclass(frozen=True)
class Running:
    station: Station
    url: str
    mqtt_port: int | None
    token: str = field(repr=False)
    access: Access = field(repr=False)

    @property
    def sign_in_url(self) -> str:
        """Signs in the first browser that opens it."""
        return f"{self.url}/signin?ticket={self.access.new_ticket()}"


@contextmanager
def serve(
    path: Path | str,
    port: int | None = None,
    mqtt_port: int | None = None,
    clock: Callable[[], float] = time.time,
    *,
    live: bool = True,
    settings: Settings | None = None,
) -> Iterator[Running]:
    """Ports default to the settings', and 0 takes a free one. Unless `live`, it only shows what is stored."""
    with ExitStack() as stack:
        station = stack.enter_context(Station(path, clock, durable=live, settings=settings))
        http, secrets = station.settings.http, station.folder.secrets()
        listener = stack.enter_context(listen(http.listen, http.port if port is None else port, "--port"))
        url = _url(reachable(http.listen), listener)
        outward = socket.gethostname() if http.listen in EVERYWHERE else http.listen
        sender = station.folder.sender(station.settings, _url(outward, listener))
        runner = stack.enter_context(Runner(station, mqtt_port, sender.url)) if live else None
        if runner and station.settings.mqtt.host is None:
            runner.link.subscribed.wait(CONNECT_SECONDS)
        access = Access(secrets, http)
        stack.enter_context(_serving(build_app(station, access, sender), listener))
        with suppress(OSError), open_private(station.folder.address_file) as file:
            file.write(url)
        stack.callback(station.folder.address_file.unlink, missing_ok=True)
        yield Running(station, url, runner.mqtt_port if runner else None, secrets.token, access)


def build_app(station: Station, access: Access, sender: Sender) -> Starlette:
    routes = [
        *monitoring.routes(station, sender),
        *push.routes(station),
        *signin.routes(access),
        *console.routes(station),
    ]
    return Starlette(
        routes=routes,
        middleware=[Middleware(Guard, access), Middleware(GZipMiddleware, compresslevel=1)],
        exception_handlers=dict.fromkeys((InputError, HTTPException, ClientDisconnect), _refuse),
    )


async def _refuse(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return refusal(error.status_code, error.detail)
    return refusal(400, error.cause if isinstance(error, InputError) else "the request was cut short")


def _url(host: str, listener: socket.socket) -> str:
    return f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"


class _Server(uvicorn.Server):
    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # The console's stream of events never ends by itself.
        for connection in list(self.server_state.connections):
            connection.transport.close()
        await super().shutdown(sockets)


@contextmanager
def _serving(app: Starlette, listener: socket.socket) -> Iterator[None]:
    # No access log: it would hold sign-in tickets, and wear the card.
    config = uvicorn.Config(
        app,
        log_config=None,
        log_level="error",
        access_log=False,
        lifespan="off",
        ws="none",
        server_header=False,
        proxy_headers=False,
        limit_concurrency=MOST_CONNECTIONS,
        timeout_graceful_shutdown=2,
    )
    server = _Server(config)
    thread = threading.Thread(target=server.run, args=[[listener]], name="web", daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.should_exit = True
        thread.join(5)
