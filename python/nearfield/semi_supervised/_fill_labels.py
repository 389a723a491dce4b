"""Filling in missing labels with a cross-validated stack of base learners."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._runtime import RandomState, draw_seed
from .._types import BoolArray, DataMatrix, Float64Array, IndexArray, Int32Array
from .._validation import as_data, check_integer
from ..neighbors._graph import KnnGraph, get_rows
from ..text._tokenized import as_tokenized
from ._label_fit import LabelFit, fit_classifier
from ._labeling_features import LabelingFeatures
from ._labels import PartialLabels

MAX_CLASSES = 500


@dataclass(frozen=True)
class FilledLabels:
    """The result of `fill_labels`. Precision and recall are cross-validated on the labeled rows.

    If `DatasetMap` regresses a numeric target, the per-class arrays are empty, the accuracies are
    NaN, and `confidence` is the probability that the row is like the labeled rows.

    Attributes
    ----------
    labels : ndarray of shape (n_samples,)
        The labels of `y`, with predictions for the unlabeled rows.
    confidence : ndarray of shape (n_samples,)
        The probability that each prediction is correct; NaN for a labeled row.
    classes : ndarray of shape (n_classes,)
        The sorted class labels.
    methods : dict of str to float
        The relative weight of each base learner, in descending order.
    accuracy : float
        The estimated accuracy of the predictions: their mean confidence.
    interval : tuple of (float, float)
        The 95% Wilson interval of `accuracy`, for the number of cross-validated labels.
    baseline : float
        The accuracy of always predicting the most frequent class.
    precision : ndarray of shape (n_classes,)
        The precision per class; NaN if the class was never predicted.
    recall : ndarray of shape (n_classes,)
        The recall per class.
    given : ndarray of shape (n_classes,)
        The number of labeled rows per class.
    novel_rows : tuple of int
        The unlabeled rows that are unlike every labeled row, and so may belong to new classes.
    is_representative : bool
        False if the labeled rows leave a significant part of the data uncovered. `accuracy` then
        counts that part as incorrect, and is not a reliable estimate.
    mean_absolute_error : float
        The cross-validated error of a regression; NaN for classes.
    """

    labels: NDArray[Any]
    confidence: Float64Array
    classes: NDArray[Any]
    methods: dict[str, float]
    accuracy: float
    interval: tuple[float, float]
    baseline: float
    precision: Float64Array
    recall: Float64Array
    given: IndexArray
    _neighbors: Int32Array
    # Pickles from releases without these fields get the defaults.
    novel_rows: tuple[int, ...] = ()
    is_representative: bool = True
    mean_absolute_error: float = np.nan

    def to_check(self, count: int = 10) -> list[int]:
        """Return the least confident predictions for manual review, no two of them neighbors.

        Parameters
        ----------
        count : int, default=10
            The maximum number of rows to return.

        Returns
        -------
        list of int
            The row indices, by ascending confidence.
        """
        count, selected, covered = check_integer("count", count, 0), list[int](), set[int]()
        for row in np.argsort(self.confidence)[: np.isfinite(self.confidence).sum()].tolist():
            neighborhood = {row, *self._neighbors[row, :5].tolist()}
            if len(selected) == count:
                break
            if covered.isdisjoint(neighborhood):
                selected.append(row)
                covered |= neighborhood
        return selected


def fill_labels(
    X: DataMatrix | KnnGraph,
    y: ArrayLike,
    *,
    texts: Collection[str] | None = None,
    metric: str = "euclidean",
    random_state: RandomState = 0,
    n_jobs: int | None = -1,
) -> FilledLabels:
    """Predict the labels of the unlabeled rows, and estimate the accuracy of the predictions.

    Kernel ridge classifiers on the features, on the features smoothed over the neighbor graph and
    on the words are weighted to maximize the likelihood of their leave-one-out predictions. Up to
    10 classes, naive Bayes or, without texts, label propagation joins them. The confidence is
    calibrated on the held-out predictions, and is low for a row unlike the labeled rows.

    Parameters
    ----------
    X : {array-like, sparse matrix} of shape (n_samples, n_features), or KnnGraph
        The features. A graph must include its data, and its metric overrides `metric`.
    y : array-like of shape (n_samples,)
        The labels. None or NaN marks an unlabeled row; if `y` has neither, -1 or "-1" does.
    texts : list of str, default=None
        The rows' texts, which add bag-of-words learners. A row without usable words is predicted
        from the columns of `X` that vary among such rows, or else from the class frequencies.
    metric : str, default="euclidean"
        The metric of the neighbor graph.
    random_state : int, RandomState, Generator or None, default=0
        The seed of the neighbor search and the folds.
    n_jobs : int or None, default=-1
        The number of threads; -1 uses every CPU available to the process.

    Returns
    -------
    FilledLabels
        The labels, their confidence, and the cross-validated scores.

    Examples
    --------
    >>> x = np.r_[0:20, 100:120][:, None]
    >>> filled = fill_labels(x, np.where(x[:, 0] % 4 == 0, x[:, 0] // 100, -1))
    >>> filled.labels[[1, -1]], filled.accuracy > 0.9
    (array([0, 1]), True)
    """
    row_count = as_data(get_rows(X)).shape[0]
    labels = PartialLabels.from_target(y, row_count)
    validate_classes(labels)
    if texts is not None and len(texts) != row_count:
        raise ValueError(f"X has {row_count:,} rows, but texts has {len(texts):,} elements")
    tokenized = None if texts is None else as_tokenized(texts, n_jobs=n_jobs)
    features = LabelingFeatures(X, tokenized, metric, draw_seed(random_state), n_jobs)
    fit = fit_classifier(features, labels)
    filled = summarize_classifier(fit, labels, labels.class_indices < 0)
    return replace(filled, labels=labels.classes[filled.labels])


def validate_classes(labels: PartialLabels) -> None:
    class_count, labeled_count = len(labels.classes), len(labels.labeled_rows)
    if class_count < 2:
        raise ValueError(f"y must have at least 2 classes; all its labels are {labels.classes[0]}")
    if class_count > MAX_CLASSES or 5 * np.sum(labels.class_counts == 1) > 4 * labeled_count:
        raise ValueError(
            f"y has {class_count:,} classes among {labeled_count:,} labeled rows; at most "
            f"{MAX_CLASSES} classes are supported, and each requires several examples"
        )


def summarize_classifier(
    fit: LabelFit, labels: PartialLabels, is_filled: BoolArray
) -> FilledLabels:
    """Return the result with class indices as labels, and the accuracy of the rows `is_filled`."""
    class_count, is_labeled = len(labels.classes), labels.class_indices >= 0
    y_true, y_pred = labels.class_indices[fit.held_out_rows], fit.held_out_predictions
    correct_counts = np.bincount(y_true[y_pred == y_true], minlength=class_count)
    accuracy = float(np.mean(y_pred == y_true))
    if not is_labeled.all():
        accuracy = float(fit.confidence[is_filled].mean()) if is_filled.any() else np.nan
    with np.errstate(invalid="ignore"):
        return FilledLabels(
            np.where(is_labeled, labels.class_indices, fit.predictions),
            np.where(is_labeled, np.nan, fit.confidence),
            labels.classes,
            fit.methods,
            accuracy,
            compute_wilson_interval(accuracy, len(y_true)),
            float(labels.class_counts.max() / is_labeled.sum()),
            correct_counts / np.bincount(y_pred, minlength=class_count),
            correct_counts / np.bincount(y_true, minlength=class_count),
            labels.class_counts,
            fit.neighbor_indices,
            fit.novel_rows,
            fit.is_representative,
        )


def summarize_regressor(fit: LabelFit, values: Float64Array) -> FilledLabels:
    """Return the result for `values`, which is NaN for an unlabeled row."""
    is_labeled, no_scores = np.isfinite(values), np.zeros(0)
    return FilledLabels(
        np.where(is_labeled, values, fit.predictions),
        np.where(is_labeled, np.nan, fit.confidence),
        no_scores,
        fit.methods,
        np.nan,
        (np.nan, np.nan),
        np.nan,
        no_scores,
        no_scores,
        np.zeros(0, np.intp),
        fit.neighbor_indices,
        fit.novel_rows,
        fit.is_representative,
        float(np.abs(fit.held_out_predictions - values[fit.held_out_rows]).mean()),
    )


def compute_wilson_interval(accuracy: float, trials: int) -> tuple[float, float]:
    if np.isnan(accuracy):
        return np.nan, np.nan
    z, successes = 1.96, round(accuracy * trials)
    center = (successes + z * z / 2) / (trials + z * z)
    radius = z * (successes * (trials - successes) / trials + z * z / 4) ** 0.5 / (trials + z * z)
    return max(0.0, center - radius), min(1.0, center + radius)
