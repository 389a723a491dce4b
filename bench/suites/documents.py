"""The quality of text embeddings and of `fill_labels`. Names are COLLECTION/TASK."""

import re
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.sparse import hstack
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer

from nearfield.neighbors import KnnGraph, knn_graph
from nearfield.semi_supervised import LabelPropagation, SemiSupervisedNB, fill_labels
from nearfield.supervised import LinearSVC, LogisticRegression
from nearfield.text import TextEmbedder, tokenize

from ..adapters.semi_supervised import (
    Method,
    create_trials,
    predict_supervised,
    predict_transductive,
)
from ..case import Case, create_implementation
from ..data.datasets import Dataset, DatasetLoader, Matrix, get_text_loaders
from ..scores.supervised import score_trials
from ..scores.text import score_embeddings

LABELED_COUNT, TRIAL_COUNT = 100, 10


@dataclass(frozen=True)
class TextFeatures(Dataset):
    """The embeddings `X` of `texts`, and the input of each baseline."""

    texts: list[str]
    graph: KnnGraph
    standardized: np.ndarray
    word_occurrences: Matrix
    tfidf: Matrix


# After fill_labels come single public estimators, as baselines.
METHODS: dict[str, Method] = {
    "fill_labels": lambda data, y: fill_labels(data.X, y, texts=data.texts).labels,
    "label propagation": lambda data, y: predict_transductive(LabelPropagation(), data.graph, y),
    "logistic regression": lambda data, y: predict_supervised(
        LogisticRegression(C=10, tol=1e-4), data.standardized, y
    ),
    "naive Bayes with EM": lambda data, y: (
        SemiSupervisedNB(max_iter=10).fit(data.word_occurrences, y).predict(data.word_occurrences)
    ),
    "SVM on words": lambda data, y: predict_supervised(LinearSVC(tol=0.01), data.tfidf, y),
}


def build_cases() -> dict[str, Case]:
    embedders = {
        method: create_implementation(partial(_embed_texts, method=method))
        for method in ("lsa", "words", "both")
    }
    cases = {}
    for name, load_texts in get_text_loaders(5000).items():
        cases[f"{name}/embedding"] = Case(name, load_texts, embedders, score_embeddings)
        cases[f"{name}/labeling"] = Case(
            f"{name} with {LABELED_COUNT} labels",
            partial(_load_features, load_texts),
            create_trials(METHODS, LABELED_COUNT, TRIAL_COUNT),
            score_trials,
        )
    return cases


def _embed_texts(dataset: Dataset, n_jobs: int, method: str) -> np.ndarray:
    return TextEmbedder(method=method).fit_transform(dataset.X)


def _load_features(load_texts: DatasetLoader) -> TextFeatures:
    dataset = load_texts()
    X = TextEmbedder(method="both").fit_transform(dataset.X)
    centered = X - X.mean(axis=0, dtype=np.float64)
    standardized = (centered / np.sqrt(np.square(centered).sum() / len(X))).astype(np.float32)
    vectorizer = CountVectorizer(analyzer=_tokenize_with_folded_digits, binary=True)
    words = vectorizer.fit_transform(dataset.X)
    tfidf = TfidfTransformer().fit_transform(hstack([words, _find_repeated_numbers(dataset.X)]))
    return TextFeatures(X, dataset.y, dataset.X, knn_graph(X), standardized, words, tfidf)


def _fold_digits(word: str) -> str:
    return re.sub("[0-9]", "0", word)


def _tokenize_with_folded_digits(text: str) -> list[str]:
    return list(map(_fold_digits, tokenize(text)))


def _find_repeated_numbers(texts: list[str]) -> Matrix:
    """Return binary features of the words that have digits and occur in at least two texts."""
    vectorizer = CountVectorizer(analyzer=tokenize, binary=True, min_df=2)
    occurrences = vectorizer.fit_transform(texts)
    has_digits = [word != _fold_digits(word) for word in vectorizer.get_feature_names_out()]
    return occurrences[:, np.flatnonzero(has_digits)]
