"""The native format, and corrupt model files of any format."""

import json
import pickle
import struct
import tracemalloc
import zlib
from pathlib import Path

import numpy as np
import pytest

from helpers import measure_peak_allocation
from nearfield.text import TextClassifier, Word2Vec, WordVectors

# Files in version 1 of the format. Every later release must load them.
FIXTURES = Path(__file__).parent / "fixtures"
TEXTS = ["good film", "bad film", "good new york", "bad new york"] * 5


@pytest.fixture(scope="module")
def model_files(tmp_path_factory):
    directory = tmp_path_factory.mktemp("models")
    options = {"vector_size": 2, "subwords": (3, 3), "buckets": 9, "random_state": 0}
    classifier = TextClassifier(tokenizer="whitespace", loss="hierarchical", **options)
    for name in ("classifier.nf", "classifier.bin"):
        classifier.fit(TEXTS, [1, 0, 2, 0] * 5).save(directory / name)
    Word2Vec(**options).fit(TEXTS).save(directory / "words.nf")
    return {path.name: path.read_bytes() for path in directory.iterdir()}


def load_and_query(name, data):
    Path(name).write_bytes(data)
    if name.startswith("words"):
        return Word2Vec.load(name).vectors_[["good", "film"]]
    return TextClassifier.load(name).predict_proba(TEXTS[:2])


FILE_NAMES = ["classifier.nf", "classifier.bin", "words.nf"]


@pytest.mark.parametrize("name", FILE_NAMES)
def test_load_rejects_file_truncated_at_any_offset(model_files, name):
    for length in range(len(model_files[name])):
        with pytest.raises(ValueError, match=f"^{name} cannot be loaded"):
            load_and_query(name, model_files[name][:length])


@pytest.mark.parametrize("name", ["classifier.nf", "words.nf"])
def test_load_detects_bit_flip_at_any_offset_of_native_file(model_files, name):
    for offset in range(len(model_files[name])):
        data = bytearray(model_files[name])
        data[offset] ^= 0x10
        with pytest.raises(ValueError, match=f"^{name} cannot be loaded"):
            load_and_query(name, data)


@pytest.mark.parametrize("value", [2**31 - 1, 40_000_000, -7, 0])
def test_corrupt_fasttext_file_causes_no_crash_or_large_allocation(model_files, value):
    tracemalloc.start()
    rejected_count = 0
    for offset in range(len(model_files["classifier.bin"]) - 3):
        data = bytearray(model_files["classifier.bin"])
        struct.pack_into("<i", data, offset, value)
        try:
            assert np.isfinite(load_and_query("classifier.bin", data)).all()
        except ValueError:
            rejected_count += 1
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert rejected_count > 50
    assert peak_bytes < 20e6


def replace_header(data, modify_header):
    """Return the native file `data` with its header modified, and the checksum updated."""
    length = struct.unpack_from("<I", data, 12)[0]
    header = json.loads(data[20 : 20 + length])
    modify_header(header)
    encoded_header = json.dumps(header).encode()
    prefix = (
        data[:12]
        + struct.pack("<2I", len(encoded_header), zlib.crc32(encoded_header))
        + encoded_header
    )
    return prefix + bytes(-len(prefix) % 64) + data[-(-(20 + length) // 64) * 64 :]


@pytest.mark.parametrize(
    ("modify_header", "message"),
    [
        (lambda header: header["arrays"][2].update(shape=[10**12, 2]), "declares more"),
        (lambda header: header["arrays"][0].update(dtype="|O"), "header is corrupt"),
        (lambda header: header["fields"].update(ngrams=[3, 3, 2, 2**31]), "buckets"),
        (lambda header: header["fields"].update(ngrams=[3, 3, 2, 1]), "out of bounds"),
        (lambda header: header["fields"].update(labels=[1]), r"must have shape \(1,\)"),
        (lambda header: header["fields"].pop("loss"), "'loss' is missing"),
    ],
)
def test_load_rejects_inconsistent_header(model_files, modify_header, message):
    load_and_query(
        "classifier.nf", replace_header(model_files["classifier.nf"], lambda header: None)
    )
    with pytest.raises(ValueError, match=message):
        load_and_query("classifier.nf", replace_header(model_files["classifier.nf"], modify_header))


def test_load_reports_unsupported_version_and_wrong_model_type(model_files):
    data = model_files["words.nf"]
    with pytest.raises(ValueError, match=r"version 2.*upgrade"):
        load_and_query("words.nf", data[:8] + b"\2" + data[9:])
    with pytest.raises(ValueError, match=r"use WordVectors\.load"):
        load_and_query("classifier.nf", data)


def test_memory_mapped_file_is_not_copied_and_can_be_overwritten():
    matrix = np.random.default_rng(0).standard_normal((2000, 500), np.float32)
    WordVectors(map(str, range(2000)), matrix).save("vectors.nf")

    def query_mapped_file():
        assert (
            WordVectors.load("vectors.nf", mmap=True).most_similar(matrix[7], topn=1)[0][0] == "7"
        )

    assert measure_peak_allocation(query_mapped_file) < matrix.nbytes / 4
    mapped = WordVectors.load("vectors.nf", mmap=True)
    mapped.save("vectors.nf")
    assert np.array_equal(pickle.loads(pickle.dumps(mapped)).matrix, matrix)
    mapped.save("vectors.bin")
    with pytest.raises(ValueError, match="requires the native format"):
        WordVectors.load("vectors.bin", mmap=True)


@pytest.mark.parametrize("is_pickled", [False, True])
def test_version_1_models_load_with_complete_state(is_pickled):
    if is_pickled:
        classifier, word2vec, vectors = pickle.loads((FIXTURES / "1-all.pickle").read_bytes())
    else:
        classifier = TextClassifier.load(FIXTURES / "1-classifier.nf", mmap=True)
        word2vec = Word2Vec.load(FIXTURES / "1-word2vec.nf")
        vectors = WordVectors.load(FIXTURES / "1-vectors.nf")
    expected = json.loads((FIXTURES / "1-expected.json").read_text())
    assert classifier.classes_.tolist() == ["bad", "good"]
    assert classifier.get_params()["subwords"] == (3, 4)
    assert classifier.predict_proba(["Good films!"])[0] == pytest.approx(
        expected["probabilities"], abs=1e-5
    )
    for source in (vectors, word2vec.vectors_):
        assert source[["New York", "films"]] == pytest.approx(
            np.array(expected["vectors"]), abs=1e-6
        )
    assert word2vec.phrases_ == [("new", "york")]
    assert "paris" in word2vec.partial_fit(["paris"] * 5).vectors_
