"""k-means with pairwise constraints (Wagstaff et al. 2001)."""

from collections.abc import Iterable, Sequence
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from .._runtime import RandomState
from .._types import DataMatrix, IndexArray
from .._validation import check_integer
from ..cluster import KMeans
from ..neighbors._sparse_graph import SparseGraph
from ._kmeans import compute_dense_means, make_local_blocks

RowPairs: TypeAlias = Iterable[Sequence[int]] | None


class ConstraintError(ValueError):
    """Raised when no clustering that satisfies the constraints was found.

    Parameters
    ----------
    message : str
        The error message.
    proven : bool, default=True
        True if the constraints are infeasible, and False if the search reached `max_backtracks`.

    Attributes
    ----------
    proven : bool
        The value of the parameter.
    """

    def __init__(self, message: str, proven: bool = True) -> None:
        super().__init__(message)
        self.proven = proven


class COPKMeans(KMeans):
    """k-means with must-link and cannot-link constraints on pairs of rows.

    The assignment step backtracks where a greedy assignment would fail. If it finds no valid
    assignment, `fit` raises `ConstraintError`, whose `proven` indicates whether none exists.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters.
    max_backtracks : int, default=100_000
        The maximum number of backtracking steps per connected component of the constraint graph.
    init : {"k-means++", "random", "farthest"} or array-like, default="k-means++"
        The initialization method, or initial centers of shape (n_clusters, n_features).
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
    labels_ : ndarray of shape (n_samples,)
        The cluster of each row.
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
    >>> X = [[0], [1], [2], [10]]
    >>> labels = COPKMeans(2, random_state=0).fit(X, cannot_link=[(0, 2)]).labels_
    >>> (labels == labels[0]).tolist()
    [True, True, False, False]
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        max_backtracks: int = 100_000,
        init: str | ArrayLike = "k-means++",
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
        self.max_backtracks = max_backtracks

    def fit(
        self,
        X: ArrayLike | DataMatrix,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        *,
        must_link: RowPairs = (),
        cannot_link: RowPairs = (),
    ) -> Self:
        """Cluster the rows of `X` subject to pairwise constraints.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The input rows.
        y : None, default=None
            Ignored.
        sample_weight : array-like of shape (n_samples,), default=None
            The weight of each row. None means equal weights.
        must_link : array-like of shape (n_pairs, 2), default=()
            Pairs of row indices that must be in the same cluster.
        cannot_link : array-like of shape (n_pairs, 2), default=()
            Pairs of row indices that must be in different clusters.

        Returns
        -------
        self : object
            The fitted estimator.

        Raises
        ------
        ConstraintError
            If no clustering that satisfies the constraints is found.
        """
        blocks = make_local_blocks(X, sample_weight)
        max_backtracks = check_integer("max_backtracks", self.max_backtracks, 0, 2**62)
        must_link_pairs = _validate_pairs("must_link", must_link, blocks.row_count)
        cannot_link_pairs = _validate_pairs("cannot_link", cannot_link, blocks.row_count)
        rows = np.union1d(must_link_pairs, cannot_link_pairs).astype(np.int32)
        if not len(rows):
            return self._fit(X, blocks, self.n_clusters)
        group_count, groups = connected_components(
            _build_adjacency(np.searchsorted(rows, must_link_pairs), len(rows))
        )
        conflicts = groups[np.searchsorted(rows, cannot_link_pairs)]
        for first, second in cannot_link_pairs[conflicts[:, 0] == conflicts[:, 1]]:
            raise ConstraintError(
                f"cannot_link contains rows {first} and {second}, which must_link connects"
            )
        conflict_graph = _build_adjacency(conflicts, group_count)
        constraints = (
            rows,
            groups.astype(np.int32),
            SparseGraph.from_csr(conflict_graph),
            max_backtracks,
        )
        seed_groups = _select_seed_groups(groups, conflict_graph)[
            : check_integer("n_clusters", self.n_clusters, 1)
        ]
        is_seed_row = np.isin(groups, seed_groups)
        initial_centers = (
            compute_dense_means(
                blocks.data[rows[is_seed_row]],
                np.unique(groups[is_seed_row], return_inverse=True)[1],
            )
            if seed_groups
            else None
        )
        try:
            return self._fit(X, blocks, self.n_clusters, initial_centers, constraints)
        except LookupError as error:
            group, proven = error.args
        description = f"the constraints connected to row {rows[np.argmax(groups == group)]}"
        if proven:
            raise ConstraintError(f"{description} are infeasible with n_clusters={self.n_clusters}")
        message = (
            f"the search exceeded max_backtracks={max_backtracks} on {description}; "
            "they may still be feasible"
        )
        raise ConstraintError(message, proven=False)


def _select_seed_groups(groups: NDArray[Any], conflicts: csr_array) -> list[int]:
    """Return a greedy clique of large, mutually conflicting groups, to seed one cluster each."""
    sizes, selected_groups = np.bincount(groups), []
    candidates = np.flatnonzero(sizes > 1)
    while len(candidates):
        selected_groups.append(int(candidates[sizes[candidates].argmax()]))
        candidates = np.intersect1d(candidates, conflicts[selected_groups[-1:]].indices)
    return selected_groups


def _validate_pairs(name: str, links: RowPairs, row_count: int) -> IndexArray:
    pairs = np.asarray([] if links is None else links if hasattr(links, "shape") else list(links))
    if not pairs.size:
        return np.empty((0, 2), np.intp)
    if pairs.shape[1:] != (2,) or pairs.dtype.kind not in "iu":
        raise ValueError(
            f"{name} must be pairs of row indices; got shape {pairs.shape} of {pairs.dtype}"
        )
    for row in pairs[(pairs < 0) | (pairs >= row_count)]:
        raise ValueError(f"{name} contains row {row}, but X has {row_count} rows")
    return pairs.astype(np.intp)


def _build_adjacency(pairs: NDArray[Any], vertex_count: int) -> csr_array:
    directed = csr_array((np.ones(len(pairs)), tuple(pairs.T)), (vertex_count, vertex_count))
    return directed + directed.T
