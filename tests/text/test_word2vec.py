import bz2
import gzip
import lzma
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from helpers import make_topic_texts, run_python
from nearfield.text import TextClassifier, TextEmbedder, Word2Vec, WordVectors

TEXTS = make_topic_texts(6000)[0]
MODEL_OPTIONS = {
    "skip-gram": {},
    "CBOW": {"architecture": "cbow"},
    "hierarchical": {"loss": "hierarchical"},
    "hierarchical CBOW": {"architecture": "cbow", "loss": "hierarchical"},
    "subwords": {"subwords": (2, 4), "buckets": 20_000},
    "CBOW with subwords": {"architecture": "cbow", "subwords": (2, 4), "buckets": 20_000},
}
for_each_model = pytest.mark.parametrize("options", MODEL_OPTIONS.values(), ids=MODEL_OPTIONS)


def make_small_model(**options):
    return Word2Vec(**{"vector_size": 20, "epochs": 5, "random_state": 0, "n_jobs": 2, **options})


def compute_topic_purity(vectors, words=None):
    """Return the fraction of the five nearest neighbors of topic words that have the same topic."""
    words = words or [word for word in vectors if word[0] == "t"]
    neighbors = vectors.most_similar_batch(words, 5).words
    return np.mean(
        [
            [other[:2] == word[:2] for other in row]
            for word, row in zip(words, neighbors, strict=True)
        ]
    )


@pytest.mark.kernels
@for_each_model
@pytest.mark.parametrize("n_jobs", [1, 3])
def test_fit_clusters_words_by_topic_and_is_reproducible(options, n_jobs):
    first, second = (make_small_model(**options, n_jobs=n_jobs).fit(TEXTS) for _ in range(2))
    assert compute_topic_purity(first.vectors_) > 0.97
    assert first.vectors_.matrix.tobytes() == second.vectors_.matrix.tobytes()
    assert first.losses_ == second.losses_
    assert len(first.losses_) == 5
    assert first.losses_[-1] < first.losses_[0]


def test_multithreaded_loss_matches_single_threaded_loss():
    serial, parallel = (
        make_small_model(n_jobs=n_jobs, epochs=8).fit(TEXTS * 10) for n_jobs in (1, 40)
    )
    assert parallel.losses_[-1] < 1.03 * serial.losses_[-1]
    assert compute_topic_purity(parallel.vectors_) > 0.97


def test_default_parameters_separate_topics_in_tiny_corpus():
    assert (
        compute_topic_purity(
            Word2Vec(random_state=0).fit(make_topic_texts(300, vocabulary_size=10)[0]).vectors_
        )
        > 0.97
    )


def write_file(name, data):
    Path(name).write_bytes(data)
    return name


CORPUS_BYTES = "\n".join(TEXTS[:500]).encode()
SOURCES = {
    "no final newline": lambda: write_file("a.txt", CORPUS_BYTES),
    "BOM and CRLF": lambda: Path(
        write_file("a.txt", b"\xef\xbb\xbf" + CORPUS_BYTES.replace(b"\n", b"\r\n") + b"\r\n")
    ),
    "CR": lambda: write_file("a.txt", CORPUS_BYTES.replace(b"\n", b"\r")),
    "gzip": lambda: write_file("a.txt.gz", gzip.compress(CORPUS_BYTES)),
    "bz2": lambda: write_file("a.BZ2", bz2.compress(CORPUS_BYTES)),
    "xz": lambda: write_file("a.xz", lzma.compress(CORPUS_BYTES)),
    "raw text": lambda: [text.upper().replace(" ", ", ") + "!" for text in TEXTS[:500]],
    "generator": lambda: (text for text in TEXTS[:500]),
    "token lists": lambda: (text.split() for text in TEXTS[:500]),
    "token iterators": lambda: (iter(text.split()) for text in TEXTS[:500]),
    "array": lambda: np.array(TEXTS[:500]),
    "Series": lambda: pd.Series(TEXTS[:500]),
    "DataFrame": lambda: pd.DataFrame({"text": TEXTS[:500]}),
}


@pytest.mark.parametrize("make_source", SOURCES.values(), ids=SOURCES)
def test_vectors_are_identical_for_every_corpus_format(make_source):
    expected, actual = (
        make_small_model().fit(corpus).vectors_ for corpus in (TEXTS[:500], make_source())
    )
    assert actual.words == expected.words
    assert np.array_equal(actual.matrix, expected.matrix)


def test_fit_uses_explicit_encoding_without_detection():
    path = write_file("a.txt", "café thé\n".encode("cp1252") * 5)
    assert make_small_model().fit(path, encoding="cp1252").vectors_.words == ["café", "thé"]
    with pytest.raises(ValueError, match=r"a\.txt is not utf-8"):
        make_small_model().fit(path)
    with pytest.raises(ValueError, match="NUL"):
        make_small_model().fit(write_file("b.txt", CORPUS_BYTES.decode().encode("utf-16-le")))


def test_token_lists_and_whitespace_tokens_are_not_normalized():
    assert make_small_model().fit([["New York", "U.S."]] * 5).vectors_.words == ["New York", "U.S."]
    vectors = make_small_model(tokenizer="whitespace").fit(["Hello, World"] * 5).vectors_
    assert vectors.words == ["Hello,", "World"]
    assert "hello," not in vectors


@pytest.mark.parametrize("use_file", [False, True])
def test_fit_trains_every_word_of_very_long_line(use_file):
    suffix = " ".join(np.random.default_rng(0).choice(["x1", "x2"], 500)) + " " + "y1 y2 " * 250
    line = (" ".join(TEXTS) + " ") * 28 + suffix
    model = make_small_model(epochs=1, vector_size=8).fit(
        write_file("a.txt", line.encode()) if use_file else [line]
    )
    assert model.vectors_.counts.sum() == len(line.split()) > 2_000_000
    assert np.abs(model._state.output).max(axis=1).min() > 0


def test_peak_memory_is_independent_of_corpus_size():
    code = """
        import itertools, resource, sys
        from helpers import make_topic_texts
        from nearfield.text import Word2Vec
        text = " ".join(make_topic_texts(1000)[0])
        peaks = []
        for copies in (200, 2000):  # 24 million token IDs occupy 96 MB
            model = Word2Vec("cbow", vector_size=1, epochs=1, sample=1e-6, n_jobs=2)
            model.fit(itertools.repeat(text, copies))
            peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
        print((peaks[1] - peaks[0]) / (1e6 if sys.platform == "darwin" else 1e3))
    """
    assert float(run_python(code)) < 30


def test_subwords_provide_vectors_for_unknown_words():
    vectors = make_small_model(subwords=(2, 4)).fit(TEXTS).vectors_
    assert "t2w999" not in vectors
    assert compute_topic_purity(vectors, ["t2w999", "t0wx"]) == 1
    assert np.array_equal(vectors["T2W999!"], vectors["t2w999"])
    with pytest.raises(KeyError, match="subwords"):
        vectors["жж"]


@for_each_model
def test_partial_fit_adds_words_and_preserves_existing_words(options):
    model = make_small_model(**options).fit(TEXTS)
    before, old_matrix = model.vectors_, model.vectors_.matrix.copy()
    # The new words outnumber the existing ones, so the Huffman tree is extended in two passes.
    new_texts = make_topic_texts(9000, topic_count=9, seed=1)[0]
    new_texts = [text for text in new_texts if "t0w" not in text]
    unpickled = pickle.loads(pickle.dumps(model))
    model.save("model.nf")
    after = model.partial_fit(new_texts).vectors_
    assert after.words[: len(before)] == before.words
    assert "t8w1" in after
    assert compute_topic_purity(after) > 0.95
    assert after.counts[after.index("any1")] == " ".join(TEXTS + new_texts).split().count("any1")
    assert len(model.losses_) == 10
    assert np.array_equal(before.matrix, old_matrix)
    if "subwords" not in options:
        assert np.array_equal(after["t0w1"], before["t0w1"])
    for copy in (unpickled, Word2Vec.load("model.nf").set_params(n_jobs=2)):
        assert np.array_equal(copy.partial_fit(new_texts).vectors_.matrix, after.matrix)


def test_failed_partial_fit_does_not_modify_model():
    model = make_small_model().fit(TEXTS[:500])
    before = model.vectors_
    with pytest.raises(ValueError, match="vector_size must not change"):
        model.set_params(vector_size=8).partial_fit(TEXTS)
    with pytest.raises(ValueError, match="no known word"):
        model.set_params(vector_size=20).partial_fit(["nothing like it"])
    assert model.vectors_ is before


@for_each_model
def test_divergence_error_reports_learning_rate(options):
    with pytest.raises(ValueError, match="learning_rate=1000"):
        make_small_model(**options, learning_rate=1000).fit(TEXTS)


@pytest.mark.parametrize(
    ("corpus", "options", "message"),
    [
        (["same same same"] * 9, {}, "at least two words"),
        ([], {}, "at least two words"),
        (["each word once"], {}, "lower min_count"),
        (["a b", float("nan")], {}, "text 1 is nan"),
        ([["a", 7]], {}, "text 0 contains 7"),
        ([b"a b"], {}, "text 0 is b'a b'"),
        (pd.DataFrame({"a": ["x"], "b": ["y"]}), {}, "pass the column"),
        (7, {}, "list of texts"),
        ("missing.txt", {}, "missing.txt"),
        (TEXTS, {"architecture": "sg"}, "architecture"),
        (TEXTS, {"loss": "softmax"}, "loss"),
        (TEXTS, {"subwords": (6, 3)}, "subwords"),
        (TEXTS, {"subwords": 3}, "subwords"),
        (TEXTS, {"window": 0}, "window"),
        (TEXTS, {"vector_size": 0}, "vector_size"),
        (TEXTS, {"learning_rate": 0}, "learning_rate"),
        (TEXTS, {"tokenizer": str.split}, "tokenizer"),
    ],
)
def test_fit_rejects_invalid_input(corpus, options, message):
    with pytest.raises((ValueError, TypeError, FileNotFoundError), match=message):
        make_small_model(**options).fit(corpus)


def test_fit_propagates_exception_from_generator():
    with pytest.raises(ZeroDivisionError):
        make_small_model().fit(f"{1 / divisor}" for divisor in (1, 0))


def test_fit_reports_missing_temporary_directory(monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", "nowhere")
    with pytest.raises(OSError, match=r"nowhere \(TMPDIR"):
        make_small_model().fit(TEXTS)


def test_model_supports_clone_and_raises_if_not_fitted():
    model = Word2Vec("cbow", subwords=(3, 6))
    assert repr(clone(model)) == "Word2Vec(architecture='cbow', subwords=(3, 6))"
    with pytest.raises(ValueError, match="not fitted"):
        model.save("model.nf")


def test_fit_warns_if_corpus_has_no_context_words():
    with pytest.warns(UserWarning, match="vectors are untrained"):
        Word2Vec(vector_size=4).fit(["cat", "dog"] * 10)


def test_invalid_random_state_does_not_consume_generator():
    corpus = iter(["a b"] * 10)
    with pytest.raises(ValueError, match="random_state"):
        Word2Vec(random_state=-1).fit(corpus)
    assert len(list(corpus)) == 10


def test_save_accepts_subwords_as_array(tmp_path):
    Word2Vec(vector_size=4, subwords=np.array([2, 3])).fit(TEXTS[:200]).save(tmp_path / "m.nf")
    assert Word2Vec.load(tmp_path / "m.nf").subwords == (2, 3)


def test_fit_reads_multiple_paths_in_order():
    paths = [Path("b.txt"), Path("a.txt.gz")]
    paths[0].write_text("\n".join(TEXTS[:300]))
    paths[1].write_bytes(gzip.compress("\n".join(TEXTS[300:600]).encode()))
    expected = make_small_model().fit(TEXTS[:600]).vectors_.matrix
    for corpus in (paths, iter(paths)):
        assert np.array_equal(make_small_model().fit(corpus).vectors_.matrix, expected)
    with pytest.raises(TypeError, match="item 1 is not a Path"):
        make_small_model().fit([paths[0], "some text"])


def test_fit_warns_if_text_is_file_name():
    Path("a.txt").touch()
    with pytest.warns(UserWarning, match=r"'a\.txt' names a file") as records:
        make_small_model(min_count=1).fit(["a.txt", "b.txt"])
    assert records[0].filename == __file__
    make_small_model().fit(["Too long for a name. " * 500, "a.txt"])


@pytest.mark.parametrize(
    "call",
    [
        lambda: Word2Vec(phrases="no").fit(TEXTS),
        lambda: Word2Vec(verbose="no").fit(TEXTS),
        lambda: TextEmbedder(fold_digits="no").fit(TEXTS),
        lambda: WordVectors.load("a.nf", mmap="no"),
        lambda: TextClassifier.load("a.nf", mmap="no"),
    ],
)
def test_boolean_parameters_reject_strings(call):
    with pytest.raises(TypeError, match="must be True or False; got 'no'"):
        call()


def test_gensim_idioms_work_or_raise_explanatory_errors():
    with pytest.raises(TypeError, match="pass the corpus to fit"):
        Word2Vec([["a", "b"]], vector_size=10)
    with pytest.raises(ValueError, match="negative must be from 1"):
        make_small_model(negative=0).fit(TEXTS)
    vectors = make_small_model(loss="hierarchical", negative=0).fit(TEXTS[:300]).vectors_
    with pytest.raises(TypeError, match=r"words\[row\]"):
        vectors.index(0)
    Path("gensim.model").write_bytes(pickle.dumps({}))
    with pytest.raises(ValueError, match="save_word2vec_format"):
        WordVectors.load("gensim.model")
