"""k-means."""

import warnings
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning

from .._estimators import SparseInputMixin, record_input_features
from .._runtime import RandomState, draw_seed, open_execution_context
from .._types import DataMatrix, Float64Array
from .._unused_parameters import warn_if_set
from .._validation import check_integer, check_number, get_compute_dtype
from ._blocks import RowBlocks, get_local_header
from ._centers import CenterModel, check_cluster_count
from ._lloyd import Lloyd
from ._scaling import AffineScaling

if TYPE_CHECKING:
    from .._core import _Constraints

SAMPLE_SIZE = 50_000  # the sample of a Dask array whose clustering initializes the full fit


class KMeans(SparseInputMixin, CenterModel):
    """k-means clustering of dense rows, sparse rows or a Dask array.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters.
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
        The cluster of each row. A lazy Dask array if `X` was one.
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
    >>> model = KMeans(2, random_state=0).fit([[0], [1], [10], [11]])
    >>> sorted(model.cluster_centers_.ravel().tolist()), model.inertia_
    ([0.5, 10.5], 1.0)
    """

    def __init__(
        self,
        n_clusters: int | None = 8,
        *,
        init: str | ArrayLike = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        random_state: RandomState = None,
        n_jobs: int | None = -1,
        verbose: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(
        self,
        X: ArrayLike | DataMatrix,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Cluster the rows of `X`.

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
        self : object
            The fitted estimator.
        """
        return self._fit(X, RowBlocks(X, sample_weight), self.n_clusters)

    def _fit(
        self,
        X: ArrayLike | DataMatrix,
        blocks: RowBlocks,
        cluster_count: int | None,
        initial_centers: Float64Array | None = None,
        constraints: "_Constraints | None" = None,
    ) -> Self:
        default_n_init = 10 if isinstance(self.init, str) and self.init == "random" else 1
        solver = Lloyd(
            check_cluster_count(cluster_count, blocks.row_count),
            self.init,
            default_n_init if self.n_init == "auto" else check_integer("n_init", self.n_init, 1),
            check_integer("max_iter", self.max_iter, 1),
            check_number("tol", self.tol, 0),
        )
        if solver.n_init > 1 and not isinstance(self.init, str):
            warn_if_set(self, "n_init", condition="with an array as init")
        seed = draw_seed(self.random_state)
        data, weights = blocks.sample_rows(max(SAMPLE_SIZE, 100 * solver.n_clusters), seed)
        scaling = AffineScaling.from_data(data)
        with open_execution_context(self.n_jobs, self.verbose) as execution:
            result = solver.fit(
                execution, data, weights, scaling, seed, initial_centers, constraints
            )
        if blocks.is_distributed:
            result = solver.refine_on_blocks(
                blocks, result, scaling, solver.compute_tolerance(data, scaling), self.n_jobs
            )
        if (nonempty_count := np.count_nonzero(result.weights)) < solver.n_clusters:
            message = (
                f"only {nonempty_count} of {solver.n_clusters} clusters are non-empty; "
                "X may contain duplicate rows"
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=3)

        record_input_features(self, get_local_header(X), data)
        self._scaling = scaling
        # With a large offset, float32 cannot resolve the differences between centers.
        dtype = get_compute_dtype(data) if scaling.origin is None else np.float64
        self.cluster_centers_ = scaling.inverse_transform(result.centers).astype(dtype)
        self.inertia_ = result.inertia / scaling.scale / scaling.scale
        self.n_iter_ = max(1, result.iteration_count)
        self.labels_ = self.predict(X) if blocks.is_distributed else result.labels
        return self
