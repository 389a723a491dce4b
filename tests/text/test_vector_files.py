import gzip
import struct
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from helpers import get_data_path
from nearfield.text import WordVectors, _binary_reader

WORDS = ["the", "größe", "1999", "</s>"]
MATRIX = np.array([[0.5, -1], [1e-5, 2], [3, 4.25], [0, 1e10]], np.float32)
ROWS = "the 0.5 -1\ngröße 1e-05 2\n1999 3 4.25\n</s> 0 1E+10\n".encode()


def make_binary_file(row_terminator=b"\n", words=WORDS):
    names = [word if isinstance(word, bytes) else word.encode() for word in words]
    return b"4 2\n" + b"".join(
        name + b" " + row.tobytes() + row_terminator
        for name, row in zip(names, MATRIX, strict=True)
    )


def load_bytes(data, name="vectors", **options):
    Path(name).write_bytes(data)
    return WordVectors.load(name, **options)


FILE_CONTENTS = {
    "word2vec text": b"4 2\n" + ROWS,
    "trailing spaces": b"4 2 \n" + ROWS.replace(b"\n", b" \n"),
    "Windows": b"\xef\xbb\xbf" + (b"4 2\n" + ROWS).replace(b"\n", b"\r\n"),
    "GloVe": ROWS,
    "GloVe with a BOM and no final newline": b"\xef\xbb\xbf" + ROWS.strip(),
    "tabs and blank lines": b"\n" + ROWS.replace(b" ", b"\t").replace(b"\n", b"\n\n"),
    "binary": make_binary_file(),
    "binary without newlines": make_binary_file(b""),
}


@pytest.mark.parametrize("block_bytes", [3, 2**20])
@pytest.mark.parametrize("data", FILE_CONTENTS.values(), ids=FILE_CONTENTS)
def test_load_reads_each_format_plain_compressed_and_with_limit(data, block_bytes, monkeypatch):
    monkeypatch.setattr(_binary_reader, "BLOCK_BYTES", block_bytes)
    for vectors in (load_bytes(data), load_bytes(gzip.compress(data), "vectors.gz")):
        assert vectors.words == WORDS
        assert np.array_equal(vectors.matrix, MATRIX)
    assert load_bytes(data, limit=2).words == WORDS[:2]


def test_glove_token_may_contain_spaces():
    vectors = load_bytes(b". . . 1 2\nroute 66 3 4\na 5 6\nb 7 8\n")
    assert vectors.words == [". . .", "route 66", "a", "b"]
    vectors.save("copy.txt")
    assert WordVectors.load("copy.txt")["route 66"].tolist() == [3, 4]
    with pytest.raises(ValueError, match=r"cannot store '\. \. \.'"):
        vectors.save("copy.bin")
    assert not Path("copy.bin").exists()


def test_words_with_truncated_utf8_are_distinct_and_support_lookup():
    vectors = load_bytes(make_binary_file(words=[b"caf\xc3", b"caf\xc4", "a", "b"]))
    assert vectors.words[:2] == ["caf\\xc3", "caf\\xc4"]
    assert np.array_equal(vectors[vectors.words], MATRIX)


def test_load_uses_first_vector_of_duplicate_word():
    with pytest.warns(UserWarning, match="has 1 duplicate"):
        assert load_bytes(b"a 1 2\nb 3 4\na 5 6\n").matrix.tolist() == [[1, 2], [3, 4]]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])
@given(st.data(), st.sampled_from(["v.txt", "v.vec.xz", "v.bin", "v.bin.gz", "v.nf", "v.nf.bz2"]))
def test_save_and_load_round_trip_is_bit_exact(data, name):
    letters = st.characters(codec="utf-8", min_codepoint=33)
    words = data.draw(st.lists(st.text(letters, min_size=1), min_size=1, max_size=6, unique=True))
    numbers = st.floats(-(2.0**100), 2.0**100, width=32)
    matrix = data.draw(
        arrays(np.float32, (len(words), data.draw(st.integers(1, 5))), elements=numbers)
    )
    WordVectors(words, matrix).save(name)
    reloaded = WordVectors.load(name)
    assert reloaded.words == words
    assert reloaded.matrix.tobytes() == matrix.tobytes()


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "not in a known format"),
        (b"just some words\nand more\n", "not in a known format"),
        (ROWS.decode().encode("utf-16"), "not UTF-8"),
        (b"0 2\n", "no vectors"),
        (b"5 2\n" + ROWS, "4 rows, but its header declares 5"),
        (b"3 2\n" + ROWS, "more than the 3 rows"),
        (b"4 1\n" + ROWS, "declares 1 values per row"),
        (b"4 3\n" + ROWS, "line 2 has too few"),
        (ROWS + b"x 1\n", "line 5 has too few"),
        (ROWS + b"x 0.1 0.2 0.3\n", "line 5 has too many"),
        (ROWS + b"x 0,5 1\n", "line 5 .* cannot be read"),
        (ROWS + b"x nan 1\n", "vector 4 contains NaN"),
        (ROWS + b"x 1e99 1\n", "vector 4 contains NaN or infinity"),
        (make_binary_file()[:-5], "truncated"),
        (make_binary_file() + b"more 12345678", "more than the 4 rows"),
        (b"99999999999999 300\n" + make_binary_file()[4:], "truncated"),
        (b"4 99999999999\n" + ROWS, "vector size"),
        (struct.pack("<2i", 793712314, 13), "version 13"),
    ],
)
@pytest.mark.parametrize("name", ["vectors", "vectors.gz"])
def test_load_reports_cause_of_corrupt_file(data, message, name):
    with pytest.raises(ValueError, match=f"^{name} .*{message}"):
        load_bytes(gzip.compress(data) if name.endswith(".gz") else data, name)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("euclidean_vectors.bin", {"binary": True}),
        ("crime-and-punishment.vec", {}),
        ("test_glove.txt", {"no_header": True}),
    ],
)
def test_files_round_trip_with_gensim(name, options):
    load_with_gensim = pytest.importorskip("gensim.models").KeyedVectors.load_word2vec_format
    path = get_data_path(f"formats/{name}")
    expected, actual = load_with_gensim(path, **options), WordVectors.load(path)
    assert actual.words == expected.index_to_key
    assert np.array_equal(actual.matrix, expected.vectors)
    for name, is_binary in (("out.txt", False), ("out.bin", True)):
        actual.save(name)
        reloaded = load_with_gensim(name, binary=is_binary)
        assert reloaded.index_to_key == actual.words
        assert np.array_equal(reloaded.vectors, actual.matrix)
        expected.save_word2vec_format(name, binary=is_binary)
        assert np.array_equal(WordVectors.load(name).matrix, actual.matrix)


@pytest.mark.parametrize("header", [b"", b"2 2\r"])
def test_load_rejects_carriage_return_line_endings(tmp_path, header):
    path = tmp_path / "vectors.txt"
    path.write_bytes(header + b"cat 1.0 0.5\rdog 0.5 1.0\r")
    with pytest.raises(ValueError, match="carriage returns"):
        WordVectors.load(path)


@pytest.mark.parametrize("limit", [None, 3, 4, 5, 6])
def test_glove_header_does_not_count_unknown_word_row(limit):
    """With -write-header 1, GloVe appends a row "<unk>" after the rows that the header counts."""
    vectors = load_bytes(b"4 2\n" + ROWS + b"<unk> 0.25 0.5\n", limit=limit)
    assert vectors.words == [*WORDS, "<unk>"][:limit]


def test_rows_after_uncounted_unknown_word_row_are_rejected():
    with pytest.raises(ValueError, match="more than the 4 rows"):
        load_bytes(b"4 2\n" + ROWS + b"<unk> 0.25 0.5\nextra 1 2\n")


def test_small_binary_file_with_bytes_that_resemble_text_round_trips():
    generator = np.random.default_rng(0)
    for _ in range(200):
        row_count, vector_size = generator.integers(1, 4, 2)
        data = generator.choice(list(b"\n\t 18.\x81"), (row_count, vector_size, 4)).astype(np.uint8)
        data[..., 3] = 0xBF  # the sign and exponent of a value near -1
        matrix = data.view("<f4")[..., 0]
        WordVectors(WORDS[:row_count], matrix).save("vectors.bin")
        assert np.array_equal(WordVectors.load("vectors.bin").matrix, matrix)


def test_text_with_decimal_commas_is_not_read_as_binary():
    """Each row has 12 bytes after its word, as 3 float32 values have."""
    with pytest.raises(ValueError, match=r"line 2 .* cannot be read"):
        load_bytes(b"2 3\na 0,1 0,2 0,3\nb 0,4 0,5 0,6\n")
