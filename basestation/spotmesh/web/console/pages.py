"""The console's page, the sign-in page, and the files that they load."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader
from starlette.responses import HTMLResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles
from xstatic.pkg import leaflet

from spotmesh.settings.console import Console

STATIC = Path(__file__).parents[1] / "static"
STYLES = ("theme", "text", "controls", "cards", "tables", "shell", "map", "charts", "pages", "overview")
_TEMPLATES = Environment(loader=PackageLoader("spotmesh.web.console", "."), autoescape=True)


def _headers(tile_origin: str = "") -> dict[str, str]:
    """Nothing runs, and nothing is fetched, that does not come from the station."""
    policy = (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
        f"form-action 'self'; base-uri 'none'; frame-ancestors 'none'; img-src 'self' data: {tile_origin}"
    )
    return {"Content-Security-Policy": policy.strip(), "Cache-Control": "no-cache"}


def _page(name: str, status: int = 200, tile_origin: str = "", **fields: object) -> HTMLResponse:
    return HTMLResponse(_TEMPLATES.get_template(name).render(fields), status, _headers(tile_origin))


def sign_in_page(error: str = "", next: str = "/") -> HTMLResponse:
    return _page("signin.html", 401 if error else 200, error=error, next=next)


class _Revalidated(StaticFiles):
    """A browser asks whether its copy still holds, so that it never mixes two releases' modules."""

    def file_response(self, *arguments: Any, **options: Any) -> Response:
        response = super().file_response(*arguments, **options)
        response.headers["Cache-Control"] = "no-cache"
        return response


def page_routes(console: Console) -> list[BaseRoute]:
    """A phone's link is slow to answer, so the styles are one file and all modules are asked for at once."""
    styles = "".join((STATIC / "css" / f"{name}.css").read_text("utf-8") for name in STYLES)
    modules = [path.relative_to(STATIC).as_posix() for path in sorted(STATIC.rglob("*.js"))]
    return [
        Route("/", lambda _: _page("index.html", tile_origin=console.tile_origin, modules=modules)),
        Route("/static/console.css", lambda _: Response(styles, headers=_headers(), media_type="text/css")),
        Mount("/static", _Revalidated(directory=STATIC)),
        Mount("/vendor", _Revalidated(directory=leaflet.BASE_DIR)),
    ]
