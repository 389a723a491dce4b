"""Serving a session on the loopback interface until a signal arrives."""

import html
import os
import secrets
import signal
import socket
import threading
import webbrowser
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import uvicorn

from ._access import restrict_access
from ._api import build_application
from ._session import Session

HOST = "127.0.0.1"
SHUTDOWN_TIMEOUT = 5  # seconds for the requests in progress
SIGNAL_POLL_INTERVAL = 0.1  # seconds


def open_listener(port: int) -> socket.socket:
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else error
        raise ValueError(f"cannot listen on port {port}: {reason}") from None
    # Connections inherit this. Nagle's algorithm would delay each body until the headers' ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def serve_session(session: Session, page: str, listener: socket.socket, open_browser: bool) -> None:
    """Print the URL, and serve the HTML `page` and the API until SIGINT, SIGTERM or SIGHUP."""
    token, shutdown = secrets.token_urlsafe(32), Future[None]()
    url = f"http://{HOST}:{listener.getsockname()[1]}/?token={token}"
    config = uvicorn.Config(
        restrict_access(build_application(session, page, shutdown), token),
        loop="asyncio",
        ws="none",
        lifespan="off",
        log_config=None,
        log_level="error",
        access_log=False,  # the page's URL contains the token
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=SHUTDOWN_TIMEOUT,
    )
    server = uvicorn.Server(config)
    # The event loop has its own thread, because a notebook already runs one in the main thread.
    with _record_signals() as signals, ThreadPoolExecutor(1) as executor, ExitStack() as stack:
        serving = executor.submit(server.run, [listener])
        try:
            print(url, flush=True)
            if open_browser:
                stack.enter_context(_open_in_browser(url))
            while not signals and not serving.done():
                wait([serving], SIGNAL_POLL_INTERVAL)
        finally:
            shutdown.set_result(None)
            server.should_exit = True
        serving.result()


@contextmanager
def _record_signals() -> Iterator[list[int]]:
    """Yield a list that collects the termination signals, instead of their usual handlers."""
    signals, numbers = list[int](), [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:  # not under nohup
        numbers.append(signal.SIGHUP)
    with ExitStack() as stack:
        for number in numbers:
            previous = signal.signal(number, lambda received, _: signals.append(received))
            stack.callback(signal.signal, number, previous or signal.SIG_DFL)
        yield signals


@contextmanager
def _open_in_browser(url: str) -> Iterator[None]:
    """Open a private file that redirects to `url`. Other users can read a process's arguments."""
    with TemporaryDirectory(prefix="nearfield-") as directory:  # with mode 700
        path, target = Path(directory, "annotate.html"), html.escape(url)
        path.write_text(
            f'<!doctype html><meta http-equiv="refresh" content="0;url={target}">'
            f'<a href="{target}">Open the page</a>'
        )
        # Some browsers block the call until they exit.
        threading.Thread(target=webbrowser.open, args=[path.as_uri()], daemon=True).start()
        yield
