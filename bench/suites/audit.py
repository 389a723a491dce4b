"""Planted label errors and near-duplicates, and calibration. Names are COLLECTION/TASK."""

from functools import partial
from pathlib import Path

import numpy as np

from nearfield.text import TextClassifier
from nearfield.workflow import DatasetMap

from ..case import Case, Scores, Workloads, create_implementation
from ..data import datasets
from ..data.cache import ensure_cached_file
from ..data.datasets import Dataset, DatasetLoader
from ..environment import is_smoke_test

PLANTED_COUNT = 500
HELD_OUT_COUNT = 2000
SEMHASH_SIMILARITY = 0.9
EXTRA_WORDS = ("please", "thanks", "today", "hello", "again")


def build_cases() -> dict[str, Case]:
    cases = {}
    classifiers = {
        name: create_implementation(partial(_fit_classifier, calibrate))
        for name, calibrate in (("nearfield", True), ("uncalibrated", False))
    }
    for name, load_texts in datasets.get_text_loaders(20_000).items():
        for suffix, encoder in (("", None if is_smoke_test() else "auto"), ("-no-encoder", None)):
            cases[f"{name}/labels{suffix}"] = Case(
                name,
                partial(_load_features, name, load_texts, encoder),
                {"nearfield": _prepare_label_errors},
                _score_label_errors,
            )
            cases[f"{name}/duplicates{suffix}"] = Case(
                name,
                partial(_load_edited_map, load_texts, encoder),
                {"nearfield": _prepare_duplicates, "semhash's rule": _prepare_semhash_rule},
                _score_duplicates,
            )
        for size in (200, 1000, None):
            load_split = partial(_load_split, load_texts, size)
            cases[f"{name}/calibration-{size or 'all'}"] = Case(
                name, load_split, classifiers, _score_calibration
            )
    return cases


def _count_planted_rows(row_count: int) -> int:
    return min(PLANTED_COUNT, row_count // 10)


def _load_features(name: str, load_texts: DatasetLoader, encoder: str | None) -> Dataset:
    texts = load_texts()

    def write_features(path: Path) -> None:
        np.save(path, DatasetMap(encoder=encoder).fit(texts.X).features_)

    file_name = f"features-{name}.npy" if encoder else f"features-no-encoder-{name}.npy"
    return Dataset(np.load(ensure_cached_file(file_name, write_features)), texts.y)


def shuffle_labels(y: np.ndarray) -> np.ndarray:
    """Return `y` with some labels replaced, each by a uniformly random other class."""
    rng, labels = np.random.default_rng(0), np.unique(y, return_inverse=True)[1]
    rows, class_count = rng.choice(len(y), _count_planted_rows(len(y)), False), labels.max() + 1
    labels[rows] = (labels[rows] + rng.integers(1, class_count, len(rows))) % class_count
    return np.unique(y)[labels]


def _prepare_label_errors(dataset: Dataset, n_jobs: int) -> Workloads:
    dataset_map = DatasetMap(n_jobs=n_jobs).fit(dataset.X)
    _ = dataset_map.graph_
    yield partial(dataset_map.find_label_errors, shuffle_labels(dataset.y))


def _score_label_errors(dataset: Dataset, errors) -> Scores:
    is_changed = shuffle_labels(dataset.y) != dataset.y
    is_hit, is_flagged = is_changed[errors.row], errors.score.to_numpy() > 0.5
    return {
        "top precision": is_hit[: is_changed.sum()].mean(),
        "flagged": is_flagged.sum(),
        "flagged precision": is_hit[is_flagged].sum() / max(1, is_flagged.sum()),
    }


def _edit_text(text: str, edit_index: int, rng: np.random.Generator) -> str:
    position = rng.integers(len(text))
    return (
        text.swapcase(),
        text.rstrip(".?!") + "!!",
        text[:position] + "x" + text[position + 1 :],
        f"{text} {rng.choice(EXTRA_WORDS)}",
    )[edit_index % 4]


def _load_edited_map(load_texts: DatasetLoader, encoder: str | None) -> Dataset:
    """Return a map of distinct texts followed by edited copies, and each row's source row."""
    rng, distinct_texts = (
        np.random.default_rng(0),
        list(filter(None, dict.fromkeys(load_texts().X))),
    )
    texts = [distinct_texts[row] for row in rng.permutation(len(distinct_texts))[:4000]]
    sources = rng.choice(len(texts), _count_planted_rows(len(texts)), replace=False)
    edited = [_edit_text(texts[row], index, rng) for index, row in enumerate(sources)]
    dataset_map = DatasetMap(encoder=encoder).fit(texts + edited)
    _ = dataset_map.graph_
    return Dataset(dataset_map, np.append(np.arange(len(texts)), sources))


def _prepare_duplicates(dataset: Dataset, n_jobs: int) -> Workloads:
    yield lambda: dataset.X.find_duplicates().row.to_numpy()


def _prepare_semhash_rule(dataset: Dataset, n_jobs: int) -> Workloads:
    """Drop each row whose cosine similarity to an earlier kept row reaches the threshold."""

    def find_dropped_rows() -> np.ndarray:
        X = dataset.X.features_
        X = X / np.maximum(np.linalg.norm(X, axis=1, keepdims=True), 1e-30)
        is_kept = np.ones(len(X), bool)
        for start in range(0, len(X), 512):
            is_similar = X[start : start + 512] @ X[: start + 512].T >= SEMHASH_SIMILARITY
            for row, matches in enumerate(is_similar, start):
                is_kept[row] = not (matches[:row] & is_kept[:row]).any()
        return np.flatnonzero(~is_kept)

    yield find_dropped_rows


def _score_duplicates(dataset: Dataset, rows: np.ndarray) -> Scores:
    """Count every original row as a false positive, although a collection has its own repeats."""
    is_planted = dataset.y != np.arange(len(dataset.y))
    hit_count = is_planted[rows].sum()
    return {"precision": hit_count / max(1, len(rows)), "recall": hit_count / is_planted.sum()}


def _load_split(load_texts: DatasetLoader, size: int | None) -> tuple[Dataset, Dataset]:
    texts = load_texts()
    order = np.random.default_rng(1).permutation(len(texts.y))
    held_out, training = np.split(order, [min(HELD_OUT_COUNT, len(order) // 2)])
    return tuple(
        Dataset([texts.X[row] for row in rows], texts.y[rows])
        for rows in (training[:size], held_out)
    )


def _fit_classifier(calibrate: bool, split: tuple[Dataset, Dataset], n_jobs: int) -> TextClassifier:
    model = TextClassifier(calibrate=calibrate, random_state=0, n_jobs=n_jobs)
    return model.fit(split[0].X, split[0].y)


def _score_calibration(split: tuple[Dataset, Dataset], model: TextClassifier) -> Scores:
    labels, probabilities = model.top_k(split[1].X, 1)
    accuracy = np.mean(labels[:, 0] == split[1].y)
    return {"accuracy": accuracy, "confidence - accuracy": probabilities.mean() - accuracy}
