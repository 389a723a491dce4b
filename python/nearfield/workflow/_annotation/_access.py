"""Access control, which every request passes before it is routed."""

import re
from secrets import compare_digest

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Any port is valid, since an SSH tunnel may forward from another one.
LOOPBACK_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:[0-9]{1,5})?")
SECURITY_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def restrict_access(application: ASGIApp, token: str) -> ASGIApp:
    """Return `application` behind the checks, with `SECURITY_HEADERS` in every response."""

    async def handle_request(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(SECURITY_HEADERS)
            await send(message)

        handler = _find_rejection(Request(scope), token) or application
        await handler(scope, receive, send_with_headers)

    return handle_request


def _find_rejection(request: Request, token: str) -> JSONResponse | None:
    host = ",".join(request.headers.getlist("host"))
    if not LOOPBACK_HOST.fullmatch(host):  # prevents DNS rebinding
        return JSONResponse({"error": "Host must be 127.0.0.1 or localhost"}, 403)
    if request.headers.getlist("origin") not in ([], [f"http://{host}"]):
        return JSONResponse({"error": "Origin must match Host"}, 403)
    if request.scope["path"] == "/":
        actual, expected = request.query_params.get("token", ""), token
    else:
        actual, expected = request.headers.get("authorization", ""), f"Bearer {token}"
    if not compare_digest(actual.encode(), expected.encode()):
        message = "missing or invalid token; open the URL that `nearfield annotate` printed"
        return JSONResponse({"error": message}, 401, {"WWW-Authenticate": "Bearer"})
    return None
