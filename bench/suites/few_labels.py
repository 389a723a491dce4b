"""Semi-supervised methods, and supervised baselines that train only on the labeled rows."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.datasets import load_digits
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import NearestCentroid

from nearfield import semi_supervised
from nearfield.supervised import LinearSVC, MultinomialNB
from nearfield.text import TextClassifier

from ..adapters.semi_supervised import (
    Method,
    create_trials,
    predict_supervised,
    predict_transductive,
    run_cop_kmeans,
)
from ..case import Case
from ..data import datasets
from ..data.datasets import Dataset, Matrix
from ..data.sources import read_labeled_texts
from ..environment import SPAM_VARIABLE, get_paths, limit_size
from ..scores.supervised import score_trials


@dataclass(frozen=True)
class Problem(Dataset):
    classifier: BaseEstimator  # the base estimator of self-training and co-training
    classifier_input: Matrix  # the other methods use X


GENERAL_METHODS: dict[str, Method] = {
    "NearestCentroid (supervised)": lambda data, y: predict_supervised(
        NearestCentroid(), data.X, y
    ),
    "SeededKMeans": lambda data, y: semi_supervised.SeededKMeans().fit_predict(data.X, y),
    "ConstrainedKMeans": lambda data, y: semi_supervised.ConstrainedKMeans().fit_predict(data.X, y),
    "COPKMeans": lambda data, y: run_cop_kmeans(data.X, y),
    "classifier (supervised)": lambda data, y: predict_supervised(
        data.classifier, data.classifier_input, y
    ),
    "LabelPropagation": lambda data, y: predict_transductive(
        semi_supervised.LabelPropagation(), data.X, y
    ),
    "SelfTrainingClassifier": lambda data, y: predict_transductive(
        semi_supervised.SelfTrainingClassifier(data.classifier), data.classifier_input, y
    ),
    "CoTrainingClassifier": lambda data, y: predict_transductive(
        semi_supervised.CoTrainingClassifier(data.classifier), data.classifier_input, y
    ),
}
SVM_METHODS: dict[str, Method] = {
    "LinearSVC (supervised)": lambda data, y: predict_supervised(LinearSVC(C=10), data.X, y),
    "TransductiveSVM": lambda data, y: predict_transductive(
        semi_supervised.TransductiveSVM(), data.X, y
    ),
}
NAIVE_BAYES_METHODS: dict[str, Method] = {
    "MultinomialNB (supervised)": lambda data, y: predict_supervised(
        MultinomialNB(alpha=0.1), data.X, y
    ),
    "SemiSupervisedNB": lambda data, y: predict_transductive(
        semi_supervised.SemiSupervisedNB(), data.X, y
    ),
}


def build_cases() -> dict[str, Case]:
    methods = GENERAL_METHODS | SVM_METHODS
    cases = {
        "digits": _create_case("digits", _load_digits, methods, 100, 3),
        "fashion": _create_case("20,000 rows of fashion50", _load_fashion, methods, 100, 3),
        "glosses": _create_case("5,000 glosses", _load_glosses, methods, 100, 3),
    }
    for path in get_paths(SPAM_VARIABLE):
        load_counts, load_tfidf = partial(_load_spam_counts, path), partial(_load_spam_tfidf, path)
        cases |= {
            f"spam/{path.name}/naive-bayes": _create_case(
                path.name, load_counts, NAIVE_BAYES_METHODS, 50, 10
            ),
            f"spam/{path.name}/svm": _create_case(path.name, load_tfidf, SVM_METHODS, 50, 10),
        }
    return cases


def _create_case(
    data_name: str,
    load_data: Callable[[], Dataset],
    methods: Mapping[str, Method],
    labeled_count: int,
    trial_count: int,
) -> Case:
    return Case(
        f"{data_name} with {labeled_count} labels",
        load_data,
        create_trials(methods, labeled_count, trial_count),
        score_trials,
    )


def _load_digits() -> Problem:
    X, y = (array[: limit_size(len(array))] for array in load_digits(return_X_y=True))
    return Problem(X, y, LogisticRegression(), X / 16)


def _load_fashion() -> Problem:
    images = datasets.load_fashion20k()
    return Problem(images.X, images.y, LogisticRegression(), images.X)


def _load_glosses() -> Problem:
    glosses = datasets.sample_glosses(5000)
    X = TfidfVectorizer(min_df=2).fit_transform(glosses.X)
    return Problem(X, glosses.y, TextClassifier(epochs=10, random_state=0), np.array(glosses.X))


def _load_spam_counts(path: Path) -> Dataset:
    texts, labels = read_labeled_texts(path)
    X = CountVectorizer(binary=True).fit_transform([re.sub(r"\d", "0", text) for text in texts])
    return Dataset(X, (labels == "spam").astype(int))


def _load_spam_tfidf(path: Path) -> Dataset:
    counts = _load_spam_counts(path)
    return Dataset(TfidfTransformer().fit_transform(counts.X), counts.y)
