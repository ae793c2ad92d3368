"""Routes by which programs write: pushed readings, and the commands of `spotmesh` itself."""

import asyncio
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from spotmesh.errors import InputError
from spotmesh.ingest.loose import parse_json
from spotmesh.station import Station
from spotmesh.station.control import perform
from spotmesh.station.importing import read_piece
from spotmesh.station.inbox import NotStored
from spotmesh.web.guard import refusal

MOST_ROWS = 100_000
SMALL_BODY = 16_384
PATIENCE = 120


def routes(station: Station) -> list[Route]:
    def submit(body: bytes) -> Any:
        rows = _document(body)
        if not isinstance(rows, list):
            raise InputError("send a JSON list of {time, site, channel, value}")
        if len(rows) > MOST_ROWS:
            raise HTTPException(413, f"the limit for a request is {MOST_ROWS:,} readings")
        return station.push(rows)

    async def push(request: Request) -> Response:
        body = await request.body()
        queued = submit(body) if len(body) < SMALL_BODY else await run_in_threadpool(submit, body)
        try:
            receipt = await asyncio.wait_for(asyncio.wrap_future(queued), PATIENCE)
        except (NotStored, TimeoutError) as error:
            return refusal(503, str(error) or "the station has stalled")
        if receipt.rejected and not (receipt.stored or receipt.duplicates):
            return JSONResponse(
                receipt.as_json() | {"error": "no reading was usable: " + ", ".join(receipt.rejected)}, 400
            )
        return JSONResponse(receipt.as_json())

    async def control(request: Request) -> Response:
        if not isinstance(arguments := _document(await request.body()), dict):
            raise InputError("send a JSON object")
        return JSONResponse(
            await run_in_threadpool(perform, station, request.path_params["action"], arguments)
        )

    async def import_piece(request: Request) -> Response:
        receipt = await run_in_threadpool(station.import_readings, read_piece(await request.body()))
        return JSONResponse(receipt.as_json())

    return [
        Route("/api/readings", push, methods=["POST"]),
        Route("/api/import", import_piece, methods=["POST"]),
        Route("/api/control/{action}", control, methods=["POST"]),
    ]


def _document(body: bytes) -> Any:
    try:
        return parse_json(body)
    except ValueError as error:
        raise InputError(f"this is not JSON: {error}") from None
