"""Signing a browser in with the token, or once with the ticket that the station was started with."""

import re
from urllib.parse import parse_qsl

from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.routing import Route

from spotmesh.web.console.pages import sign_in_page
from spotmesh.web.guard import SESSION_SECONDS, Access

_OWN_PAGE = re.compile(r"/(?![/\\])[!-~]*")


def routes(access: Access) -> list[Route]:
    def signed_in(request: Request, target: str) -> Response:
        response = RedirectResponse(target, 303)
        secure = access.public.scheme == "https" and request.headers.get("origin", "").startswith("https:")
        # Lax, so that the link in a notification opens signed in. Writes are guarded by their Origin.
        response.set_cookie(
            access.cookie,
            access.session(),
            int(SESSION_SECONDS),
            secure=secure,
            httponly=True,
            samesite="lax",
        )
        return response

    async def show_form(request: Request) -> Response:
        target = _own_page(request.query_params.get("next", "/"))
        if request.state.who == "console" or access.redeem(request.query_params.get("ticket", "")):
            return signed_in(request, target)
        return sign_in_page(next=target)

    async def sign_in(request: Request) -> Response:
        form = dict(parse_qsl((await request.body()).decode(errors="replace")))
        target = _own_page(form.get("next", "/"))
        if access.is_token(form.get("token", "")):
            return signed_in(request, target)
        page = sign_in_page("That is not this station's token.", target)
        page.status_code = access.turn_away(request)
        return page

    async def sign_out(request: Request) -> Response:
        response = RedirectResponse("/", 303)
        response.delete_cookie(access.cookie)
        return response

    async def session(request: Request) -> Response:
        return JSONResponse({"signed_in": request.state.who is not None})

    return [
        Route("/signin", show_form),
        Route("/signin", sign_in, methods=["POST"]),
        Route("/signout", sign_out, methods=["POST"]),
        Route("/api/session", session),
    ]


def _own_page(target: str) -> str:
    return target if _OWN_PAGE.fullmatch(target) else "/"
