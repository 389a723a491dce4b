"""Scores of sequence and topic models."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from ..case import Scores
from ..data.sequences import ChunkedSentence, load_conll_chunks

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator


def score_crf(sentences: list[ChunkedSentence], model: BaseEstimator) -> Scores:
    X, y_true = zip(*load_conll_chunks("test"), strict=True)
    y_pred = model.predict(X)
    expected, actual = _extract_chunks(y_true), _extract_chunks(y_pred)
    return {
        "accuracy": np.mean(np.concatenate(y_true) == np.concatenate(y_pred)),
        "chunk F1": 2 * len(expected & actual) / (len(expected) + len(actual)),
        "loss": getattr(model, "loss_", None) or model.training_log_.last_iteration["loss"],
    }


def score_hmm(sentences: list[np.ndarray], model: BaseEstimator) -> Scores:
    lengths = list(map(len, sentences))
    return {"-log-likelihood": -model.score(np.concatenate(sentences)[:, None], lengths)}


def score_topics(documents: list[list[str]], log_likelihood: float) -> Scores:
    return {"log-likelihood per word": log_likelihood}


def _extract_chunks(label_sequences: Iterable[Sequence[str]]) -> set[tuple[int, int, int, str]]:
    """Return the (sentence index, first token, last token, chunk type) of each chunk."""
    chunks = set()
    for sentence_index, labels in enumerate(label_sequences):
        start = 0
        for index, label in enumerate(labels):
            next_label = labels[index + 1] if index + 1 < len(labels) else "O"
            if next_label != "I" + label[1:]:
                chunks.add((sentence_index, start, index, label[2:]))
                start = index + 1
    return {chunk for chunk in chunks if chunk[3]}
