"""Who may ask what. Every request passes here before any route sees it."""

import hashlib
import hmac
import secrets
import time
from collections import OrderedDict
from urllib.parse import quote, urlsplit

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from spotmesh.settings.station import Http
from spotmesh.station.folder import Secrets
from spotmesh.station.sockets import is_loopback
from spotmesh.units import DAY, HOUR

LARGEST_BODY = 16 << 20
LARGEST_FORM = 4096
SESSION_SECONDS, TICKET_SECONDS = 30 * DAY, HOUR
REQUESTS_A_SECOND, REQUEST_BURST = 2000.0, 10_000
WRONG_TOKENS_A_SECOND, WRONG_TOKEN_BURST = 1.0, 30
MOST_ADDRESSES = 4096
_ALWAYS_OPEN = ("/healthz", "/signin", "/api/session")
_HEADERS = {"X-Content-Type-Options": "nosniff", "X-Frame-Options": "DENY", "Referrer-Policy": "same-origin"}


class Allowance:
    """A bucket for each address, which fills at a steady rate."""

    def __init__(self, rate: float, burst: int) -> None:
        self._rate, self._burst = rate, burst
        self._buckets: OrderedDict[str, tuple[float, float]] = OrderedDict()

    def spend(self, request: Request) -> bool:
        address, now = request.client.host if request.client else "", time.monotonic()
        left, then = self._buckets.pop(address, (self._burst, now))
        left = min(left + (now - then) * self._rate, self._burst)
        self._buckets[address] = left - (left >= 1), now
        if len(self._buckets) > MOST_ADDRESSES:
            self._buckets.popitem(last=False)
        return left >= 1


class Access:
    """The token, and the cookies that stand for it. A new token ends every session."""

    def __init__(self, found: Secrets, http: Http) -> None:
        self._token = found.token.encode()
        # Browsers share cookies between ports, and two stations may run on one machine.
        self.cookie = f"spotmesh_{found.key}"
        self.public = urlsplit(http.public_url or "")
        self.private = is_loopback(http.listen) and is_loopback(self.public.hostname or "localhost")
        """Only this machine can reach the console, so reading needs no sign-in."""
        self._tickets: dict[str, float] = {}
        self._wrong = Allowance(WRONG_TOKENS_A_SECOND, WRONG_TOKEN_BURST)

    def is_token(self, offered: str) -> bool:
        return hmac.compare_digest(offered.strip().encode(errors="replace"), self._token)

    def new_ticket(self) -> str:
        """It signs one browser in, once, so unlike the token it may be left in a history or a terminal."""
        ticket = secrets.token_urlsafe(18)
        self._tickets[ticket] = time.monotonic() + TICKET_SECONDS
        return ticket

    def redeem(self, ticket: str) -> bool:
        return time.monotonic() < self._tickets.pop(ticket, 0)

    def session(self, expires: str | None = None) -> str:
        expires = expires or str(int(time.time() + SESSION_SECONDS))
        return f"{expires}.{hmac.new(self._token, expires.encode(), hashlib.sha256).hexdigest()}"

    def who(self, request: Request) -> str | None:
        scheme, _, offered = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return "token" if self.is_token(offered) else None
        cookie = request.cookies.get(self.cookie, "")
        expires = cookie.partition(".")[0]
        current = cookie.isascii() and expires.isdigit() and float(expires) > time.time()
        return "console" if current and hmac.compare_digest(cookie, self.session(expires)) else None

    def turn_away(self, request: Request) -> int:
        """The status for a request that lacks the token."""
        return 401 if self._wrong.spend(request) else 429


class Guard:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access
        self._requests = Allowance(REQUESTS_A_SECOND, REQUEST_BURST)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                for name, value in _HEADERS.items():
                    MutableHeaders(scope=message).setdefault(name, value)
            await send(message)

        request = Request(scope)
        request.state.who = who = self._access.who(request)
        largest = LARGEST_BODY if who else LARGEST_FORM
        answer = (
            self._misdirected(request) or self._unsigned(request, who) or self._excessive(request, largest)
        )
        await (answer or self._app)(scope, _limited(receive, largest), send_guarded)

    def _misdirected(self, request: Request) -> Response | None:
        host, public = request.headers.get("host", "").lower(), self._access.public
        # Another site can point its own name at this machine. Behind sign-in, that gains it nothing.
        if self._access.private and not is_loopback(_name_in(host)):
            return refusal(400, "this station is not known by that name: set public_url under [http]")
        if request.method in ("GET", "HEAD"):
            return None
        own = (None, f"http://{host}", f"https://{host}", f"{public.scheme}://{public.netloc}".lower())
        if request.headers.get("origin") not in own or request.headers.get("sec-fetch-site") in (
            "cross-site",
            "same-site",
        ):
            return refusal(403, "another site's page cannot change anything here")
        return None

    def _unsigned(self, request: Request, who: str | None) -> Response | None:
        path, reading = request.scope["path"], request.method in ("GET", "HEAD")
        if who or path in _ALWAYS_OPEN or (reading and (self._access.private or path.startswith("/static/"))):
            return None
        if reading and "text/html" in request.headers.get("accept", ""):
            return RedirectResponse(f"/signin?next={quote(path)}", 303)
        status = self._access.turn_away(request)
        return refusal(status, "sign in, or send the station's token as `Authorization: Bearer TOKEN`")

    def _excessive(self, request: Request, largest: int) -> Response | None:
        if int(request.headers.get("content-length", 0)) > largest:
            return refusal(413, _too_large(largest))
        if not self._requests.spend(request):
            return refusal(
                429, f"the limit is {REQUESTS_A_SECOND:,.0f} requests a second: send readings in lists"
            )
        return None


def refusal(status: int, cause: str) -> Response:
    headers = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}, 503: {"Retry-After": "5"}}
    return JSONResponse({"error": cause.encode(errors="replace").decode()}, status, headers.get(status))


def _name_in(host: str) -> str:
    return host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]


def _too_large(largest: int) -> str:
    return f"the limit for a request is {largest:,} bytes"


def _limited(receive: Receive, largest: int) -> Receive:
    """A body sent in chunks states no length beforehand."""
    size = 0

    async def receive_limited() -> Message:
        nonlocal size
        message = await receive()
        if (size := size + len(message.get("body", b""))) > largest:
            raise HTTPException(413, _too_large(largest))
        return message

    return receive_limited
