"""The HTTP routes of a session. Bodies are JSON, and an error is {"error": message}.

GET  /                            the page
GET  /api/state                   the labels and the cluster names
POST /api/labels                  {"changes": [[row, label], ...], "isRandom": bool}
POST /api/cluster-names           {"changes": [[level column, original name, new name], ...]}
GET  /api/predictions?revision=N  responds once the predictions cover revision N
POST /api/export                  writes the output
"""

import asyncio
import json
import re
from concurrent.futures import Future
from functools import cache
from typing import Any

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from ._cluster_name_file import parse_cluster_names
from ._session import Session

BASE_BODY_BYTES, BODY_BYTES_PER_ROW = 2**20, 512  # a request may label every row


def build_application(session: Session, html: str, shutdown: Future[None]) -> Starlette:
    """Requests that wait for predictions fail once `shutdown` has a result."""
    page, max_body_size = html.encode(), BASE_BODY_BYTES + BODY_BYTES_PER_ROW * session.row_count

    async def get_page(request: Request) -> Response:
        return HTMLResponse(page)

    async def get_state(request: Request) -> Response:
        return _format_json(await run_in_threadpool(session.describe_state))

    async def post_labels(request: Request) -> Response:
        arguments = _parse_label_changes(await _read_json(request, max_body_size))
        revision = await run_in_threadpool(session.update_labels, *arguments)
        return _format_json({"revision": revision})

    async def post_cluster_names(request: Request) -> Response:
        changes = parse_cluster_names((await _read_json(request, max_body_size)).get("changes"))
        revision = await run_in_threadpool(session.update_cluster_names, changes)
        return _format_json({"revision": revision})

    async def get_predictions(request: Request) -> Response:
        revision = request.query_params.get("revision", "0")
        if not re.fullmatch("[0-9]{1,18}", revision):
            raise ValueError(f"revision must be a nonnegative integer; got {revision!r}")
        # Waiting occupies no thread, so that it cannot delay the storage of labels.
        future = asyncio.wrap_future(session.request_refresh(int(revision)))
        await asyncio.wait([future, get_shutdown_future()], return_when=asyncio.FIRST_COMPLETED)
        if future.cancel():
            raise HTTPException(503, "the server is shutting down")
        if (error := future.exception()) is not None:
            raise HTTPException(500, f"cannot predict: {error}")
        refresh = future.result()
        return _format_json({"revision": refresh.state.revision, **refresh.predictions})

    @cache  # called in the event loop, which does not exist yet
    def get_shutdown_future() -> asyncio.Future[Any]:
        return asyncio.wrap_future(shutdown)

    async def post_export(request: Request) -> Response:
        await _read_json(request, max_body_size)
        await run_in_threadpool(session.write_output)
        return _format_json({"output": session.paths.output.name})

    routes = [
        Route("/", get_page),
        Route("/api/state", get_state),
        Route("/api/labels", post_labels, methods=["POST"]),
        Route("/api/cluster-names", post_cluster_names, methods=["POST"]),
        Route("/api/predictions", get_predictions),
        Route("/api/export", post_export, methods=["POST"]),
    ]
    # Starlette also logs what reaches the handler of Exception, which only a defect should.
    error_types = HTTPException, ClientDisconnect, ValueError, OSError, Exception
    application = Starlette(
        routes=routes, exception_handlers=dict.fromkeys(error_types, _format_error)
    )
    application.router.redirect_slashes = False
    return application


def _format_json(content: dict[str, Any], status: int = 200) -> Response:
    # Unlike JSONResponse, this escapes lone surrogates, which a cluster name may contain.
    return Response(json.dumps(content, allow_nan=False), status, media_type="application/json")


async def _format_error(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return _format_json({"error": error.detail}, error.status_code)
    status = 400 if isinstance(error, ValueError) else 500
    return _format_json({"error": str(error) or type(error).__name__}, status)


async def _read_json(request: Request, max_size: int) -> dict[str, Any]:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > max_size:
            raise HTTPException(413, f"the body must have at most {max_size:,} bytes")
    try:
        content = json.loads(body)
    except (ValueError, RecursionError):
        content = None
    if not isinstance(content, dict):
        raise ValueError("the body must be a JSON object")
    return content


def _parse_label_changes(content: dict[str, Any]) -> tuple[list[tuple[int, str]], bool]:
    changes, is_random = content.get("changes"), content.get("isRandom", False)
    if not isinstance(changes, list) or not all(
        isinstance(change, list) and list(map(type, change)) == [int, str] for change in changes
    ):
        raise ValueError("changes must be a list of [row index, label]")
    if not isinstance(is_random, bool):
        raise ValueError("isRandom must be true or false")
    return [(row, label) for row, label in changes], is_random
