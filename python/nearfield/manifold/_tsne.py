"""The t-SNE estimator."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

from numpy.typing import ArrayLike

from .. import _core
from .._runtime import RandomState, open_execution_context
from .._validation import check_choice, check_integer, check_number
from ..neighbors._graph import KnnGraph
from ._affinities import DEFAULT_PERPLEXITY, AffinityOptions, compute_transition_probabilities
from ._base import BaseEmbedding
from ._initialization import make_initial_layout

NON_PCA_INIT_STD = 0.01

# The PCA initialization has about 1/8 of the scale of the final embedding. At a smaller scale,
# early exaggeration loses more of its global structure; at a larger one, clusters are fragmented.
PCA_INIT_STD_PER_SQRT_ROWS = 0.026
MAX_PCA_INIT_STD = 7

# Edges with weights below this fraction of the typical affinity (1 / perplexity) are sampled.
EDGE_SAMPLING_THRESHOLD = 0.3

# For more rows, the sampled edges determine the divergence accurately, so the others are freed.
MAX_ROWS_FOR_EXACT_DIVERGENCE = 100_000


class TSNE(BaseEmbedding):
    """t-distributed stochastic neighbor embedding, with scikit-learn's parameters.

    `X` is a dense or sparse data matrix, or a `KnnGraph`. With ``metric="precomputed"`` it is a
    distance matrix, and with ``metric="adjacency"``, the weighted adjacency matrix of a network.

    Parameters
    ----------
    n_components : {1, 2, 3}, default=2
        The dimension of the embedding.
    perplexity : float or "auto", default="auto"
        The effective number of neighbors. "auto" is 30, or a third of the neighbors available per
        row if that is less.
    early_exaggeration : float, default=12.0
        The factor by which attraction is multiplied in the early iterations, while clusters form.
    learning_rate : float or "auto", default="auto"
        The learning rate, in scikit-learn's units. "auto" is ``n_samples / (12 * exaggeration)``
        for the exaggeration of the current iteration.
    max_iter : int, default=500
        The maximum number of iterations, including those with early exaggeration.
    n_iter_without_progress : int, default=300
        Stop if the divergence has not decreased for this many iterations. Checked every 50
        iterations.
    min_grad_norm : float, default=1e-7
        Stop if the gradient norm is at most this value. Checked every 50 iterations.
    metric : str, default="euclidean"
        One of "euclidean", "manhattan", "cosine", "correlation", "precomputed" and "adjacency".
        A `KnnGraph` overrides it with the graph's metric.
    metric_params : dict or None, default=None
        Must be None or empty, since none of the supported metrics has parameters.
    init : str or array-like of shape (n_samples, n_components), default="auto"
        The initial embedding, or one of "auto", "pca", "spectral" and "random". "auto" is "pca" if
        the input includes feature data, and "spectral" otherwise.
    verbose : bool, default=False
        Whether to show progress bars.
    random_state : int, RandomState, Generator or None, default=None
        The random seed. An integer makes the embedding reproducible for any `n_jobs`.
    method : {"barnes_hut", "exact"}, default="barnes_hut"
        The gradient algorithm. "exact" uses all pairs, in quadratic time and memory, and supports
        at most 10,000 rows.
    angle : float, default=0.7
        The Barnes-Hut threshold, from 0 to 1. A cell approximates its points where its width
        divided by its distance is below this value.
    n_jobs : int or None, default=-1
        The number of threads; -1 uses all CPUs available to the process.

    Attributes
    ----------
    embedding_ : ndarray of shape (n_samples, n_components), dtype float32
        The coordinates of the fitted rows.
    perplexity_ : float or None
        The perplexity that was used, or None if ``metric="adjacency"``.
    kl_divergence_ : float
        The Kullback-Leibler divergence of the final embedding. Above 100,000 rows, it is
        estimated from a sample of the pairs with small affinities.
    learning_rate_ : float
        The learning rate after the early exaggeration.
    n_iter_ : int
        The number of iterations run.
    n_features_in_ : int
        The number of features seen during `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The feature names seen during `fit`. Defined only if `X` had column names.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> TSNE(random_state=0).fit_transform(load_digits().data).shape
    (1797, 2)
    """

    def __init__(
        self,
        n_components: int = 2,
        *,
        perplexity: float | str = "auto",
        early_exaggeration: float = 12.0,
        learning_rate: float | str = "auto",
        max_iter: int = 500,
        n_iter_without_progress: int = 300,
        min_grad_norm: float = 1e-7,
        metric: str = "euclidean",
        metric_params: Mapping[str, object] | None = None,
        init: str | ArrayLike = "auto",
        verbose: int = False,
        random_state: RandomState = None,
        method: str = "barnes_hut",
        angle: float = 0.7,
        n_jobs: int | None = -1,
    ) -> None:
        self.n_components = n_components
        self.perplexity = perplexity
        self.early_exaggeration = early_exaggeration
        self.learning_rate = learning_rate
        self.max_iter = max_iter
        self.n_iter_without_progress = n_iter_without_progress
        self.min_grad_norm = min_grad_norm
        self.metric = metric
        self.metric_params = metric_params
        self.init = init
        self.verbose = verbose
        self.random_state = random_state
        self.method = method
        self.angle = angle
        self.n_jobs = n_jobs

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
        self : TSNE
            The fitted estimator.
        """
        dimensions = check_integer("n_components", self.n_components, 1, 3)
        is_exact = check_choice("method", self.method, ("barnes_hut", "exact")) == "exact"
        if self.metric_params:
            raise ValueError(
                f"metric={self.metric!r} accepts no metric_params; got {self.metric_params!r}"
            )
        options = self._validate_optimizer_options(is_exact)
        affinity_options = self._make_affinity_options()
        affinities = affinity_options.compute_affinities(X)
        if affinities.perplexity is None:
            affinities = replace(
                affinities, weights=compute_transition_probabilities(affinities.weights)
            )
        min_edge_weight = (
            0
            if is_exact or affinities.perplexity is None
            else EDGE_SAMPLING_THRESHOLD / affinities.perplexity
        )
        pca_std = min(PCA_INIT_STD_PER_SQRT_ROWS * affinities.weights.n_rows**0.5, MAX_PCA_INIT_STD)
        std_by_method = {"pca": pca_std, "spectral": NON_PCA_INIT_STD, "random": NON_PCA_INIT_STD}
        with open_execution_context(self.n_jobs, self.verbose) as execution:
            seed = affinity_options.seed
            init = make_initial_layout(
                self.init, affinities, dimensions, std_by_method, seed, execution
            )
            pairs = _core.PairProbabilities(execution, affinities.weights, min_edge_weight, seed)
            weights = affinities.weights if len(init) <= MAX_ROWS_FOR_EXACT_DIVERGENCE else None
            affinities = affinities.drop_weights()
            embedding, self.kl_divergence_, self.n_iter_ = _core.run_tsne(
                execution, pairs, weights, init, **options
            )
        self.learning_rate_ = options["learning_rate"] or len(init) / 12
        return self._set_fitted_attributes(X, affinities, embedding, seed)

    def _make_affinity_options(self) -> AffinityOptions:
        return self._resolve_affinity_options(DEFAULT_PERPLEXITY, all_pairs=self.method == "exact")

    def _validate_optimizer_options(self, is_exact: bool) -> dict[str, Any]:
        learning_rate = self.learning_rate
        angle = check_number("angle", self.angle, 0, 1)
        return {
            "iterations": check_integer("max_iter", self.max_iter, 0),
            "early_exaggeration": check_number(
                "early_exaggeration", self.early_exaggeration, 1, 1e6
            ),
            "learning_rate": (
                None
                if learning_rate == "auto"
                else check_number("learning_rate", learning_rate, 1e-12, 1e12)
            ),
            "angle": None if is_exact else angle,
            "max_iterations_without_progress": max(
                0, check_integer("n_iter_without_progress", self.n_iter_without_progress, -1)
            ),
            "min_gradient_norm": check_number("min_grad_norm", self.min_grad_norm, 0),
        }
