"""Target vectors in which some rows are unlabeled."""

import sys
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._estimators import encode_classes, validate_target
from .._types import BoolArray, IndexArray, Int32Array


class PartialLabels(NamedTuple):
    classes: NDArray[Any]  # sorted
    class_indices: Int32Array  # each row's class index, or -1

    @classmethod
    def from_target(cls, y: ArrayLike | None, row_count: int) -> Self:
        """Parse `y`. None or NaN marks an unlabeled row; if `y` has neither, -1 or "-1" does."""
        # NumPy would convert a list of strings and NaN to strings.
        if isinstance(y, list | tuple):
            y = np.array(y, object)
        if isinstance(y, np.ndarray) and y.dtype == object and "pandas" in sys.modules:
            y = np.where(sys.modules["pandas"].isna(y), np.nan, y)  # pandas.NA cannot be compared
        labels = validate_target(y, row_count)
        is_unlabeled = _find_unlabeled(labels)
        if is_unlabeled.all():
            raise ValueError("y contains only -1, None or NaN; at least one row must be labeled")
        known_labels = labels[~is_unlabeled]
        if known_labels.dtype.kind == "O":
            known_labels = np.array(known_labels.tolist())
        class_indices = np.full(row_count, -1, np.int32)
        classes, class_indices[~is_unlabeled] = encode_classes(known_labels)
        return cls(classes, class_indices)

    @property
    def labeled_rows(self) -> Int32Array:
        """The indices of the labeled rows."""
        return np.flatnonzero(self.class_indices >= 0).astype(np.int32)

    @property
    def class_counts(self) -> IndexArray:
        """The number of labeled rows per class."""
        return np.bincount(self.class_indices[self.labeled_rows])


def _find_unlabeled(labels: NDArray[Any]) -> BoolArray:
    if labels.dtype.kind in "US":
        return np.asarray(labels == labels.dtype.type("-1"))
    is_null: BoolArray = labels != labels
    is_minus_one: BoolArray = labels == -1
    if labels.dtype.kind != "O":
        return is_null if is_null.any() else is_minus_one
    is_null |= np.equal(labels, np.array(None))
    if not is_null.any():
        return np.asarray(is_minus_one | (labels == "-1"))
    # Among string labels, the number -1 cannot be a class.
    has_strings = any(isinstance(label, str) for label in labels[~is_null])
    return is_null | (is_minus_one & has_strings)
