"""Fuzz targets. For any bytes, loading must either raise ValueError or return a usable model.

The functions write their files to the current directory.
"""

import copy
import struct
import unicodedata
import warnings
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nearfield.text import TextClassifier, Word2Vec, WordVectors, _native_format, tokenize

REGRESSIONS = Path(__file__).parent / "regressions"
FIXTURES = Path(__file__).parents[1] / "text/fixtures"
# The first byte of a saved input of the "native" target indexes this tuple, so it must not change.
NATIVE_SEED_NAMES = ("1-classifier.nf", "1-vectors.nf", "1-word2vec.nf")
TEXTS = ["good film", "bad film", "good new york", "bad é"] * 5
EDGE_CASE_VALUES = [
    *(None, True, -1, 0, 1, 3, 2**31, 2**64, 0.5, float("nan")),
    *("", "words", "hierarchical", "vectors", "classifier", "lists", "indicator"),
    *([], [0], [[]], ["a", "a"], {}, {"": 1}),
]


def try_load_model(model_class, data):
    Path("model").write_bytes(data)
    with suppress(ValueError), warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        return model_class.load("model")


def check_vectors(vectors):
    assert np.isfinite(vectors.matrix).all()
    assert len(vectors.words) == len(vectors.matrix)
    vectors.most_similar(vectors.words[0])
    with suppress(KeyError):
        assert not np.isnan(vectors["films"]).any()
    vectors.save("resaved.nf")
    assert WordVectors.load("resaved.nf").words == vectors.words


def check_classifier(classifier):
    repr(classifier)
    with suppress(ValueError):  # weights may be so large that their products are not finite
        assert np.isfinite(classifier.predict_proba(TEXTS[:4])).all()
        classifier.predict(TEXTS[:4])
    classifier.save("resaved.nf")
    TextClassifier.load("resaved.nf")


def check_word2vec(model):
    check_vectors(model.vectors_)
    # The loaded parameters may be invalid for training.
    with suppress(ValueError, TypeError), warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        model.set_params(epochs=1, n_jobs=1).partial_fit(TEXTS)


def check_file(data, model_classes=(WordVectors, TextClassifier)):
    checks = {
        WordVectors: check_vectors,
        TextClassifier: check_classifier,
        Word2Vec: check_word2vec,
    }
    for model_class in model_classes:
        if (model := try_load_model(model_class, data)) is not None:
            checks[model_class](model)


def make_vector_seeds():
    vectors = WordVectors(["a", "é", "b"], [[1, -2.5], [1e-9, 3e9], [0, 0]])
    for name in ("seed.txt", "seed.bin"):
        vectors.save(name)
        yield Path(name).read_bytes()
    yield b"\xef\xbb\xbfthe 0.1 +2 3e-1\r\nnew york -.5 1. 7 \r\n"


def make_fasttext_seeds():
    for loss in ("softmax", "hierarchical"):
        options = {"subwords": (3, 3), "word_ngrams": 2, "buckets": 5, "random_state": 0}
        model = TextClassifier(1, tokenizer="whitespace", loss=loss, **options)
        model.fit(TEXTS, [1, 0, 2, 0] * 5).save("seed.bin")
        yield Path("seed.bin").read_bytes()
    # A pruned .ftz of one word, label, bucket and dimension, with quantized norms.
    quantizer = struct.pack("<4i", 1, 1, 1, 1) + np.linspace(0, 1, 256, dtype="<f4").tobytes()
    yield b"".join(
        [
            struct.pack("<14id", 793712314, 12, 1, 5, 5, 1, 5, 2, 3, 3, 7, 2, 3, 100, 1e-4),
            struct.pack("<3i2q", 2, 1, 1, 9, 1),
            b"good" + struct.pack("<xq?", 5, False) + b"__label__a" + struct.pack("<xq?", 4, True),
            struct.pack("<2i??2qi", 3, 0, True, True, 2, 1, 2) + b"\1\2" + quantizer,
            b"\3\4" + quantizer + struct.pack("<?2qf", False, 1, 1, 0.5),
        ]
    )


@cache
def read_native_seeds():
    return [_native_format.read_native(FIXTURES / name) for name in NATIVE_SEED_NAMES]


def iterate_entries(value):
    """Yield each (container, key) in nested dicts and lists."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from iterate_entries(value[key])


def check_native_edits(data):
    """Apply `data` as a list of edits to a model, since checksums would reject raw mutations."""
    fields, arrays = copy.deepcopy(read_native_seeds()[sum(data[:1]) % len(read_native_seeds())])
    edits = data[1 : 1 + (len(data) - 1) // 4 * 4][:32]
    for operation, item_index, offset, value in struct.iter_unpack("<BBBb", edits):
        entries, name = list(iterate_entries(fields)), sorted(arrays)[item_index % len(arrays)]
        (container, key), array = entries[item_index % len(entries)], arrays[name]
        match operation % 6:
            case 0:
                container[key] = copy.deepcopy(EDGE_CASE_VALUES[value % len(EDGE_CASE_VALUES)])
            case 1:
                del container[key]
            case 2:
                del arrays[name]
                arrays[name + "?"] = array
            case 3:
                arrays[name] = array[:offset] if value % 2 else array[..., :offset]
            case 4 if array.size:
                array.view(np.int8).flat[offset % array.nbytes] = value
            case 5 if array.size:
                array.flat[offset % array.size] = np.array(value).astype(array.dtype)
        arrays = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    _native_format.write_native(Path("edited.nf"), _native_format.Content(fields, arrays))
    check_native_file(Path("edited.nf").read_bytes())


def check_native_file(data):
    check_file(data, (WordVectors, TextClassifier, Word2Vec))


def check_tokens(data):
    text = data.decode(errors="surrogateescape")
    tokens = tokenize(text)
    assert all(token and not any(map(str.isspace, token)) for token in tokens)
    assert sum(map(len, tokens)) <= len(unicodedata.normalize("NFC", text))
    tokenize(text, "whitespace")
    Path("labeled.txt").write_bytes(data)
    with suppress(ValueError), warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        options = {"subwords": (1, 3), "word_ngrams": 2, "buckets": 50, "epochs": 1, "n_jobs": 1}
        TextClassifier(2, **options).fit("labeled.txt").predict([text])


class Target(NamedTuple):
    check_input: Callable[[bytes], None]
    make_seeds: Callable[[], Iterable[bytes]]


TARGETS = {
    "vectors": Target(lambda data: check_file(data, [WordVectors]), make_vector_seeds),
    "fasttext": Target(check_file, make_fasttext_seeds),
    "native": Target(
        check_native_edits, lambda: [bytes([index, 0, 0, 0, 4]) for index in range(3)]
    ),
    "native_file": Target(
        check_native_file, lambda: [(FIXTURES / name).read_bytes() for name in NATIVE_SEED_NAMES]
    ),
    "tokens": Target(
        check_tokens,
        lambda: ["__label__a ΟΔΟΣ, İȺ 東京👍\r\n__label__b co\xadop e\u0301\n".encode()],
    ),
}
