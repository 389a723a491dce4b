"""The `encoder` parameter of tables, maps and commands, with a mock of the Hugging Face hub."""

import json
import os
import pickle
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pandas as pd
import pytest

from encoder_models import update_json, write_tiny_model
from helpers import make_topic_texts
from nearfield.cli import main
from nearfield.tables import TableVectorizer, read
from nearfield.text import SentenceEncoder, TextEmbedder, _encoder_selection
from nearfield.text._encoder_selection import is_english
from nearfield.workflow import DatasetMap

COMMIT = "a" * 40
ENGLISH = [f"where is the card that I ordered {days} days ago" for days in range(30)]
GERMAN = [f"Wo ist die Karte, die ich vor {days} Tagen bestellt habe?" for days in range(30)]


@pytest.fixture
def directory(tmp_path):
    return write_tiny_model(tmp_path / "model")


@pytest.fixture
def frame():
    return pd.DataFrame({"text": make_topic_texts(80)[0]})


class LengthEncoder:
    def __init__(self):
        self.texts = []

    def encode(self, texts):
        self.texts += texts
        return [[len(text), text.count("t1"), 5] for text in texts]


def test_features_join_centered_encoder_vectors_with_embedder_at_equal_weight(directory, frame):
    vectorizer = TableVectorizer(encoder=directory)
    features = vectorizer.fit_transform(frame)
    encoded = SentenceEncoder(directory).transform(frame["text"])
    encoded -= encoded.mean(axis=0)
    encoded /= np.linalg.norm(encoded, axis=1, keepdims=True)
    expected = np.hstack([encoded, TextEmbedder().fit_transform(frame["text"])]) / 2**0.5
    np.testing.assert_allclose(features, expected, atol=1e-4)
    assert len(vectorizer.get_feature_names_out()) == features.shape[1]
    restored = pickle.loads(pickle.dumps(vectorizer))
    np.testing.assert_allclose(restored.transform(frame[5:9]), features[5:9], atol=1e-5)


def test_any_object_with_encode_receives_each_distinct_text_once(frame):
    encoder = LengthEncoder()
    features = DatasetMap(encoder=encoder).fit(pd.concat([frame, frame])).features_
    assert encoder.texts == list(frame["text"])
    np.testing.assert_allclose(features[:80], features[80:], atol=1e-6)


@pytest.mark.parametrize(
    ("vectors", "message"),
    [(np.ones((3, 2)), "one vector for each of 80"), (np.full((80, 2), np.nan), "row 0 .* NaN")],
)
def test_invalid_vectors_of_an_encoder_are_rejected(frame, vectors, message):
    encoder = LengthEncoder()
    encoder.encode = lambda texts: vectors
    with pytest.raises(ValueError, match=message):
        TableVectorizer(encoder=encoder).fit(frame)


def test_encoder_must_be_valid_and_have_text_to_encode(directory, frame):
    with pytest.raises(TypeError, match="encoder must be 'auto', None"):
        TableVectorizer(encoder=True).fit(frame)
    for numbers in np.eye(5), pd.DataFrame({"kg": [1.5, 2.5, 7.5, 1.5]}):
        with pytest.raises(ValueError, match="an encoder applies to text"):
            DatasetMap(encoder=directory).fit(numbers).export_features(directory / "x.npy")


def test_auto_uses_no_encoder_for_a_large_corpus(frame, monkeypatch, capsys):
    monkeypatch.delenv("NEARFIELD_ENCODER")
    monkeypatch.setattr(_encoder_selection, "MAX_AUTOMATIC_TOKENS", 1000)
    assert TableVectorizer(encoder="auto", verbose=True).fit(frame).encoder_ is None
    assert "encoder: none, since about" in capsys.readouterr().err


def test_language_identification():
    assert is_english(ENGLISH)
    assert is_english([text + " 😂 12€" for text in ENGLISH] + GERMAN[:1])
    assert not is_english(GERMAN)
    assert not is_english(ENGLISH + ["บัตรของฉันอยู่ที่ไหน"] * 4)


def test_embed_command_equals_python_and_its_files_can_be_mapped(directory, frame, tmp_path):
    frame.assign(id=range(80)).to_csv(source := tmp_path / "in.csv", index=False)
    paths = [tmp_path / f"out.{suffix}" for suffix in ("npy", "parquet", "csv")]
    options = [f"--encoder={directory}", "--prompt=query: ", *(f"-o{path}" for path in paths)]
    assert main(["embed", "-q", str(source), *options]) == 0
    expected = (
        DatasetMap(encoder=SentenceEncoder(directory, prompt="query: ")).fit(source).features_
    )
    assert np.array_equal(np.load(paths[0]), expected)
    for path in paths[1:]:
        assert np.array_equal(np.stack(read(path)["vector"]).astype(np.float32), expected)
        roles = {"text": "covered by the vectors", "id": "identifier", "vector": "vector"}
        assert DatasetMap().fit(path).roles_ == roles
    assert main(["embed", "-q", str(source), "-o", str(source)]) == 1
    assert main(["embed", "-q", str(source), "-o", str(tmp_path / "out.html")]) == 1


@pytest.fixture
def hub(directory):
    """Serve the tiny model under every name on loopback, and record the requests."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests.append(f"{self.requestline} {self.headers}")
            if self.path.startswith("/api/models/"):
                files = [
                    {"rfilename": str(path.relative_to(directory)), "size": 10**6}
                    for path in directory.rglob("*.*")
                ]
                content = json.dumps({"id": "a/b", "sha": COMMIT, "siblings": files}).encode()
            elif "/resolve/" in self.path:
                content = (directory / self.path.split("/", 5)[5]).read_bytes()
            else:
                return self.send_error(404)
            self.send_response(200)
            self.send_header("X-Repo-Commit", COMMIT)
            self.send_header("ETag", f'"{abs(hash(content))}"')
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            return self.wfile.write(content * (self.command == "GET"))

        def do_HEAD(self):
            self.do_GET()

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def run_embed(hub, directory, texts, *options):
    """Run the command in a new process, since huggingface_hub reads its settings on import."""
    (directory / "in.txt").write_text("\n".join(texts), "utf-8")
    environment = {key: value for key, value in os.environ.items() if not key.startswith("HF_")}
    environment |= {"HF_HOME": str(directory / "cache"), "NEARFIELD_ENCODER": "", "no_proxy": "*"}
    environment["HF_ENDPOINT"] = f"http://127.0.0.1:{hub.server_port}"
    command = [sys.executable, "-m", "nearfield", "embed", "in.txt", "--format=lines", "-oout.npy"]
    return subprocess.run(
        [*command, *options], cwd=directory, env=environment, capture_output=True, text=True
    )


def test_auto_announces_download_sends_no_text_and_then_works_offline(hub, directory, tmp_path):
    (directory / "pytorch_model.bin").write_bytes(b"a pickle")
    stderr = run_embed(hub, tmp_path, GERMAN).stderr
    model = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    assert stderr.index(f"encoder: {model}") < stderr.index(f"downloading {model} (6 MB)")
    assert not any("Karte" in request or ".bin" in request for request in hub.requests)
    expected, hub.requests = np.load(tmp_path / "out.npy"), []
    assert run_embed(hub, tmp_path, GERMAN, "-q").stderr == ""
    assert np.array_equal(np.load(tmp_path / "out.npy"), expected)
    assert hub.requests == []


def test_without_network_auto_continues_and_named_encoder_fails(hub, tmp_path):
    hub.shutdown()
    hub.server_close()
    process = run_embed(hub, tmp_path, ENGLISH)
    assert process.returncode == 0
    assert "all-MiniLM-L6-v2 is not cached" in process.stderr
    assert "continuing without an encoder" in process.stderr
    process = run_embed(hub, tmp_path, ENGLISH, "-q", "--encoder", "all-MiniLM-L6-v2")
    assert (process.returncode, len(process.stderr.splitlines())) == (1, 1)


def test_unsupported_model_is_rejected_before_its_weights_are_downloaded(hub, directory, tmp_path):
    update_json(directory / "config.json", model_type="mpnet")
    assert "model_type is 'mpnet'" in run_embed(hub, tmp_path, ENGLISH, "--encoder=a/b").stderr
    assert not any("safetensors" in request for request in hub.requests)
