"""Class probabilities for rows whose text or features are empty.

All empty texts have one arbitrary embedding, from which a classifier extrapolates confidently.
"""

import numpy as np
from scipy.special import softmax

from .._types import BoolArray, DataMatrix, Float32Array, Float64Array, IndexArray
from .._validation import is_sparse
from ._kernel_ridge import Centers, compute_gaussian_kernel, fit_kernel_ridge
from ._labeling_features import LabelingFeatures, RowScaling
from ._labels import PartialLabels
from ._parallel import split_batches
from ._stacking import fit_weights

MIN_LABELED_EMPTY_TEXTS = 20  # with this many, the base learners are fitted to empty texts too
GAMMA, PENALTY = 0.5, 0.1


def estimate_prior(labels: PartialLabels, is_empty: BoolArray) -> Float64Array:
    """Return the class frequencies of the labeled empty rows, smoothed with those of all rows."""
    class_count = len(labels.classes)
    counts = np.bincount(
        labels.class_indices[is_empty & (labels.class_indices >= 0)], minlength=class_count
    )
    smoothed = counts + class_count * labels.class_counts / labels.class_counts.sum()
    return np.asarray(smoothed / smoothed.sum())


def find_empty_texts(features: LabelingFeatures) -> tuple[BoolArray, BoolArray]:
    """Return masks of the rows without usable words, and of the columns that vary among them.

    The other columns are assumed to embed the text.
    """
    data, words = features.data, features.words
    if words is not None:
        # If every column varies, the embedding represents words that occur only once.
        for is_empty in words.occurrences.sum(axis=1) == 0, words.is_blank:
            if is_empty.any() and not (is_varying := _find_varying_columns(data, is_empty)).all():
                return is_empty, is_varying
    return np.zeros(data.shape[0], bool), np.zeros(data.shape[1], bool)


def predict_without_text(
    features: LabelingFeatures,
    labeled_rows: IndexArray,
    y_true: IndexArray,
    class_count: int,
    is_empty: BoolArray,
    is_varying: BoolArray,
) -> tuple[IndexArray, Float64Array]:
    """Return the class and its probability for the rows `is_empty`, from the columns `is_varying`.

    `y_true` has the class index of each of `labeled_rows`.
    """
    rows = features.data[np.r_[labeled_rows, np.flatnonzero(is_empty)]][
        :, np.flatnonzero(is_varying)
    ]
    rows = RowScaling.from_rows(rows).transform(rows)
    center_rows, empty_rows = rows[: len(labeled_rows)], rows[len(labeled_rows) :]
    centers = Centers(center_rows)

    def compute_kernel(batch_rows: DataMatrix) -> Float32Array:
        return compute_gaussian_kernel(centers.compute_squared_distances(batch_rows), GAMMA)

    coefficients, held_out = fit_kernel_ridge(
        compute_kernel(center_rows), np.eye(class_count)[y_true], PENALTY
    )
    weights, _ = fit_weights([held_out, np.zeros(class_count)], y_true, np.arange(len(y_true)))
    coefficients *= weights[0]
    scores = np.vstack(
        [
            compute_kernel(empty_rows[batch]) @ coefficients
            for batch in split_batches(is_empty.sum())
        ]
    )
    return scores.argmax(axis=1), softmax(scores, axis=1).max(axis=1)


def _find_varying_columns(data: DataMatrix, row_mask: BoolArray) -> BoolArray:
    rows = data[np.flatnonzero(row_mask)]
    minimum, maximum = rows.min(axis=0), rows.max(axis=0)
    if is_sparse(rows):
        minimum, maximum = minimum.toarray().ravel(), maximum.toarray().ravel()
    return np.asarray(~np.isclose(minimum, maximum, rtol=1e-5, atol=0))
