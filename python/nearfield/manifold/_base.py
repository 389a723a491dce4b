"""The base class of the embedding estimators: input handling and out-of-sample extension."""

from typing import TYPE_CHECKING, Self

from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._dask import support_dask
from .._estimators import record_input_features, validate_new_input
from .._runtime import RandomState, draw_seed
from .._types import Float32Array, Float64Array
from .._validation import as_data, check_choice
from ..neighbors._graph import KnnGraph, get_rows
from ..neighbors._index import Index
from ..neighbors._metrics import resolve_metric
from ._affinities import PAIRWISE_METRICS, Affinities, AffinityOptions
from ._initialization import INIT_METHODS
from ._out_of_sample import TRANSFORM_RECALL, embed_new_rows, get_transform_neighbor_count

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class BaseEmbedding(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    metric: str
    perplexity: float | str
    init: str | ArrayLike
    random_state: RandomState
    n_jobs: int | None
    verbose: int
    _radii: Float64Array | None = None  # None for dense data, and in pickles that lack it

    def fit_transform(self, X: ArrayLike | KnnGraph, y: object = None) -> Float32Array:
        """Compute the embedding of `X` and return it.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features), or KnnGraph
            The data, or its neighbor graph. If `metric` is "precomputed" or "adjacency", a matrix
            of shape (n_samples, n_samples).
        y : None, default=None
            Ignored.

        Returns
        -------
        embedding : ndarray of shape (n_samples, n_components), dtype float32
            A copy of `embedding_`.
        """
        self.fit(X)
        return self.embedding_.copy()

    @support_dask
    def transform(self, X: ArrayLike | KnnGraph) -> Float32Array:
        """Embed new rows without changing the fitted embedding.

        A row that equals a fitted row is assigned that row's coordinates (the first one's, if there
        are duplicates). Any other row is embedded at a minimum of the attraction to its nearest
        fitted rows, independently of its batch. The first call builds an index of the fitted rows.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_queries, n_features), or KnnGraph
            The rows to embed. A `KnnGraph` must include its data.

        Returns
        -------
        embedding : ndarray of shape (n_queries, n_components), dtype float32
            The coordinates of the rows.
        """
        check_is_fitted(self)
        if self._index is None:
            raise ValueError(
                "transform requires an estimator fitted on feature data; this one was fitted on "
                "distances or a network"
            )
        rows = validate_new_input(self, get_rows(X))
        neighbor_count = min(get_transform_neighbor_count(self._radii), len(self._index))
        neighbors = self._index.query(rows, neighbor_count, self.n_jobs)
        return embed_new_rows(self.embedding_, neighbors, self._radii, self.n_jobs)

    def _build_graph(self, X: ArrayLike | KnnGraph) -> KnnGraph:
        """Return the graph that `fit(X)` would build, so that other steps can reuse it."""
        return self._make_affinity_options().build_graph(as_data(X))

    def _compute_affinity_graph(self, X: ArrayLike | KnnGraph) -> "csr_array":
        """Return the weighted graph that `fit(X)` would embed, as `affinity_graph` does."""
        return self._make_affinity_options().compute_affinity_graph(X)

    def _make_affinity_options(self) -> AffinityOptions:
        raise NotImplementedError

    def _resolve_affinity_options(
        self,
        default_perplexity: float,
        n_neighbors: int | None = None,
        all_pairs: bool = False,
        equalize_sparse: bool = False,
    ) -> AffinityOptions:
        if isinstance(self.init, str):
            check_choice("init", self.init, INIT_METHODS)
        metric, seed = resolve_metric(self.metric, *PAIRWISE_METRICS), draw_seed(self.random_state)
        verbose = bool(self.verbose)
        return AffinityOptions(
            metric,
            self.perplexity,
            default_perplexity,
            seed,
            self.n_jobs,
            verbose,
            n_neighbors,
            all_pairs,
            equalize_sparse,
        )

    def _set_fitted_attributes(
        self, X: ArrayLike | KnnGraph, affinities: Affinities, embedding: Float32Array, seed: int
    ) -> Self:
        data = affinities.data
        record_input_features(self, X, data)
        if data is None and self.metric in PAIRWISE_METRICS:
            self.n_features_in_ = len(embedding)
        self._index = (
            None
            if data is None
            else Index(data, resolve_metric(affinities.metric), TRANSFORM_RECALL, seed)
        )
        self._radii = affinities.radii
        self.embedding_ = embedding
        self.perplexity_ = affinities.perplexity
        return self

    @property
    def _n_features_out(self) -> int:
        return int(self.embedding_.shape[1])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric in PAIRWISE_METRICS
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags
