"""Word vectors, tokenization, classifiers and topics. The size is the number of words or texts."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from nearfield.text import LatentDirichletAllocation, TextClassifier, WordVectors, tokenize

from ...case import Workloads
from ...data.corpora import LABEL_PREFIX
from ...data.datasets import sample_glosses
from .registry import register_benchmark

if TYPE_CHECKING:
    from gensim.models import KeyedVectors

SIZES = 100, 30_000, 300_000


def _generate_vectors(word_count: int) -> WordVectors:
    matrix = np.random.default_rng(0).standard_normal((word_count, 100), np.float32)
    return WordVectors([f"word{index}" for index in range(word_count)], matrix)


def _convert_to_gensim(vectors: WordVectors) -> KeyedVectors:
    from gensim.models import KeyedVectors

    keyed_vectors = KeyedVectors(100)
    keyed_vectors.add_vectors(list(vectors.words), vectors.matrix)
    return keyed_vectors


@register_benchmark("gensim", *SIZES)
def prepare_look_up_words(word_count: int) -> Workloads:
    vectors = _generate_vectors(word_count)
    queries = np.random.default_rng(0).choice(vectors.words, 1000).tolist()
    yield lambda: [vectors[word] for word in queries]
    keyed_vectors = _convert_to_gensim(vectors)
    yield lambda: [keyed_vectors[word] for word in queries]


@register_benchmark("gensim", *SIZES)
def prepare_most_similar(word_count: int) -> Workloads:
    vectors = _generate_vectors(word_count)
    yield lambda: vectors.most_similar("word7")
    keyed_vectors = _convert_to_gensim(vectors)
    yield lambda: keyed_vectors.most_similar("word7")


def _prepare_save_and_load(word_count: int, path: str) -> Workloads:
    vectors, is_binary = _generate_vectors(word_count), path.endswith(".bin")

    def round_trip_nearfield() -> None:
        vectors.save(path)
        WordVectors.load(path)

    yield round_trip_nearfield
    keyed_vectors = _convert_to_gensim(vectors)

    def round_trip_gensim() -> None:
        keyed_vectors.save_word2vec_format(path, binary=is_binary)
        keyed_vectors.load_word2vec_format(path, binary=is_binary)

    yield round_trip_gensim


@register_benchmark("gensim", 100, 3000, 30_000)
def prepare_text_file(word_count: int) -> Workloads:
    return _prepare_save_and_load(word_count, "vectors.txt")


@register_benchmark("gensim", *SIZES)
def prepare_binary_file(word_count: int) -> Workloads:
    return _prepare_save_and_load(word_count, "vectors.bin")


@register_benchmark("gensim", 10, 5000, 50_000)
def prepare_tokenize(text_count: int) -> Workloads:
    texts = sample_glosses(text_count).X
    yield lambda: list(map(tokenize, texts))
    from gensim.utils import simple_preprocess

    yield lambda: list(map(simple_preprocess, texts))


@register_benchmark("fastText", 1, 1000)
def prepare_predict_singly(text_count: int) -> Workloads:
    glosses = sample_glosses(5000)
    examples = zip(glosses.y, glosses.X, strict=True)
    lines = [f"{LABEL_PREFIX}{label} {text}\n" for label, text in examples]
    Path("train.txt").write_text("".join(lines))
    TextClassifier(tokenizer="whitespace").fit("train.txt").save("model.bin")
    batches = [[text] for text in glosses.X[:text_count]]
    classifier = TextClassifier.load("model.bin")
    yield lambda: list(map(classifier.predict, batches))
    import fasttext

    fasttext_model = fasttext.load_model("model.bin")
    yield lambda: list(map(fasttext_model.predict, batches))


@register_benchmark("tomotopy", 100, 2000, 20_000)
def prepare_many_topics(text_count: int) -> Workloads:
    documents = list(filter(None, map(tokenize, sample_glosses(text_count).X)))
    model = LatentDirichletAllocation(400, max_iter=50, random_state=0)
    yield lambda: model.fit(documents)
    import tomotopy

    def train_tomotopy() -> None:
        peer = tomotopy.LDAModel(k=400, corpus=None, seed=0)
        peer.optim_interval = 0  # keep the priors fixed
        for words in documents:
            peer.add_doc(words)
        peer.train(50, workers=2)

    yield train_tomotopy
