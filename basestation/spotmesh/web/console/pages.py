"""The console's page, the sign-in page, and the files that they load."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader
from starlette.responses import FileResponse, HTMLResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles
from xstatic.pkg import leaflet

from spotmesh.settings.console import Console

STATIC = Path(__file__).parents[1] / "static"


def _headers(tile_origin: str = "") -> dict[str, str]:
    """Nothing runs, and nothing is fetched, that does not come from the station."""
    policy = (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
        f"form-action 'self'; base-uri 'none'; frame-ancestors 'none'; img-src 'self' data: {tile_origin}"
    )
    return {"Content-Security-Policy": policy.strip(), "Cache-Control": "no-cache"}


def sign_in_page(error: str = "", next: str = "/") -> HTMLResponse:
    templates = Environment(loader=PackageLoader("spotmesh.web.console", "."), autoescape=True)
    page = templates.get_template("signin.html").render(error=error, next=next)
    return HTMLResponse(page, 401 if error else 200, _headers())


class _Revalidated(StaticFiles):
    """A browser asks whether its copy still holds, so that it never mixes two releases' modules."""

    def file_response(self, *arguments: Any, **options: Any) -> Response:
        response = super().file_response(*arguments, **options)
        response.headers["Cache-Control"] = "no-cache"
        return response


def page_routes(console: Console) -> list[BaseRoute]:
    return [
        Route(
            "/", lambda request: FileResponse(STATIC / "index.html", headers=_headers(console.tile_origin))
        ),
        Mount("/static", _Revalidated(directory=STATIC)),
        Mount("/vendor", _Revalidated(directory=leaflet.BASE_DIR)),
    ]
