"""Hot-deck imputation: a row takes its skipped answers from a similar training row.

Any constant, including the mean, makes the rows that skipped the same questions identical in
those columns, so that they become each other's nearest neighbors and form a cluster. A donor's
answers have the distribution of real answers.
"""

from typing import TypedDict

import numpy as np

from .._types import BoolArray, Float32Array, IndexArray

MIN_MISSING_FRACTION = 0.02
MIN_INCOMPLETE_COLUMNS = 3  # fewer columns do not outweigh the others
MAX_DONORS = 1000
CANDIDATE_COUNT = 32
MAX_MATCHED_FEATURES = 256
ROWS_PER_BATCH = 2048


class Donors(TypedDict):
    features: Float32Array  # of a sample of the training rows
    is_missing: BoolArray  # per donor and column
    imputed_columns: IndexArray


def select_donors(
    features: Float32Array, is_missing: BoolArray, feature_columns: IndexArray
) -> Donors | None:
    """Return the state for `impute_features`, or None if few columns have missing cells.

    `is_missing` has one column per table column, and `feature_columns` is the index of the table
    column of each feature, in ascending order.
    """
    fractions = is_missing.mean(axis=0)
    imputed_columns = np.flatnonzero((fractions >= MIN_MISSING_FRACTION) & (fractions < 1))
    if len(imputed_columns) < MIN_INCOMPLETE_COLUMNS:
        return None
    # Unlike a fixed stride, a permutation cannot coincide with a period of the rows.
    rows = np.random.default_rng(0).permutation(len(features))[:MAX_DONORS]
    return {
        "features": features[rows],
        "is_missing": is_missing[rows],
        "imputed_columns": imputed_columns,
    }


def impute_features(
    features: Float32Array, is_missing: BoolArray, feature_columns: IndexArray, donors: Donors
) -> None:
    """Overwrite the features of missing cells. A row's result depends on no other row."""
    recipients = np.flatnonzero(is_missing[:, donors["imputed_columns"]].any(axis=1))
    bounds = np.searchsorted(feature_columns, np.arange(is_missing.shape[1] + 1))
    for start in range(0, len(recipients), ROWS_PER_BATCH):
        rows = recipients[start : start + ROWS_PER_BATCH]
        candidates = _find_candidates(features[rows], is_missing[rows], feature_columns, donors)
        for column in donors["imputed_columns"].tolist():
            indices = np.flatnonzero(is_missing[rows, column])
            has_answer = ~donors["is_missing"][:, column].take(candidates[indices])
            # If no similar row has an answer, the question does not apply to such rows.
            has_donor = has_answer.any(axis=1)
            sources = candidates[indices, has_answer.argmax(axis=1)][has_donor]
            block = slice(bounds[column], bounds[column + 1])
            features[rows[indices[has_donor]], block] = donors["features"][sources, block]


def _quantize_features(features: Float32Array) -> Float32Array:
    """Return small integers, whose float32 products sum exactly for any batch or thread count."""
    return np.asarray(np.rint(4 * features.clip(-4, 4)), np.float32)


def _find_candidates(
    features: Float32Array, is_missing: BoolArray, feature_columns: IndexArray, donors: Donors
) -> IndexArray:
    """Return the donors nearest in each row's answered columns, rotated by a hash of the row."""
    matched = np.random.default_rng(0).permutation(len(feature_columns))[:MAX_MATCHED_FEATURES]
    is_observed = ~is_missing[:, feature_columns[matched]]
    queries = _quantize_features(features[:, matched]) * is_observed
    points = _quantize_features(donors["features"][:, matched])
    squares = points**2
    # A donor's missing cell contributes the expected squared distance to an answer.
    is_unknown = donors["is_missing"][:, feature_columns[matched]]
    answer_counts = np.maximum((~is_unknown).sum(axis=0), 1)
    for moments in points, squares:
        means = np.rint(np.where(is_unknown, 0, moments).sum(axis=0) / answer_counts)
        np.copyto(moments, means, where=is_unknown)
    distances = is_observed.astype(np.float32) @ squares.T - 2 * queries @ points.T
    count = min(CANDIDATE_COUNT, 1 + len(points) // 10)
    nearest = np.sort(np.argpartition(distances, count - 1, axis=1)[:, :count], axis=1)
    multipliers = np.random.default_rng(0).integers(2**31, size=len(matched))
    hashes = (queries.astype(np.int64) @ multipliers) >> 8
    return np.take_along_axis(nearest, (hashes[:, None] + np.arange(count)) % count, axis=1)
