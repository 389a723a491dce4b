"""Running `nearfield annotate` in a child process, and sending requests to it."""

import http.client
import json
import os
import selectors
import signal
import subprocess
import sys
import tempfile
from contextlib import closing, contextmanager
from typing import NamedTuple
from urllib.parse import parse_qs, urlsplit

TIMEOUT = 300  # seconds; reached only by a defect, even on a loaded machine with a sanitizer


class Reply(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes


class AnnotateClient:
    """A client of the server that printed `url`."""

    def __init__(self, url):
        parts = urlsplit(url)
        self.url, self.port, self.token = url, parts.port, parse_qs(parts.query)["token"][0]

    def send_request(self, path, body=None, headers=None):
        """GET `path`, or POST the bytes `body`. A header whose value is None is omitted."""
        headers = {"Authorization": f"Bearer {self.token}"} | (headers or {})
        headers = {name: value for name, value in headers.items() if value is not None}
        # Unlike urllib, http.client ignores the proxy variables.
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, TIMEOUT)) as connection:
            connection.request("GET" if body is None else "POST", path, body, headers)
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read())

    def call_api(self, name, content=None):
        """GET /api/`name`, or POST `content` as JSON. Return the JSON of a successful reply."""
        body = None if content is None else json.dumps(content).encode()
        reply = self.send_request(f"/api/{name}", body)
        assert reply.status == 200, reply.body
        return json.loads(reply.body)

    def post_labels(self, labels, is_random=False):
        """Store the dict `labels` from row indices to labels, and return the revision."""
        content = {"changes": list(labels.items()), "isRandom": is_random}
        return self.call_api("labels", content)["revision"]

    def get_labels(self):
        """Return a dict from row indices to labels."""
        return {row: label for label, rows in self.call_api("state")["labels"] for row in rows}


class AnnotateProcess(AnnotateClient):
    def __init__(self, process, error_file):
        self.process, self._error_file = process, error_file
        with selectors.DefaultSelector() as selector:
            selector.register(process.stdout, selectors.EVENT_READ)
            url = process.stdout.readline().strip() if selector.select(TIMEOUT) else ""
        assert url.startswith("http://127.0.0.1:"), self.read_errors()
        super().__init__(url)

    def read_errors(self):
        """Return the standard error so far."""
        return os.pread(self._error_file.fileno(), 2**24, 0).decode()

    def stop_server(self, signal_number=signal.SIGTERM):
        """Return the exit status, and the standard output after the URL."""
        self.process.send_signal(signal_number)
        output, _ = self.process.communicate(timeout=TIMEOUT)
        return self.process.returncode, output


@contextmanager
def start_annotate(*arguments, browser=None):
    """Yield an `AnnotateProcess` that accepts requests, and kill it afterward if it still runs.

    `arguments` follow `nearfield annotate`. `browser` is a program that gets the URL to open.
    """
    command = [sys.executable, "-m", "nearfield", "annotate", *map(str, arguments)]
    with (
        tempfile.TemporaryFile() as error_file,
        subprocess.Popen(
            command if browser else [*command, "--no-browser"],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=error_file,
            text=True,
            env=os.environ | ({"BROWSER": str(browser)} if browser else {}),
        ) as process,
    ):
        try:
            yield AnnotateProcess(process, error_file)
        finally:
            process.kill()
