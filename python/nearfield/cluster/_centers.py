"""The base class of estimators that predict by the nearest center."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .. import _core
from .._dask import is_dask, support_dask
from .._estimators import validate_new_input
from .._migration import MigratedState
from .._runtime import open_execution_context
from .._types import DataMatrix, Float64Array, FloatArray
from .._validation import (
    check_integer,
    compute_max_magnitude,
    get_compute_dtype,
    is_sparse,
    validate_sample_weight,
)
from ..neighbors._graph import get_rows
from ._blocks import RowBlocks
from ._lloyd import Clustering, assign_nearest_centers
from ._scaling import AffineScaling


def check_cluster_count(value: object, row_count: int, name: str = "n_clusters") -> int:
    if (cluster_count := check_integer(name, value, 1)) > row_count:
        raise ValueError(f"{name}={cluster_count} must not exceed n_samples={row_count}")
    return cluster_count


class CenterModel(
    MigratedState, ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator
):
    cluster_centers_: NDArray[Any]
    n_jobs: int | None
    _scaling: AffineScaling

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def _prepare_input(self, X: ArrayLike | DataMatrix) -> tuple[DataMatrix, Float64Array]:
        """Return the validated rows of `X`, and the centers in scaled coordinates."""
        check_is_fitted(self, "cluster_centers_")
        data = validate_new_input(self, get_rows(X))
        if compute_max_magnitude(data) * self._scaling.scale > 1e15 and not is_sparse(data):
            data = data.astype(np.float64, copy=False)  # the squared values would overflow float32
        return data, self._scaling.transform(self.cluster_centers_)

    def _assign_rows(
        self, X: ArrayLike | DataMatrix, sample_weight: ArrayLike | None = None
    ) -> Clustering:
        data, centers = self._prepare_input(X)
        with open_execution_context(self.n_jobs) as execution:
            return assign_nearest_centers(
                execution,
                data,
                validate_sample_weight(sample_weight, data.shape[0]),
                centers,
                self._scaling,
            )

    @support_dask
    def predict(self, X: ArrayLike | DataMatrix) -> NDArray[Any]:
        """Return the index of each row's nearest center.

        Parameters
        ----------
        X : {array-like, sparse matrix, Dask array} of shape (n_samples, n_features)
            The input rows.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            The cluster of each row. A lazy Dask array if `X` is one.
        """
        return self._assign_rows(X).labels

    @support_dask
    def transform(self, X: ArrayLike | DataMatrix) -> FloatArray:
        """Return the Euclidean distance from each row to each center.

        Parameters
        ----------
        X : {array-like, sparse matrix, Dask array} of shape (n_samples, n_features)
            The input rows.

        Returns
        -------
        distances : ndarray of shape (n_samples, n_clusters)
            The distances. A lazy Dask array if `X` is one.
        """
        data, centers = self._prepare_input(X)
        with open_execution_context(self.n_jobs) as execution:
            distances = _core.compute_squared_distances(
                execution, self._scaling.to_core_input(data), centers
            )
        np.sqrt(distances, out=distances)
        distances /= self._scaling.scale
        return distances.astype(get_compute_dtype(data), copy=False)

    def score(
        self, X: ArrayLike | DataMatrix, y: None = None, sample_weight: ArrayLike | None = None
    ) -> float:
        """Return the negative inertia of `X` with respect to the centers.

        Parameters
        ----------
        X : {array-like, sparse matrix, Dask array} of shape (n_samples, n_features)
            The input rows.
        y : None, default=None
            Ignored.
        sample_weight : array-like of shape (n_samples,), default=None
            The weight of each row. None means equal weights.

        Returns
        -------
        score : float
            The negative weighted sum of squared distances to the nearest center.
        """
        if is_dask(X):
            return float(sum(RowBlocks(X, sample_weight).map_blocks(_score_block, self)))
        return (
            -self._assign_rows(X, sample_weight).inertia / self._scaling.scale / self._scaling.scale
        )


def _score_block(rows: DataMatrix, weights: Float64Array, model: CenterModel) -> float:
    return model.score(rows, sample_weight=weights) if weights.any() else 0.0
