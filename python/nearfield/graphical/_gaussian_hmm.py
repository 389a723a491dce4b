"""The hidden Markov model with Gaussian emissions."""

import warnings
from contextlib import suppress
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.linalg import solve_triangular
from sklearn.exceptions import ConvergenceWarning

from .. import _core
from .._estimators import check_finite_scores
from .._migration import MigratedState
from .._runtime import RandomState
from .._types import Float64Array, IndexArray, Int32Array
from .._validation import as_matrix, as_rows, check_choice, check_number, check_squarable
from ..cluster import KMeans
from ..cluster._covariances import (
    DIAGONAL_COVARIANCE_TYPES,
    count_free_parameters,
    estimate_covariances,
)
from ._hmm import HiddenMarkovModel

COVARIANCE_TYPES = ("diag", "full", "spherical", "tied")
MAX_KMEANS_ROWS = 20_000


class GaussianHMM(MigratedState, HiddenMarkovModel):
    """A hidden Markov model that emits Gaussian vectors, with hmmlearn's API.

    Parameters
    ----------
    n_components : int, default=1
        The number of hidden states.
    covariance_type : {"diag", "full", "spherical", "tied"}, default="diag"
        A diagonal matrix, a full matrix or one variance per state, or one matrix for all states.
    min_covar : float, default=0.0
        Added to the initial variances, as in hmmlearn. `covars_prior` regularizes the later ones.
    startprob_prior : float or array-like of shape (n_components,), default=1.0
        The Dirichlet prior of `startprob_`. 1 is maximum likelihood; 2 adds one to every count.
    transmat_prior : float or array-like of shape (n_components, n_components), default=1.0
        The Dirichlet prior of each row of `transmat_`.
    covars_prior : float or "auto", default="auto"
        Added to each state's sum of squares, to keep the variances positive. "auto" uses 0.001
        times each column's variance.
    algorithm : {"viterbi", "map"}, default="viterbi"
        The decoding algorithm of `predict` and `decode`.
    random_state : int, RandomState, Generator or None, default=None
        The seed for initialization and for `sample`.
    n_iter : int, default=100
        The maximum number of Baum-Welch iterations.
    tol : float, default=0.01
        Training stops when an iteration increases the log-likelihood by less than `tol`.
    verbose : bool, default=False
        Whether to show a progress bar.
    params : str, default="stmc"
        The parameters that `fit` updates: start probabilities ("s"), transition probabilities
        ("t"), means ("m") and covariances ("c").
    init_params : str, default="stmc"
        The parameters that `fit` initializes, the means by k-means. The others start from their
        attributes, if set.
    n_jobs : int or None, default=-1
        The number of threads, which process the sequences in parallel. -1 uses all cores.

    Attributes
    ----------
    startprob_ : ndarray of shape (n_components,)
        The distribution of the first state. It can be assigned.
    transmat_ : ndarray of shape (n_components, n_components)
        The transition probabilities from each row's state. They can be assigned.
    means_ : ndarray of shape (n_components, n_features)
        The mean of each state. It can be assigned.
    covars_ : ndarray of shape (n_components, n_features, n_features)
        The covariance of each state. It can be assigned in this shape, or in the compact shape
        of `covariance_type`.
    n_features : int
        The number of columns passed to `fit`.
    monitor_ : Monitor
        The convergence record, with the fields `history`, `iter` and `converged`.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(200, 1)) + 9 * (np.arange(200) // 50 % 2)[:, None]
    >>> np.sort(GaussianHMM(2, random_state=0).fit(X).means_.ravel()).round() + 0
    array([0., 9.])
    """

    _parameter_attributes: ClassVar = {
        "s": "startprob_",
        "t": "transmat_",
        "m": "means_",
        "c": "_covars_",
    }
    means_: Float64Array
    min_covar = 0.0  # for pickles of version 0.1.0

    def __init__(
        self,
        n_components: int = 1,
        covariance_type: str = "diag",
        *,
        min_covar: float = 0.0,
        startprob_prior: ArrayLike = 1.0,
        transmat_prior: ArrayLike = 1.0,
        covars_prior: float | str = "auto",
        algorithm: str = "viterbi",
        random_state: RandomState = None,
        n_iter: int = 100,
        tol: float = 0.01,
        verbose: bool = False,
        params: str = "stmc",
        init_params: str = "stmc",
        n_jobs: int | None = -1,
    ) -> None:
        self.n_components = n_components
        self.covariance_type = covariance_type
        self.min_covar = min_covar
        self.startprob_prior = startprob_prior
        self.transmat_prior = transmat_prior
        self.covars_prior = covars_prior
        self.algorithm = algorithm
        self.random_state = random_state
        self.n_iter = n_iter
        self.tol = tol
        self.verbose = verbose
        self.params = params
        self.init_params = init_params
        self.n_jobs = n_jobs

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if hasattr(self, "_covariance_prior"):  # version 0.1.0 has no n_features
            self.n_features = len(self._covariance_prior)

    @property
    def _is_diagonal(self) -> bool:
        return (
            check_choice("covariance_type", self.covariance_type, COVARIANCE_TYPES)
            in DIAGONAL_COVARIANCE_TYPES
        )

    def _get_covariances(self) -> Float64Array:
        """Return each state's variances for a diagonal type, and otherwise its matrix."""
        state_count, feature_count = self._get_parameter("means_", self.n_components, None).shape
        stored_shape = np.shape(getattr(self, "_covars_", ()))
        compact_shapes = {
            "diag": (state_count, feature_count),
            "spherical": (state_count,),
            "tied": (feature_count, feature_count),
        }
        if len(stored_shape) == 3 or self.covariance_type == "full":
            matrices = self._get_parameter("_covars_", state_count, feature_count, feature_count)
            return matrices.diagonal(0, 1, 2) if self._is_diagonal else matrices
        if self._is_diagonal and len(stored_shape) == 2:
            return self._get_parameter("_covars_", state_count, feature_count)
        compact = self._get_parameter("_covars_", *compact_shapes[self.covariance_type])
        return (
            np.tile(compact[:, None], feature_count)
            if self._is_diagonal
            else np.tile(compact, (state_count, 1, 1))
        )

    @property
    def covars_(self) -> Float64Array:
        """The covariance matrices, of shape (n_components, n_features, n_features)."""
        covariances = self._get_covariances()
        return (
            covariances[:, :, None] * np.eye(covariances.shape[1])
            if self._is_diagonal
            else covariances
        )

    @covars_.setter
    def covars_(self, values: ArrayLike) -> None:
        self._covars_ = np.array(values, np.float64)

    def _compute_cholesky_factors(self) -> Float64Array:
        """Return the lower Cholesky factors, or the standard deviations for a diagonal type."""
        covariances = self._get_covariances()
        with suppress(np.linalg.LinAlgError):
            if not self._is_diagonal:
                return np.asarray(np.linalg.cholesky(covariances), np.float64)
            if covariances.min() > 0:
                return np.sqrt(covariances)
        raise ValueError(
            f"covars_ is not positive definite; increase covars_prior (got {self.covars_prior!r})"
        )

    def _validate_observations(self, X: ArrayLike) -> NDArray[Any]:
        rows = np.asarray(X)
        observations = as_matrix(rows[:, None] if rows.ndim == 1 else X, min_rows=1)
        check_squarable(observations)
        return as_rows(observations)

    def _initialize_emissions(
        self, observations: NDArray[Any], parameter_codes: set[str], seed: int
    ) -> None:
        variances = np.where(
            np.ptp(observations, axis=0) > 0, observations.var(axis=0, dtype=np.float64), 1
        )
        min_covar = check_number("min_covar", self.min_covar, 0)
        self.n_features = observations.shape[1]
        is_auto = self.covars_prior == "auto"
        self._covariance_prior: Float64Array = (
            variances / 1000
            if is_auto
            else check_number("covars_prior", self.covars_prior, 0) + 0 * variances
        )
        if "m" in parameter_codes:
            if len(observations) < self.n_components:
                raise ValueError(
                    f"X must have at least n_components={self.n_components} rows; "
                    f"got {len(observations)}"
                )
            rows = np.random.default_rng(seed).permutation(len(observations))[:MAX_KMEANS_ROWS]
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                kmeans = KMeans(self.n_components, n_init=3, random_state=seed, n_jobs=self.n_jobs)
                kmeans.fit(observations[rows] / np.sqrt(variances))
                self.means_ = kmeans.cluster_centers_ * np.sqrt(variances)
        if "c" in parameter_codes:
            initial_variances = min_covar + (
                np.full(len(variances), variances.mean())
                if self.covariance_type == "spherical"
                else variances
            )
            self.covars_ = np.tile(np.diag(initial_variances), (self.n_components, 1, 1))

    def _compute_emission_scores(
        self, execution: _core.ExecutionContext, observations: NDArray[Any]
    ) -> tuple[Float64Array, None]:
        means = self._get_parameter("means_", self.n_components, observations.shape[1])
        factors = self._compute_cholesky_factors()
        if self._is_diagonal:
            scores = _core.compute_weighted_distances(
                execution, observations, means, -0.5 / factors**2
            )
        else:
            scores = np.empty((len(observations), len(means)))
            identity = np.eye(observations.shape[1])
            for state, (mean, factor) in enumerate(zip(means, factors, strict=True)):
                whitening = solve_triangular(factor, identity, lower=True).T
                whitened = _core.compute_linear_scores(
                    execution, observations, whitening, -mean @ whitening
                )
                scores[:, state] = -0.5 * np.einsum("ij,ij->i", whitened, whitened)
            factors = factors.diagonal(0, 1, 2)
        scores -= np.log(factors * np.sqrt(2 * np.pi)).sum(axis=1)
        return check_finite_scores(scores, observations), None

    def _count_emissions(self, observations: NDArray[Any], states: IndexArray) -> Float64Array:
        return np.asarray(np.eye(self.n_components)[states])

    def _update_emissions(
        self,
        execution: _core.ExecutionContext,
        observations: NDArray[Any],
        posteriors: Float64Array,
        parameter_codes: str,
    ) -> None:
        means = self._get_parameter("means_", self.n_components, observations.shape[1])
        previous = self._get_covariances()
        state_weights, first_moments, second_moments = _core.compute_mixture_moments(
            execution, observations, posteriors.T, means, self._is_diagonal
        )
        is_used = state_weights > 1e-10  # an unvisited state keeps its parameters
        shifts = (
            first_moments
            / np.where(is_used, state_weights, np.inf)[:, None]
            * ("m" in parameter_codes)
        )
        self.means_ = means + shifts
        if "c" not in parameter_codes:
            return
        # The prior is added once to each sum of squares; tied states have a single sum.
        is_tied = self.covariance_type == "tied"
        weights = np.maximum(state_weights, 1e-300 if is_tied else 1e-5)
        ridge = self._covariance_prior / (state_weights.sum() if is_tied else weights[:, None])
        covariances = estimate_covariances(
            self.covariance_type, weights, first_moments, second_moments, shifts, ridge
        )
        self.covars_ = covariances[0] if is_tied else np.where(is_used, covariances.T, previous.T).T

    def _sample_emissions(self, states: Int32Array, rng: np.random.Generator) -> NDArray[Any]:
        means = self._get_parameter("means_", self.n_components, None)
        rows = rng.standard_normal((len(states), means.shape[1]))
        for state, factor in enumerate(self._compute_cholesky_factors()):
            in_state = states == state
            rows[in_state] = (
                rows[in_state] * factor if self._is_diagonal else rows[in_state] @ factor.T
            )
        return np.asarray(rows + means[states])

    def _count_emission_parameters(self) -> int:
        state_count, feature_count = self._get_parameter("means_", self.n_components, None).shape
        return count_free_parameters(self.covariance_type, state_count, feature_count)
