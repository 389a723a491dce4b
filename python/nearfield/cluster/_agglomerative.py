"""Agglomerative clustering."""

from collections.abc import Callable
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._estimators import record_input_features
from .._types import DataMatrix, Int32Array
from .._validation import as_data, check_choice, check_number
from ..neighbors._base import warn_if_graph_overrides_metric
from ..neighbors._graph import KnnGraph
from ._centers import check_cluster_count
from ._labels import cut_hierarchy
from ._linkage import MEAN_METHODS, METHODS, linkage
from ._networks import get_knn_graph


class AgglomerativeClustering(ClusterMixin, BaseEstimator):
    """Hierarchical clustering by repeatedly merging the closest pair of clusters.

    Parameters
    ----------
    n_clusters : int, default=None
        The number of clusters. None means 2, unless `distance_threshold` is set.
    linkage : {"ward", "single", "complete", "average", "centroid"}, default="ward"
        The distance between clusters. See `linkage`.
    metric : str, default="euclidean"
        The distance between rows. See `linkage`.
    distance_threshold : float, default=None
        As in scikit-learn, the number of clusters is 1 plus the number of merge distances that are
        at least this value.
    connectivity : KnnGraph, sparse matrix or callable, default=None
        Restricts merges to clusters connected by an edge, as in scikit-learn. See `linkage` for how
        this differs from passing a KnnGraph as `X`.
    compute_distances : bool, default=True
        Whether to set `distances_`, which `distance_threshold` also does. It has no cost.
    n_neighbors : int, default=None
        If set, cluster the KnnGraph of `X` with this many neighbors, which scales to large data.
    n_jobs : int or None, default=-1
        The number of threads. -1 uses all cores.
    verbose : bool, default=False
        Whether to display progress.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        The cluster of each row, numbered in order of first occurrence.
    linkage_matrix_ : ndarray of shape (n_samples - 1, 4)
        The full tree in SciPy's format.
    n_clusters_ : int
        The number of clusters in `labels_`.
    n_leaves_ : int
        The number of leaves in the tree.
    children_ : ndarray of shape (n_samples - 1, 2)
        The children of each internal node of the full tree, as in scikit-learn.
    distances_ : ndarray of shape (n_samples - 1,)
        The distance between the children of each internal node. See `compute_distances`.
    n_features_in_ : int
        The number of features seen during `fit`.

    Examples
    --------
    >>> model = AgglomerativeClustering(2).fit([[0], [1], [10], [14]])
    >>> model.labels_.tolist(), model.cut(3).tolist()
    ([0, 0, 1, 1], [0, 0, 1, 2])
    """

    compute_distances = True  # for pickles of version 0.1.0

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        linkage: str = "ward",
        metric: str = "euclidean",
        distance_threshold: float | None = None,
        connectivity: KnnGraph | DataMatrix | Callable[..., DataMatrix] | None = None,
        compute_distances: bool = True,
        n_neighbors: int | None = None,
        n_jobs: int | None = -1,
        verbose: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.linkage = linkage
        self.metric = metric
        self.distance_threshold = distance_threshold
        self.connectivity = connectivity
        self.compute_distances = compute_distances
        self.n_neighbors = n_neighbors
        self.n_jobs = n_jobs
        self.verbose = verbose

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self.linkage not in MEAN_METHODS
        tags.input_tags.pairwise = self.metric == "precomputed"
        return tags

    def fit(self, X: ArrayLike | DataMatrix | KnnGraph, y: None = None) -> Self:
        """Build the full tree and cut it.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features), or KnnGraph
            The input rows, or a square distance matrix if `metric="precomputed"`.
        y : None, default=None
            Ignored.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        check_choice("linkage", self.linkage, METHODS)
        source: DataMatrix = X if isinstance(X, KnnGraph) else as_data(X)
        row_count = X.n_samples if isinstance(X, KnnGraph) else source.shape[0]
        check_cut_parameters(self.n_clusters, self.distance_threshold, row_count)
        warn_if_graph_overrides_metric(self, X)
        if self.n_neighbors is not None:
            source = get_knn_graph(source, self.n_neighbors, self.metric, 0, self.n_jobs)
        self.linkage_matrix_ = linkage(
            source,
            self.linkage,
            self.metric,
            connectivity=self.connectivity(X) if callable(self.connectivity) else self.connectivity,
            n_jobs=self.n_jobs,
            verbose=self.verbose,
        )
        self.children_ = self.linkage_matrix_[:, :2].astype(np.intp)
        self.distances_, self.n_leaves_ = self.linkage_matrix_[:, 2], row_count
        if not self.compute_distances and self.distance_threshold is None:
            del self.distances_
        self.labels_ = self.cut(self.n_clusters, distance_threshold=self.distance_threshold)
        self.n_clusters_ = int(self.labels_.max()) + 1
        record_input_features(self, X, source.data if isinstance(source, KnnGraph) else source)
        return self

    def cut(
        self, n_clusters: int | None = None, *, distance_threshold: float | None = None
    ) -> Int32Array:
        """Return the labels of another cut of the fitted tree.

        Parameters
        ----------
        n_clusters : int, default=None
            The number of clusters. None means 2, unless `distance_threshold` is set.
        distance_threshold : float, default=None
            The merge distance at which to cut, as an alternative to `n_clusters`.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            The cluster of each row, numbered in order of first occurrence.
        """
        check_is_fitted(self)
        check_cut_parameters(n_clusters, distance_threshold, self.n_leaves_)
        if distance_threshold is not None:
            n_clusters = 1 + int(np.count_nonzero(self.linkage_matrix_[:, 2] >= distance_threshold))
        return cut_hierarchy(self.linkage_matrix_, n_clusters or 2)


def check_cut_parameters(n_clusters: int | None, threshold: float | None, row_count: int) -> None:
    if n_clusters is not None and threshold is not None:
        raise ValueError(
            "set n_clusters or distance_threshold, not both; "
            f"got n_clusters={n_clusters}, distance_threshold={threshold}"
        )
    if n_clusters is not None:
        check_cluster_count(n_clusters, row_count)
    if threshold is not None:
        check_number("distance_threshold", threshold, 0)
