"""k-means with partial labels (Basu et al. 2002)."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._dask import support_dask
from .._runtime import RandomState
from .._types import DataMatrix, Float64Array
from .._validation import check_integer, is_sparse
from ..cluster import KMeans
from ..cluster._blocks import RowBlocks
from ..cluster._labels import compute_cluster_means
from ._labels import PartialLabels


def make_local_blocks(X: DataMatrix, sample_weight: ArrayLike | None) -> RowBlocks:
    blocks = RowBlocks(X, sample_weight)
    if blocks.is_distributed:
        raise TypeError(
            "X must be in memory to fit with labels or constraints; "
            "fit a sample, and call predict on the Dask collection"
        )
    return blocks


def compute_dense_means(rows: DataMatrix, groups: NDArray[Any]) -> Float64Array:
    means = compute_cluster_means(rows, groups)
    return np.asarray(means.toarray() if is_sparse(means) else means)


class SeededKMeans(KMeans):
    """k-means initialized with the mean of each class's labeled rows.

    Labeled rows may be reassigned to other clusters.

    Parameters
    ----------
    n_clusters : int, default=None
        The number of clusters, which is raised to the number of classes if it is lower or None.
    init : {"k-means++", "random", "farthest"}, default="k-means++"
        The initialization method for the clusters that have no class.
    n_init : int or "auto", default="auto"
        The number of initializations; the result with the lowest inertia is used. "auto" is 10 for
        `init="random"` and 1 otherwise.
    max_iter : int, default=300
        The maximum number of iterations per initialization.
    tol : float, default=1e-4
        The convergence threshold on the sum of squared center shifts, relative to the mean feature
        variance.
    random_state : int, RandomState, Generator or None, default=None
        The random seed. An integer makes the result reproducible for any `n_jobs`.
    n_jobs : int or None, default=-1
        The number of threads. -1 uses all cores.
    verbose : bool, default=False
        Whether to display progress.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The distinct labels in `y`.
    cluster_labels_ : ndarray of shape (n_clusters,)
        The label that `labels_` and `predict` use for each cluster. A cluster without a class gets
        the next integer, or a name such as "cluster 3" if the classes are strings.
    labels_ : ndarray of shape (n_samples,)
        The label of each row's cluster.
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        The cluster centers.
    inertia_ : float
        The weighted sum of squared distances from the rows to their assigned centers.
    n_iter_ : int
        The number of iterations run.
    n_features_in_ : int
        The number of features seen during `fit`.

    Examples
    --------
    >>> SeededKMeans().fit_predict([[0], [1], [10], [11]], ["low", -1, -1, "high"]).tolist()
    ['low', 'low', 'high', 'high']
    """

    _fixes_labels = False

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        init: str = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        random_state: RandomState = None,
        n_jobs: int | None = -1,
        verbose: bool = False,
    ) -> None:
        super().__init__(
            n_clusters,
            init=init,
            n_init=n_init,
            max_iter=max_iter,
            tol=tol,
            random_state=random_state,
            n_jobs=n_jobs,
            verbose=verbose,
        )

    def fit(
        self,
        X: ArrayLike | DataMatrix,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Cluster the partially labeled rows of `X`.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The input rows.
        y : array-like of shape (n_samples,), default=None
            The class of each row, or -1 for an unlabeled row. None requires `n_clusters`.
        sample_weight : array-like of shape (n_samples,), default=None
            The weight of each row. None means equal weights.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        blocks = make_local_blocks(X, sample_weight)
        if y is None and self.n_clusters is not None:
            self._fit(X, blocks, self.n_clusters)
            self.classes_ = np.arange(0)
            self.cluster_labels_ = np.arange(self.n_clusters, dtype=np.int32)
            return self
        if not isinstance(self.init, str):
            raise ValueError(
                "init must be a method name, because y determines the initial centers; "
                f"got {type(self.init).__name__}"
            )
        labels = PartialLabels.from_target(y, blocks.row_count)
        rows, class_indices = labels.labeled_rows, labels.class_indices[labels.labeled_rows]
        cluster_count = max(
            len(labels.classes), check_integer("n_clusters", self.n_clusters or 1, 1)
        )
        constraints = (rows, class_indices, None, 0) if self._fixes_labels else None
        self._fit(
            X,
            blocks,
            cluster_count,
            compute_dense_means(blocks.data[rows], class_indices),
            constraints,
        )
        self.classes_ = labels.classes
        self.cluster_labels_ = _make_cluster_labels(labels.classes, cluster_count)
        self.labels_ = self.cluster_labels_[self.labels_]
        return self

    def fit_predict(
        self,
        X: ArrayLike | DataMatrix,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> NDArray[Any]:
        """Cluster the partially labeled rows of `X`, and return `labels_`.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The input rows.
        y : array-like of shape (n_samples,), default=None
            The class of each row, or -1 for an unlabeled row. None requires `n_clusters`.
        sample_weight : array-like of shape (n_samples,), default=None
            The weight of each row. None means equal weights.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            The label of each row's cluster.
        """
        return self.fit(X, y, sample_weight).labels_

    @support_dask
    def predict(self, X: ArrayLike | DataMatrix) -> NDArray[Any]:
        """Return the label of each row's nearest center.

        Parameters
        ----------
        X : {array-like, sparse matrix, Dask array} of shape (n_samples, n_features)
            The input rows.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            Items of `cluster_labels_`. A lazy Dask array if `X` is one.
        """
        nearest = super().predict(X)
        return np.asarray(self.cluster_labels_[nearest])


def _make_cluster_labels(classes: NDArray[Any], cluster_count: int) -> NDArray[Any]:
    if cluster_count == len(classes):
        return classes
    if classes.dtype.kind in "biuf":
        return np.append(
            classes, max(-1, int(classes.max())) + 1 + np.arange(cluster_count - len(classes))
        )
    return np.append(classes, [f"cluster {index}" for index in range(len(classes), cluster_count)])


class ConstrainedKMeans(SeededKMeans):
    """Seeded k-means in which labeled rows remain in the clusters of their classes.

    Parameters
    ----------
    n_clusters : int, default=None
        The number of clusters, which is raised to the number of classes if it is lower or None.
    init : {"k-means++", "random", "farthest"}, default="k-means++"
        The initialization method for the clusters that have no class.
    n_init : int or "auto", default="auto"
        The number of initializations; the result with the lowest inertia is used. "auto" is 10 for
        `init="random"` and 1 otherwise.
    max_iter : int, default=300
        The maximum number of iterations per initialization.
    tol : float, default=1e-4
        The convergence threshold on the sum of squared center shifts, relative to the mean feature
        variance.
    random_state : int, RandomState, Generator or None, default=None
        The random seed. An integer makes the result reproducible for any `n_jobs`.
    n_jobs : int or None, default=-1
        The number of threads. -1 uses all cores.
    verbose : bool, default=False
        Whether to display progress.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The distinct labels in `y`.
    cluster_labels_ : ndarray of shape (n_clusters,)
        The label that `labels_` and `predict` use for each cluster. A cluster without a class gets
        the next integer, or a name such as "cluster 3" if the classes are strings.
    labels_ : ndarray of shape (n_samples,)
        The label of each row's cluster.
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        The cluster centers.
    inertia_ : float
        The weighted sum of squared distances from the rows to their assigned centers.
    n_iter_ : int
        The number of iterations run.
    n_features_in_ : int
        The number of features seen during `fit`.
    """

    _fixes_labels = True
