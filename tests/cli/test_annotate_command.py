"""`nearfield annotate`, through HTTP. Most tests share a server, since a start takes seconds."""

import json
import signal
import socket
import stat
import time
from base64 import b64decode
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import unquote, urlsplit

import numpy as np
import pandas as pd
import pytest

from annotate_process import TIMEOUT, start_annotate
from nearfield.cli import main
from nearfield.workflow import DatasetMap

ROW_COUNT = 120
KINDS = np.array(["cat", "dog", "eel"])[np.arange(ROW_COUNT) % 3]
API_PATHS = ["/api/state", "/api/predictions", "/api/labels", "/api/cluster-names", "/api/export"]


def write_table(path, labels=None):
    """Write three separate groups of rows, with the column "kind" if there are `labels`."""
    noise = np.random.default_rng(0).normal(size=(ROW_COUNT, 3))
    table = pd.DataFrame(noise + 12 * np.eye(3)[np.arange(ROW_COUNT) % 3], columns=list("abc"))
    if labels is not None:
        table["kind"] = pd.Series(labels)
    table.round(3).to_csv(path, index=False)


def read_cells(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def get_predictions(server, revision):
    result = server.call_api(f"predictions?revision={revision}")
    assert result["revision"] >= revision
    codes = np.frombuffer(b64decode(result["codes"]), "<i4")
    result["labels"] = np.array([*result["classes"], ""])[codes]
    result["confidence"] = np.frombuffer(b64decode(result["confidence"]), np.uint8) / 255
    return result


def list_queue_rows(predictions, name):
    return [item["row"] for item in predictions["queues"][name]]


def assert_error(reply, status):
    assert reply.status == status
    assert list(json.loads(reply.body)) == ["error"]


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    return tmp_path_factory.mktemp("annotate")


@pytest.fixture(scope="module")
def shared_server(directory):
    write_table(directory / "in.csv")
    browser = directory / "browser"
    browser.write_text('#!/bin/sh\necho "$@" > "$0.partial" && mv "$0.partial" "$0.arguments"\n')
    browser.chmod(0o700)
    arguments = directory / "in.csv", "--target", "kind", "-o", directory / "out.csv", "--jobs", 1
    with start_annotate(*arguments, browser=browser) as server:
        yield server
        server.post_labels(dict(enumerate(KINDS)))  # the final report has no row to predict
        assert server.stop_server(signal.SIGINT)[0] == 0
        assert read_cells(directory / "out.csv")["kind"].tolist() == KINDS.tolist()
        assert server.token not in server.read_errors()
        assert "Traceback" not in server.read_errors()


@pytest.fixture
def server(shared_server):
    shared_server.post_labels(dict.fromkeys(range(ROW_COUNT), ""))
    return shared_server


def test_predictions_and_output_need_no_labels(server, directory):
    for labels in {}, {4: "dog"}:
        predictions = get_predictions(server, server.post_labels(labels))
        expected = [labels.get(row, "") for row in range(ROW_COUNT)]
        assert predictions["labels"].tolist() == expected
        assert predictions["estimate"]["accuracy"] is None
        assert "two classes" in predictions["estimate"]["text"]
        for name in "suggested", "random":
            assert len(set(list_queue_rows(predictions, name)) - set(labels)) == 30
        assert server.call_api("export", {}) == {"output": "out.csv"}
        assert read_cells(directory / "out.csv")["kind"].tolist() == expected


def test_full_round_equals_label_command(server, directory):
    first = get_predictions(server, server.post_labels({}))
    suggested_rows = list_queue_rows(first, "suggested")[:15]
    second = get_predictions(server, server.post_labels({r: KINDS[r] for r in suggested_rows}))
    random_rows = [row for row in list_queue_rows(first, "random") if row not in suggested_rows]
    assert list_queue_rows(second, "random")[: len(random_rows)] == random_rows
    for item in second["queues"]["suggested"] + second["queues"]["random"]:
        labels, probabilities = zip(*item["candidates"], strict=True)
        assert item["row"] not in suggested_rows
        assert labels[0] == KINDS[item["row"]]
        assert sorted(labels) == ["cat", "dog", "eel"]
        assert list(probabilities) == sorted(probabilities, reverse=True)
        assert sum(probabilities) <= 1 + 1e-9
        assert probabilities[0] == pytest.approx(second["confidence"][item["row"]], abs=0.002)

    sample = {row: KINDS[row] for row in list_queue_rows(second, "random")}
    server.post_labels(sample, is_random=True)
    row = next(iter(sample))
    third = get_predictions(server, server.post_labels({row: KINDS[row - 1].upper()}))
    assert third["classes"] == ["cat", "dog", "eel"]
    assert np.flatnonzero(third["labels"] != KINDS).tolist() == [row]
    assert third["estimate"]["accuracy"] == pytest.approx(29 / 30)
    assert "30 random rows" in third["estimate"]["text"]

    server.call_api("export", {})
    arguments = [directory / "in.csv", "--labels", directory / "out.labels.csv"]
    assert main(["label", *map(str, arguments), "--target", "kind", "-o", "expected.csv"]) == 0
    assert (directory / "out.csv").read_bytes() == Path("expected.csv").read_bytes()


def test_queues_are_empty_if_all_rows_are_labeled(server, directory):
    predictions = get_predictions(server, server.post_labels(dict(enumerate(KINDS))))
    assert predictions["queues"] == {"suggested": [], "random": []}
    server.call_api("export", {})
    assert read_cells(directory / "out.csv")["kind"].tolist() == KINDS.tolist()


def test_concurrent_requests_lose_no_label(server):
    labels = dict(enumerate(KINDS[:12]))
    final_revision = server.call_api("state")["revision"] + len(labels)
    with ThreadPoolExecutor(5) as executor:
        predictions = executor.submit(get_predictions, server, final_revision)
        revisions = list(executor.map(server.post_labels, [{row: KINDS[row]} for row in labels]))
    assert sorted(revisions) == list(range(final_revision - 11, final_revision + 1))
    assert server.get_labels() == labels
    assert (predictions.result()["confidence"][:12] == 1).all()


def test_label_is_not_acknowledged_if_it_cannot_be_stored(server, directory):
    server.post_labels({0: "cat"})
    backup = (directory / "out.labels.csv").rename(directory / "backup.csv")
    (directory / "out.labels.csv").mkdir()
    reply = server.send_request("/api/labels", b'{"changes": [[1, "dog"]]}')
    (directory / "out.labels.csv").rmdir()
    backup.rename(directory / "out.labels.csv")
    assert_error(reply, 500)
    assert server.get_labels() == {0: "cat"}


def test_page_has_security_headers(server):
    page = server.send_request(f"/?token={server.token}", headers={"Authorization": None})
    assert page.status == 200
    assert page.body.lower().startswith(b"<!doctype html>")
    for reply in page, server.send_request("/"), server.send_request("/missing"):
        assert reply.headers["Cache-Control"] == "no-store"
        assert reply.headers["Referrer-Policy"] == "no-referrer"
        assert reply.headers["X-Content-Type-Options"] == "nosniff"
        assert reply.headers["Content-Security-Policy"] == "frame-ancestors 'none'"


def test_every_request_needs_token(server):
    for query in "", "?token=", "?token=%C3%A9", f"?token={server.token[:-1]}":
        assert_error(server.send_request(f"/{query}", headers={"Authorization": None}), 401)
    for path in [*API_PATHS, "/missing", f"/api/state?token={server.token}"]:
        for value in None, "Bearer ", "Bearer é", f"Bearer {server.token}0", server.token:
            for body in None, b'{"changes": [[0, "cat"]]}':
                assert_error(server.send_request(path, body, {"Authorization": value}), 401)
    assert server.get_labels() == {}


def test_host_and_origin_must_be_local(server):
    for path in f"/?token={server.token}", "/api/state":
        for host in "example.test", "localhost.example.test", "127.0.0.1:80@example.test", "":
            assert_error(server.send_request(path, headers={"Host": host}), 403)
        for origin in "http://example.test", "null", "http://127.0.0.1:1":
            assert_error(server.send_request(path, headers={"Origin": origin}), 403)
        tunnel = {"Host": "localhost:9000", "Origin": "http://localhost:9000"}
        assert server.send_request(path, headers=tunnel).status == 200


def test_other_paths_and_methods_are_rejected(server):
    for path in "/in.csv", "/out.labels.csv", "/../in.csv", "/api", "/api/state/":
        assert_error(server.send_request(path), 404)
    assert_error(server.send_request("/api/export"), 405)
    assert_error(server.send_request("/api/state", b"{}"), 405)


def test_malformed_requests_change_nothing(server):
    state = server.call_api("state")
    invalid_labels = "N/A", "NA", "x" * 1001, "a\0b", "\ud800", None, 1
    invalid_changes = [[1, label] for label in invalid_labels] + [[1], [1, "a", "b"], "ab"]
    invalid_changes += [[row, "dog"] for row in (-1, ROW_COUNT, 10**30, 1.0, True, "1")]
    contents = [{"changes": [[0, "cat"], change]} for change in invalid_changes]
    contents += [[], {}, {"changes": {}}, {"changes": [], "isRandom": 1}]
    for body in b"", b"{", b"\xff", b"[" * 100_000, *(json.dumps(c).encode() for c in contents):
        assert_error(server.send_request("/api/labels", body), 400)
    for body in b"{}", b'{"changes": [["cluster", "a"]]}', b'{"changes": [["cluster", "a", 1]]}':
        assert_error(server.send_request("/api/cluster-names", body), 400)
    for revision in "-1", "x", "":
        assert_error(server.send_request(f"/api/predictions?revision={revision}"), 400)
    assert_error(server.send_request("/api/labels", b" " * (2**20 + 512 * ROW_COUNT + 1)), 413)
    assert server.call_api("state") == state


def test_browser_gets_private_file_instead_of_token(server, directory):
    record, deadline = directory / "browser.arguments", time.monotonic() + TIMEOUT
    while not record.exists() and time.monotonic() < deadline:
        time.sleep(0.05)
    assert server.token not in record.read_text()
    redirect = Path(unquote(urlsplit(record.read_text().strip()).path))
    assert server.url in redirect.read_text()
    assert stat.S_IMODE(redirect.parent.stat().st_mode) == 0o700


def test_second_server_on_same_output_is_rejected(server, directory, capsys):
    Path("alias.csv").symlink_to(directory / "out.csv")
    for output in directory / "out.csv", "alias.csv":
        arguments = [directory / "in.csv", "--target", "kind", "-o", output, "--no-browser"]
        assert main(["annotate", *map(str, arguments)]) == 1
        assert "another process is annotating" in capsys.readouterr().err


def test_restart_after_sigkill_loses_nothing():
    write_table("in.csv", {0: "cat", 1: "dog", 2: "eel", 3: "cat"})
    table = read_cells("in.csv")
    table.loc[[50, 51]] = table.loc[[49, 49]].to_numpy()
    table.to_csv("in.csv", index=False)
    labels = {1: "eel", 10: "=1+cmd()", 11: "<img src=x onerror=f()>", 12: 'a;b,\t"c"\n猫'}
    labels |= {13: "-1", 14: "total", 49: "cat", 50: "dog"}
    names = [["cluster", "1: a", "<b>=x</b>"]]
    arguments = "in.csv", "--target", "kind", "-o", "out.csv", "--jobs", 1
    with start_annotate(*arguments) as server:
        assert server.get_labels() == {0: "cat", 1: "dog", 2: "eel", 3: "cat"}
        server.call_api("cluster-names", {"changes": [*names, ["cluster", "2: b", "old"]]})
        server.call_api("cluster-names", {"changes": [["cluster", "2: b", ""]]})
        server.post_labels(labels | {20: "eel"})
        server.post_labels({0: "", 20: ""})
        assert server.stop_server(signal.SIGKILL)[0] == -signal.SIGKILL
    assert not Path("out.csv").exists()

    expected = labels | {2: "eel", 3: "cat"}
    with (
        start_annotate(*arguments, "--port", server.port, "--save-model", "model.nf") as server,
        socket.create_connection(("127.0.0.1", server.port), TIMEOUT) as pending,
    ):
        headers = f"Host: localhost\r\nAuthorization: Bearer {server.token}"
        pending.sendall(f"GET /api/predictions?revision=9 HTTP/1.1\r\n{headers}\r\n\r\n".encode())
        assert server.get_labels() == expected
        assert server.call_api("state")["clusterNames"] == names
        status, report = server.stop_server()
        assert pending.recv(100).startswith(b"HTTP/1.1 503")
    assert status == 0
    assert "110 predicted" in report
    output = read_cells("out.csv")
    given = output["kind"][output["kind_predicted"] == ""]
    assert given.to_dict() == expected | {10: "'=1+cmd()"}
    assert set(DatasetMap.load("model.nf").predict(table)["label"]) <= set(expected.values())
    assert not Path("out.labels.lock").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("in.csv --target kind -o in.csv", "is an input"),
        ("in.labels.csv --target kind -o in.xlsx", "is an input"),
        ("in.csv --target kind -o out.html", "must end in"),
        ("in.csv --target kind -o missing/out.csv", "not a writable directory"),
        ("in.csv --target kind -o out.csv --save-model out.labels.csv", "cannot be the model"),
        ("in.csv --target kind -o out.csv --port 65536", "port must be"),
        ("in.csv --target kind -o out.csv --port {port}", "cannot listen on port"),
        ("in.csv --target kind -o out.csv --show missing", "'missing'"),
        ("in.csv --target a -o out.csv", "continuous numbers"),
    ],
)
def test_invalid_arguments_write_nothing(arguments, message, capsys):
    for name in "in.csv", "in.labels.csv":
        write_table(name)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        arguments = arguments.format(port=listener.getsockname()[1])
        assert main(["annotate", "-q", "--no-browser", *arguments.split()]) == 1
    assert message in capsys.readouterr().err
    assert sorted(map(str, Path().iterdir())) == ["in.csv", "in.labels.csv"]
