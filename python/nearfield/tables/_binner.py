"""Optimal binning as a scikit-learn transformer."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from .._estimators import record_input_features, validate_new_input
from .._types import Float64Array
from .._validation import as_matrix, as_weights, check_choice, check_finite, check_integer
from ._binning import optimal_bins


class OptimalBinner(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Discretize each column into the bins that minimize its squared error.

    Parameters
    ----------
    n_bins : int, default=5
        The number of bins per column. A column with fewer distinct values gets one bin per value.
    encode : {"ordinal", "mean"}, default="ordinal"
        Whether to output the zero-based index or the mean of each value's bin.

    Attributes
    ----------
    bin_edges_ : list of ndarray
        The bin edges of each column, from its minimum to its maximum. New values outside that
        range are assigned to the outermost bins.
    bin_means_ : list of ndarray
        The bin means of each column.
    n_bins_ : ndarray of int of shape (n_features,)
        The number of bins of each column.
    n_features_in_ : int
        The number of columns seen in `fit`.

    Examples
    --------
    >>> OptimalBinner(2).fit_transform([[1], [2], [10], [12]]).ravel()
    array([0., 0., 1., 1.])
    """

    def __init__(self, n_bins: int = 5, *, encode: str = "ordinal") -> None:
        self.n_bins = n_bins
        self.encode = encode

    def fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Compute the bins of each column.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The finite training values.
        y : None, default=None
            Ignored.
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative row weights. Rows of weight 0 are excluded.

        Returns
        -------
        self : OptimalBinner
            The fitted transformer.
        """
        check_choice("encode", self.encode, ("ordinal", "mean"))
        rows = as_matrix(X, min_rows=1)
        check_finite("X", rows)
        weights = None
        if sample_weight is not None:
            weights = as_weights(sample_weight, "sample_weight", len(rows))
            rows, weights = rows[weights > 0], weights[weights > 0]
        bin_count = min(check_integer("n_bins", self.n_bins, 1), len(rows))
        self.bin_edges_, self.bin_means_ = [], []
        for column in rows.T:
            binning = optimal_bins(column, bin_count, weights=weights)
            self.bin_edges_.append(np.r_[binning.bins[0][0], binning.edges, binning.bins[-1][-1]])
            self.bin_means_.append(binning.means)
        self.n_bins_ = np.array([len(means) for means in self.bin_means_])
        record_input_features(self, X, rows)
        return self

    def transform(self, X: ArrayLike) -> Float64Array:
        """Encode each value by its bin.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The finite values to encode.

        Returns
        -------
        ndarray of shape (n_samples, n_features)
            The bin indices or bin means, according to `encode`.
        """
        check_is_fitted(self)
        rows = self._validate_input(X)
        result = np.empty(rows.shape)
        for column_index, (edges, means) in enumerate(
            zip(self.bin_edges_, self.bin_means_, strict=True)
        ):
            bin_indices = np.searchsorted(edges[1:-1], rows[:, column_index], side="right")
            result[:, column_index] = means[bin_indices] if self.encode == "mean" else bin_indices
        return result

    def inverse_transform(self, X: ArrayLike) -> Float64Array:
        """Return the mean of each encoded bin.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The output of `transform`.

        Returns
        -------
        ndarray of shape (n_samples, n_features)
            The bin means.
        """
        check_is_fitted(self)
        codes = as_matrix(X, min_rows=1)
        if codes.shape[1] != self.n_features_in_:
            raise ValueError(
                f"X has {codes.shape[1]} columns, but n_features_in_={self.n_features_in_}"
            )
        if self.encode == "mean":
            return codes.astype(np.float64)
        is_valid = (codes >= 0) & (codes < self.n_bins_) & (codes == np.round(codes))
        if not is_valid.all():
            raise ValueError(
                f"row {is_valid.all(axis=1).argmin()} of X contains an invalid bin index"
            )
        columns = zip(self.bin_means_, codes.T.astype(np.intp), strict=True)
        return np.column_stack([means[bin_indices] for means, bin_indices in columns])

    def _validate_input(self, X: ArrayLike) -> NDArray[Any]:
        rows = as_matrix(validate_new_input(self, X), min_rows=1)
        check_finite("X", rows)
        return rows
