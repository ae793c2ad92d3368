"""What every call of the API shares: checking the question, and writing the answer."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Annotated, Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError
from pydantic_core import to_json
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from spotmesh.errors import InputError
from spotmesh.station import Station
from spotmesh.units import iso

Json = dict[str, Any]


class NotFound(InputError):
    """Answered with 404."""


def _seconds(text: str) -> float:
    moment = datetime.fromisoformat(text)
    if not 1 < moment.year < 9999:
        raise ValueError("the year is out of range")
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


Time = Annotated[float, BeforeValidator(_seconds)]


class Question(BaseModel):
    """A call's parameters. A misspelt one is refused, since ignoring it would answer another question."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Period(Question):
    start: Time | None = Field(None, alias="from")
    end: Time | None = Field(None, alias="to")

    def within(self, first: float, last: float) -> tuple[float, float]:
        """The period, with these for the ends that it leaves open."""
        if self.start is not None and self.end is not None and self.start > self.end:
            raise InputError("from must not be after to")
        start = first if self.start is None else self.start
        end = last if self.end is None else self.end
        return (min(start, end), end) if self.start is None else (start, max(start, end))


Asked = TypeVar("Asked", bound=Question)


class Api:
    """Makes routes of plain functions, which run in the thread pool."""

    def __init__(self, station: Station) -> None:
        self.station = station

    def get(self, path: str, answer: Callable[[Station, Asked], object], model: type[Asked]) -> Route:
        async def endpoint(request: Request) -> Response:
            given = {**request.query_params, **request.path_params}
            return await _respond(lambda: answer(self.station, model.model_validate(given)))

        return Route(f"/api/{path}", endpoint)

    def post(self, path: str, act: Callable[..., object], model: type[Question]) -> Route:
        """`act` is given the station, who asks, the checked body and the path's parameters."""

        async def endpoint(request: Request) -> Response:
            body, who = await request.body() or b"{}", request.state.who
            return await _respond(
                lambda: act(self.station, who, model.model_validate_json(body), **request.path_params)
            )

        return Route(f"/api/{path}", endpoint, methods=["POST"])


async def _respond(work: Callable[[], object]) -> Response:
    try:
        return await run_in_threadpool(lambda: _json(work()))
    except ValidationError as error:
        first = error.errors()[0]
        place, cause = ".".join(map(str, first["loc"])) or "body", first["msg"].removeprefix("Value error, ")
        return _json({"error": f"{place}: {cause}"}, 400)
    except NotFound as error:
        return _json({"error": error.cause}, 404)


def _json(document: object, status: int = 200) -> Response:
    if isinstance(document, Response):
        return document
    headers = {"Cache-Control": "no-store"}
    return Response(to_json(document, inf_nan_mode="null"), status, headers, "application/json")


def time_of(time: float | None) -> str | None:
    return None if time is None else iso(time)


def times(seconds: ArrayLike) -> list[str]:
    moments = np.rint(np.multiply(seconds, 1000)).astype("datetime64[ms]")
    return [text.replace(".000", "") for text in np.datetime_as_string(moments, timezone="UTC").tolist()]


def rounded(values: ArrayLike) -> list[float]:
    """Five digits, which is what a stored step holds."""
    exact = np.asarray(values, np.float64)
    with np.errstate(all="ignore"):
        scale = 10.0 ** (4 - np.floor(np.log10(np.abs(exact))))
        short = np.where(scale < 1, np.rint(exact), np.rint(exact * scale) / scale)
    return list(np.where(np.isfinite(short), short, exact).tolist())
