"""Splits of a data set into training and test rows, or into labeled and unlabeled rows."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .datasets import Dataset, DatasetLoader, Matrix, get_data_name


@dataclass(frozen=True)
class TrainTestSplit:
    train: Dataset
    test: Dataset

    def __getitem__(self, rows: slice) -> "TrainTestSplit":
        return TrainTestSplit(self.train[rows], self.test[rows])


def create_split_loader(
    load_dataset: DatasetLoader, train_count: int, test_count: int = 10_000
) -> Callable[[], TrainTestSplit]:
    """Return a loader of the first `train_count` rows and the last `test_count` rows."""

    def load_split() -> TrainTestSplit:
        dataset = load_dataset()
        return TrainTestSplit(dataset[:train_count], dataset[-test_count:])

    load_split.__name__ = f"{train_count:,} rows of {get_data_name(load_dataset)}"
    return load_split


def count_indexed_rows(X: Matrix) -> int:
    """Return the number of leading rows to fit. The remaining rows are the queries."""
    return X.shape[0] - min(10_000, X.shape[0] // 4)


def split_queries(X: Matrix) -> tuple[Matrix, Matrix]:
    """Return the rows to fit and the query rows."""
    indexed_count = count_indexed_rows(X)
    return X[:indexed_count], X[indexed_count:]


def mask_labels(y_true: np.ndarray, labeled_count: int, seed: int) -> np.ndarray:
    """Return `y_true` with all but `labeled_count` random labels replaced by -1."""
    indices = np.random.default_rng(seed).choice(len(y_true), labeled_count, replace=False)
    y = np.full(len(y_true), -1)
    y[indices] = y_true[indices]
    return y


def mask_labels_per_class(y_true: np.ndarray, labeled_count: int) -> np.ndarray:
    """Return `y_true` with all but the first `labeled_count` labels of each class set to -1."""
    y = np.full(len(y_true), -1)
    for label in np.unique(y_true):
        y[np.flatnonzero(y_true == label)[:labeled_count]] = label
    return y
