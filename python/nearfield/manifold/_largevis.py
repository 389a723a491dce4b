"""The LargeVis estimator."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._runtime import RandomState, open_execution_context
from .._validation import check_integer, check_number, is_sparse
from ..neighbors._graph import KnnGraph
from ._affinities import AffinityOptions
from ._base import BaseEmbedding
from ._initialization import make_initial_layout

MAX_DIMENSIONS = 16
DEFAULT_PERPLEXITY = 15.0

# PCA and spectral initializations have nearly the scale of the final embedding. At a smaller scale,
# the initial repulsion turns rows into outliers; at a larger one, clusters stay fragmented. A
# random initialization needs a small scale for any structure to form.
INIT_STD_BY_METHOD = {"pca": 10, "spectral": 10, "random": 1e-4}
MAX_INIT_COORDINATE = 27  # points initialized farther out would stay and dominate the extent


class LargeVis(BaseEmbedding):
    """LargeVis (Tang, Liu, Zhang and Mei 2016): edge sampling with negative sampling.

    It is faster than t-SNE, separates clusters more widely, and preserves fewer of each row's
    nearest neighbors. It also supports more than three dimensions.

    `X` is a dense or sparse data matrix, or a `KnnGraph`. With ``metric="precomputed"`` it is a
    distance matrix, and with ``metric="adjacency"``, the weighted adjacency matrix of a network.

    For sparse data, hubs are penalized and each row's nearest neighbors get equal weights before
    the calibration to `perplexity`, which keeps near-duplicate documents with their topic.

    The paper's settings are ``n_neighbors=150, perplexity=50, samples_per_row=10_000,
    init="random"``, with the defaults below for the other parameters.

    Parameters
    ----------
    n_components : int, default=2
        The dimension of the embedding, from 1 to 16.
    perplexity : float or "auto", default="auto"
        The effective number of neighbors. "auto" is 15, or a third of the neighbors available per
        row if that is less.
    n_neighbors : int or None, default=None
        The number of neighbors per row. None is three times the perplexity.
    samples_per_row : int, default=2000
        The total number of edge samples divided by the number of rows. Run time is linear in it.
    n_negatives : int, default=5
        The number of negative samples per edge sample.
    gamma : float or "auto", default="auto"
        The weight of a negative sample. Larger values expand the clusters. "auto" is the paper's 7,
        or 4 for sparse data, whose topics fragment more easily, or 0.5 if ``n_components=1``, where
        strong repulsion prevents points from changing order.
    learning_rate : float, default=1.0
        The initial learning rate, which decays linearly.
    metric : str, default="euclidean"
        One of "euclidean", "manhattan", "cosine", "correlation", "precomputed" and "adjacency".
        A `KnnGraph` overrides it with the graph's metric.
    init : str or array-like of shape (n_samples, n_components), default="auto"
        The initial embedding, or one of "auto", "pca", "spectral" and "random". "auto" is "pca" if
        the input includes feature data, and "spectral" otherwise.
    verbose : bool, default=False
        Whether to show progress bars.
    random_state : int, RandomState, Generator or None, default=None
        The random seed. An integer makes the embedding reproducible for any `n_jobs`.
    n_jobs : int or None, default=-1
        The number of threads; -1 uses all CPUs available to the process.

    Attributes
    ----------
    embedding_ : ndarray of shape (n_samples, n_components), dtype float32
        The coordinates of the fitted rows.
    perplexity_ : float or None
        The perplexity that was used, or None if ``metric="adjacency"``.
    n_features_in_ : int
        The number of features seen during `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The feature names seen during `fit`. Defined only if `X` had column names.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> X = load_digits().data
    >>> LargeVis(5, random_state=0).fit(X[:1500]).transform(X[1500:]).shape
    (297, 5)
    """

    def __init__(
        self,
        n_components: int = 2,
        *,
        perplexity: float | str = "auto",
        n_neighbors: int | None = None,
        samples_per_row: int = 2000,
        n_negatives: int = 5,
        gamma: float | str = "auto",
        learning_rate: float = 1.0,
        metric: str = "euclidean",
        init: str | ArrayLike = "auto",
        verbose: int = False,
        random_state: RandomState = None,
        n_jobs: int | None = -1,
    ) -> None:
        self.n_components = n_components
        self.perplexity = perplexity
        self.n_neighbors = n_neighbors
        self.samples_per_row = samples_per_row
        self.n_negatives = n_negatives
        self.gamma = gamma
        self.learning_rate = learning_rate
        self.metric = metric
        self.init = init
        self.verbose = verbose
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _make_affinity_options(self) -> AffinityOptions:
        return self._resolve_affinity_options(
            DEFAULT_PERPLEXITY, n_neighbors=self.n_neighbors, equalize_sparse=True
        )

    def fit(self, X: ArrayLike | KnnGraph, y: object = None) -> Self:
        """Compute the embedding of `X`.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features), or KnnGraph
            The data, or its neighbor graph. If `metric` is "precomputed" or "adjacency", a matrix
            of shape (n_samples, n_samples).
        y : None, default=None
            Ignored.

        Returns
        -------
        self : LargeVis
            The fitted estimator.
        """
        dimensions = check_integer("n_components", self.n_components, 1, MAX_DIMENSIONS)
        options: dict[str, Any] = {
            "samples_per_row": check_integer("samples_per_row", self.samples_per_row, 0),
            "negatives_per_edge": check_integer("n_negatives", self.n_negatives, 1, 100),
            "gamma": None if self.gamma == "auto" else check_number("gamma", self.gamma, 0, 1e6),
            "learning_rate": check_number("learning_rate", self.learning_rate, 1e-12, 1e12),
        }
        affinity_options = self._make_affinity_options()
        affinities, seed = affinity_options.compute_affinities(X), affinity_options.seed
        if options["gamma"] is None:
            options["gamma"] = 0.5 if dimensions == 1 else 4 if is_sparse(affinities.data) else 7
        with open_execution_context(self.n_jobs, self.verbose) as execution:
            init = make_initial_layout(
                self.init, affinities, dimensions, INIT_STD_BY_METHOD, seed, execution
            )
            if isinstance(self.init, str):
                init = MAX_INIT_COORDINATE * np.tanh(init / MAX_INIT_COORDINATE)
            pairs = _core.PairProbabilities(execution, affinities.weights)
            affinities = affinities.drop_weights()
            embedding = _core.run_largevis(execution, pairs, init, seed=seed, **options)
        return self._set_fitted_attributes(X, affinities, embedding, seed)
