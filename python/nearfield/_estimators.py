"""Input validation and warnings that all estimators share."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from ._types import DataMatrix, Int32Array
from ._validation import as_data, compute_max_magnitude


class SparseInputMixin:
    """A mixin that sets scikit-learn's tag for sparse input."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.input_tags.sparse = True
        return tags


class AffinityInputMixin(SparseInputMixin):
    """A mixin that also sets the tag for pairwise input if `affinity` is "precomputed"."""

    affinity: str

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.affinity == "precomputed"
        return tags


def record_input_features(estimator: BaseEstimator, X: object, data: DataMatrix | None) -> None:
    """Set `n_features_in_` and `feature_names_in_`, or delete them if `data` is None."""
    for name in ("n_features_in_", "feature_names_in_"):
        vars(estimator).pop(name, None)
    if data is not None:
        validate_data(estimator, X if hasattr(X, "columns") else data, skip_check_array=True)
        if names := getattr(X, "feature_names", None):  # a KnnGraph stores the names of its data
            estimator.feature_names_in_ = np.array(names, object)


def validate_new_input(
    estimator: BaseEstimator, X: ArrayLike, sort_indices: bool = True
) -> DataMatrix:
    """Return `X` as a matrix. Raise ValueError unless it has the fitted features.

    Sorting the indices of sparse rows is slower than a matrix product, so callers that only
    multiply pass `sort_indices=False`.
    """
    rows = as_data(X, min_rows=1, sort_indices=sort_indices)
    # validate_data takes as long as a query, so skip it for input that is certain to pass.
    if (
        hasattr(X, "columns")
        or "feature_names_in_" in vars(estimator)
        or rows.shape[1] != estimator.n_features_in_
    ):
        validate_data(
            estimator, X if hasattr(X, "columns") else rows, reset=False, skip_check_array=True
        )
    return rows


def validate_predict_input(
    estimator: BaseEstimator, X: ArrayLike, sort_indices: bool = False
) -> DataMatrix:
    """Return `X` as a validated matrix. Raise NotFittedError if `estimator` is not fitted."""
    if "n_features_in_" not in vars(estimator):
        check_is_fitted(estimator, "n_features_in_")
    return validate_new_input(estimator, X, sort_indices)


def check_finite_scores(scores: NDArray[Any], data: DataMatrix) -> NDArray[Any]:
    """Return `scores`, or raise ValueError if any is not finite.

    A non-finite value in `data` propagates to its row's scores, which are faster to check.
    """
    if not np.isfinite(scores).all():
        raise ValueError(
            f"X has magnitude {compute_max_magnitude(data):g}, which overflows the scores; scale X"
        )
    return scores


def validate_target(y: ArrayLike | None, n_rows: int, name: str = "y") -> NDArray[Any]:
    """Return `y` as a 1-D array of length `n_rows`, with pandas' missing values as NaN."""
    if y is None:
        raise ValueError("fit requires y to be passed, but the target y is None")
    if hasattr(y, "isna") and (is_null := np.asarray(y.isna())).any():
        y = np.where(is_null, np.nan, np.asarray(y, object))
    is_1d_array = type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind != "c"
    column: NDArray[Any] = np.asarray(y) if is_1d_array else column_or_1d(y, warn=True)
    if len(column) != n_rows:
        raise ValueError(f"X has {n_rows:,} rows, but {name} has {len(column):,}")
    return column


def encode_classes(labels: NDArray[Any]) -> tuple[NDArray[Any], Int32Array]:
    """Return the sorted classes, and the class index of each label."""
    if labels.dtype.kind in "fO":
        is_missing = (labels != labels) | np.equal(labels, np.array(None))
        if is_missing.any() or (
            labels.dtype.kind == "f" and (is_missing := np.isinf(labels)).any()
        ):
            raise ValueError(f"item {is_missing.argmax()} of y is missing, NaN or infinity")
    if labels.dtype.kind in "iu" and 0 <= labels.min() <= labels.max() < 4096:  # avoids a sort
        is_present = np.bincount(labels.astype(np.intp)) > 0
        class_indices = is_present.cumsum(dtype=np.int32) - np.int32(1)
        return np.flatnonzero(is_present).astype(labels.dtype), class_indices.take(labels)
    try:
        classes, class_indices = np.unique(labels, return_inverse=True)
    except TypeError:
        raise ValueError("y must not mix strings with labels of other types") from None
    if classes.dtype.kind not in "biuU":
        check_classification_targets(np.tile(classes, 3))  # tiled to avoid the warning on unique y
    return classes, class_indices.astype(np.int32)


def warn_if_not_converged(
    converged: bool, estimator: object, hint: str = "increase max_iter"
) -> None:
    if not converged:
        message = f"{type(estimator).__name__} did not converge; {hint}"
        warnings.warn(message, ConvergenceWarning, stacklevel=3)
