"""A fitted `TextEmbedder` as plain data, without the words that identify a single text."""

import numpy as np

from .. import _core
from ..decomposition import LSA
from ._embedder import TextEmbedder
from ._features import get_all_words
from ._native_format import Content
from ._native_state import State, get_array
from ._tokens import restore_tokenizer
from ._vectors import WordVectors


def export_embedder(embedder: TextEmbedder) -> State:
    words = get_all_words(_core.Vocabulary.from_arrays(*embedder._vocabulary_arrays))
    # The fitted order is that of first occurrence, which would spell out the first texts.
    columns = sorted(np.flatnonzero(embedder._lsa_word_weights), key=words.__getitem__)
    shared_words, vectors = [words[column] for column in columns], embedder.vectors_
    center = None if vectors is None else embedder._get_vector_center(vectors)
    if vectors is not None and embedder.vectors is None:
        rows = vectors._vocabulary.find_all(_core.Vocabulary(shared_words))
        names = [word for word, row in zip(shared_words, rows, strict=True) if row >= 0]
        vectors = WordVectors(names, vectors.matrix[rows[rows >= 0]])
    return {
        "words": shared_words,
        "idf": embedder._idf[columns],
        "unknown_idf": float(embedder._get_unknown_idf()),
        "components": None if embedder._lsa is None else embedder._lsa.components_[:, columns],
        "vectors": None if vectors is None else vectors._serialize(),
        "vector_center": center,
        "block_means": embedder._block_means,
        "block_weights": embedder._block_weights,
        "tokenizer": embedder._saved_tokenizer,
        "folds_digits": bool(embedder.fold_digits),
        "frequent_numbers": sorted(embedder._frequent_numbers),
    }


def restore_embedder(state: State) -> TextEmbedder:
    embedder = TextEmbedder(fold_digits=bool(state["folds_digits"]))
    vocabulary = _core.Vocabulary(state["words"])
    embedder._vocabulary_arrays = vocabulary.to_arrays()
    embedder._idf = embedder._lsa_word_weights = get_array(state, "idf", "f", len(vocabulary))
    embedder._unknown_idf = np.float32(state["unknown_idf"])
    embedder.vectors_ = embedder._lsa = None
    block_widths = []
    if state["vectors"] is not None:
        embedder.vectors_ = WordVectors._restore(Content(*state["vectors"]))
        block_widths.append(embedder.vectors_.vector_size)
        embedder._vector_center = get_array(state, "vector_center", "f", block_widths[0])
    if state["components"] is not None:
        embedder._lsa = LSA()
        embedder._lsa.components_ = get_array(state, "components", "f", None, len(vocabulary))
        embedder._lsa.n_features_in_ = len(vocabulary)
        block_widths.append(len(embedder._lsa.components_))
    embedder._block_means = [
        get_array({"block_means": mean}, "block_means", "f", width)
        for mean, width in zip(state["block_means"], block_widths, strict=True)
    ]
    embedder._block_weights = list(map(float, state["block_weights"]))
    embedder._n_features_out = sum(block_widths)
    restore_tokenizer(state["tokenizer"])
    embedder._saved_tokenizer = state["tokenizer"]
    embedder._frequent_numbers = frozenset(state["frequent_numbers"])
    return embedder
