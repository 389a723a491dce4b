"""The base class of hidden Markov models, independent of the emissions (Rabiner 1989)."""

from collections.abc import Callable
from contextlib import closing
from typing import Any, ClassVar, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from .. import _core
from .._runtime import ProgressBars, RandomState, draw_seed, open_execution_context
from .._types import Float64Array, IndexArray, Int32Array, Int64Array
from .._validation import check_choice, check_integer, check_number

MAX_STATES = 2000
MAX_PRIOR = 1e100  # prevents overflow in sums


_Result = TypeVar("_Result")


class Monitor(NamedTuple):
    """The convergence record of a fit.

    Attributes
    ----------
    history : list of float
        The log-likelihood before each iteration.
    iter : int
        The number of iterations.
    converged : bool
        Whether training converged within `n_iter` iterations.
    """

    history: list[float]
    iter: int
    converged: bool


def compute_log(probabilities: Float64Array) -> Float64Array:
    with np.errstate(divide="ignore"):
        return np.log(probabilities)


def estimate_dirichlet_mode(
    counts: Float64Array, prior_name: str, prior: ArrayLike, previous: Float64Array
) -> Float64Array:
    """Return the mode of each row's Dirichlet posterior.

    Zeros in `previous` remain zero, and a row without counts keeps its `previous` values.
    """
    try:
        priors = np.broadcast_to(np.asarray(prior, np.float64), counts.shape)
    except (ValueError, OverflowError):
        priors = np.array(np.nan)
    if not 0 < priors.min() <= priors.max() <= MAX_PRIOR:
        raise ValueError(
            f"{prior_name} must be positive and at most {MAX_PRIOR:g}, as a scalar or in the "
            f"shape {counts.shape}; got {prior!r}"
        )
    weights = np.where(previous > 0, np.maximum(counts + (priors - 1), 0), 0)
    row_sums = weights.sum(axis=-1, keepdims=True)
    return np.where(row_sums > 0, weights / np.where(row_sums > 0, row_sums, 1), previous)


def _compute_offsets(lengths: ArrayLike | None, row_count: int) -> Int64Array:
    sequence_lengths = np.ravel([row_count] if lengths is None else lengths)
    if (
        sequence_lengths.dtype.kind not in "iu"
        or ((sequence_lengths < 0) | (sequence_lengths > row_count)).any()
        or sequence_lengths.sum() != row_count
    ):
        raise ValueError(
            f"lengths must be non-negative integers that sum to the {row_count:,} rows of X; "
            f"got {sequence_lengths}"
        )
    return np.append(0, sequence_lengths.cumsum()).astype(np.int64)


class HiddenMarkovModel(BaseEstimator):
    _parameter_attributes: ClassVar[dict[str, str]]  # letter in `params`: attribute name

    n_components: int
    startprob_prior: ArrayLike
    transmat_prior: ArrayLike
    algorithm: str
    random_state: RandomState
    n_iter: int
    tol: float
    verbose: bool
    params: str
    init_params: str
    n_jobs: int | None
    startprob_: Float64Array
    transmat_: Float64Array

    def _validate_observations(self, X: ArrayLike) -> NDArray[Any]:
        raise NotImplementedError

    def _initialize_emissions(
        self, observations: NDArray[Any], parameter_codes: set[str], seed: int
    ) -> None:
        raise NotImplementedError

    def _compute_emission_scores(
        self, execution: _core.ExecutionContext, observations: NDArray[Any]
    ) -> tuple[Float64Array, Int32Array | None]:
        """Return a table of log-likelihoods, and each step's row index (None if one per step)."""
        raise NotImplementedError

    def _update_emissions(
        self,
        execution: _core.ExecutionContext,
        observations: NDArray[Any],
        posteriors: Float64Array,
        parameter_codes: str,
    ) -> None:
        """Run the M-step, given the expected state counts for each row of the emission scores."""
        raise NotImplementedError

    def _count_emissions(self, observations: NDArray[Any], states: IndexArray) -> Float64Array:
        """Return the `posteriors` argument of `_update_emissions` for known `states`."""
        raise NotImplementedError

    def _sample_emissions(self, states: Int32Array, rng: np.random.Generator) -> NDArray[Any]:
        raise NotImplementedError

    def _count_emission_parameters(self) -> int:
        raise NotImplementedError

    def _get_parameter(self, name: str, *shape: int | None) -> Float64Array:
        """Return the validated attribute `name`. None in `shape` allows any length."""
        if not hasattr(self, name):
            raise NotFittedError(f"this {type(self).__name__} has no {name}; call fit, or set it")
        values = np.ascontiguousarray(getattr(self, name), np.float64)
        if values.ndim != len(shape) or any(
            expected not in (None, actual)
            for expected, actual in zip(shape, values.shape, strict=True)
        ):
            raise ValueError(f"{name} must have shape {shape}; got {values.shape}")
        if not np.isfinite(values).all():
            raise ValueError(f"{name} contains NaN or infinity")
        return values

    def _get_probabilities(self, name: str, *shape: int | None) -> Float64Array:
        values = self._get_parameter(name, *shape)
        if (values < 0).any() or np.abs(values.sum(axis=-1) - 1).max() > 1e-5:
            raise ValueError(f"{name} must hold probabilities that sum to 1 along its last axis")
        return values

    def _compute_chain_scores(self) -> tuple[Float64Array, Float64Array]:
        state_count = self.n_components
        start = self._get_probabilities("startprob_", state_count)
        transitions = self._get_probabilities("transmat_", state_count, state_count)
        return compute_log(start), compute_log(transitions)

    def fit(
        self, X: ArrayLike, lengths: ArrayLike | None = None, *, states: ArrayLike | None = None
    ) -> Self:
        """Estimate the parameters by Baum-Welch, or by counting if `states` is provided.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features) or (n_samples,)
            The concatenated observation sequences. `CategoricalHMM` takes one column of symbols.
        lengths : array-like of int, default=None
            The length of each sequence. None treats `X` as a single sequence.
        states : array-like of shape (n_samples,), default=None
            The known state of each step, for supervised training.

        Returns
        -------
        self
            The fitted model.
        """
        state_count = check_integer("n_components", self.n_components, 1, MAX_STATES)
        for name in "params", "init_params":
            if not set(getattr(self, name)) <= set(self._parameter_attributes):
                raise ValueError(
                    f"{name} must contain only the letters "
                    f"{''.join(self._parameter_attributes)!r}; got {getattr(self, name)!r}"
                )
        observations, seed = self._validate_observations(X), draw_seed(self.random_state)
        offsets = _compute_offsets(lengths, len(observations))
        codes_to_initialize = {
            code
            for code, name in self._parameter_attributes.items()
            if code in self.init_params or not hasattr(self, name)
        }
        if "s" in codes_to_initialize:
            self.startprob_ = np.full(state_count, 1 / state_count)
        if "t" in codes_to_initialize:
            self.transmat_ = np.full((state_count, state_count), 1 / state_count)
        self._initialize_emissions(observations, codes_to_initialize, seed)
        with open_execution_context(self.n_jobs) as execution:
            if states is None:
                self._fit_baum_welch(execution, observations, offsets)
            else:
                self._fit_supervised(execution, observations, offsets, np.ravel(states))
        return self

    def _fit_baum_welch(
        self, execution: _core.ExecutionContext, observations: NDArray[Any], offsets: Int64Array
    ) -> None:
        max_iterations, tolerance = check_integer("n_iter", self.n_iter, 0), self.tol
        if tolerance != -np.inf:
            check_number("tol", tolerance, -np.inf)
        history: list[float] = []
        converged = False
        with closing(ProgressBars()) as progress_bars:
            while len(history) < max_iterations and not converged:
                emission_scores, symbols = self._compute_emission_scores(execution, observations)
                log_likelihoods, *counts = _core.compute_chain_expectations(
                    execution,
                    self._compute_chain_scores(),
                    (offsets, emission_scores, symbols),
                    symbols is not None,
                )
                history.append(_sum_log_likelihoods(log_likelihoods))
                self._update_parameters(execution, observations, *counts)
                converged = len(history) > 1 and history[-1] - history[-2] < tolerance
                if self.verbose:
                    progress_bars("fitting", 1 if converged else len(history) / max_iterations)
        self.monitor_ = Monitor(history, len(history), converged)

    def _fit_supervised(
        self,
        execution: _core.ExecutionContext,
        observations: NDArray[Any],
        offsets: Int64Array,
        states: NDArray[Any],
    ) -> None:
        state_count = self.n_components
        if (
            states.dtype.kind not in "iu"
            or len(states) != len(observations)
            or not 0 <= states.min() <= states.max() < state_count
        ):
            raise ValueError(
                f"states must contain an integer from 0 to {state_count - 1} for each of the "
                f"{len(observations):,} rows of X; got {states}"
            )
        states, is_first = states.astype(np.intp), np.isin(np.arange(len(states)), offsets)
        pair_indices = (states[:-1] * state_count + states[1:])[~is_first[1:]]
        start_counts = np.bincount(states[is_first], minlength=state_count).astype(np.float64)
        transition_counts = (
            np.bincount(pair_indices, minlength=state_count**2)
            .reshape(state_count, -1)
            .astype(np.float64)
        )
        self._update_parameters(
            execution,
            observations,
            start_counts,
            transition_counts,
            self._count_emissions(observations, states),
        )
        self.monitor_ = Monitor([], 0, True)

    def _update_parameters(
        self, execution: _core.ExecutionContext, observations: NDArray[Any], *counts: Float64Array
    ) -> None:
        start_counts, transition_counts, posteriors = counts
        if "s" in self.params:
            self.startprob_ = estimate_dirichlet_mode(
                start_counts, "startprob_prior", self.startprob_prior, np.asarray(self.startprob_)
            )
        if "t" in self.params:
            self.transmat_ = estimate_dirichlet_mode(
                transition_counts, "transmat_prior", self.transmat_prior, np.asarray(self.transmat_)
            )
        self._update_emissions(execution, observations, posteriors, self.params)

    def _run_inference(
        self,
        algorithm: Callable[..., _Result],
        X: ArrayLike,
        lengths: ArrayLike | None,
        sum_by_symbol: bool | None = None,
    ) -> _Result:
        observations, chain = self._validate_observations(X), self._compute_chain_scores()
        with open_execution_context(self.n_jobs) as execution:
            emission_scores, symbols = self._compute_emission_scores(execution, observations)
            options = () if sum_by_symbol is None else (sum_by_symbol and symbols is not None,)
            return algorithm(
                execution,
                chain,
                (_compute_offsets(lengths, len(observations)), emission_scores, symbols),
                *options,
            )

    def score(self, X: ArrayLike, lengths: ArrayLike | None = None) -> float:
        """Return the log-likelihood of the sequences.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features) or (n_samples,)
            The concatenated observation sequences. `CategoricalHMM` takes one column of symbols.
        lengths : array-like of int, default=None
            The length of each sequence. None treats `X` as a single sequence.

        Returns
        -------
        float
            The total log-likelihood, which is minus infinity if a sequence is impossible.
        """
        return float(
            self._run_inference(_core.compute_chain_expectations, X, lengths, True)[0].sum()
        )

    def score_samples(
        self, X: ArrayLike, lengths: ArrayLike | None = None
    ) -> tuple[float, Float64Array]:
        """Return the log-likelihood and the posterior state probabilities.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features) or (n_samples,)
            The concatenated observation sequences. `CategoricalHMM` takes one column of symbols.
        lengths : array-like of int, default=None
            The length of each sequence. None treats `X` as a single sequence.

        Returns
        -------
        log_likelihood : float
            The total log-likelihood of the sequences.
        posteriors : ndarray of shape (n_samples, n_components)
            The probability of each state at each step.
        """
        log_likelihoods, _, _, posteriors = self._run_inference(
            _core.compute_chain_expectations, X, lengths, False
        )
        return _sum_log_likelihoods(log_likelihoods), posteriors

    def predict_proba(self, X: ArrayLike, lengths: ArrayLike | None = None) -> Float64Array:
        """Return the posterior state probabilities.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features) or (n_samples,)
            The concatenated observation sequences. `CategoricalHMM` takes one column of symbols.
        lengths : array-like of int, default=None
            The length of each sequence. None treats `X` as a single sequence.

        Returns
        -------
        ndarray of shape (n_samples, n_components)
            The probability of each state at each step, conditional on the whole sequence.
        """
        return self.score_samples(X, lengths)[1]

    def decode(
        self, X: ArrayLike, lengths: ArrayLike | None = None, algorithm: str | None = None
    ) -> tuple[float, IndexArray]:
        """Return the most probable states and their score.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features) or (n_samples,)
            The concatenated observation sequences. `CategoricalHMM` takes one column of symbols.
        lengths : array-like of int, default=None
            The length of each sequence. None treats `X` as a single sequence.
        algorithm : {"viterbi", "map"}, default=None
            "viterbi" finds the most probable path, and "map" the most probable state of each step.
            None uses the model's `algorithm`.

        Returns
        -------
        score : float
            For "viterbi", the joint log-probability of the path and `X`. For "map", the expected
            number of correct states.
        states : ndarray of shape (n_samples,)
            The state of each step.
        """
        if check_choice("algorithm", algorithm or self.algorithm, ("viterbi", "map")) == "map":
            posteriors = self.predict_proba(X, lengths)
            return float(posteriors.max(axis=1).sum()), posteriors.argmax(axis=1)
        log_likelihoods, states = self._run_inference(_core.find_best_paths, X, lengths)
        return _sum_log_likelihoods(log_likelihoods), states.astype(np.intp)

    def predict(self, X: ArrayLike, lengths: ArrayLike | None = None) -> IndexArray:
        """Return the most probable states, as computed by `decode`.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features) or (n_samples,)
            The concatenated observation sequences. `CategoricalHMM` takes one column of symbols.
        lengths : array-like of int, default=None
            The length of each sequence. None treats `X` as a single sequence.

        Returns
        -------
        ndarray of shape (n_samples,)
            The state of each step.
        """
        return self.decode(X, lengths)[1]

    def sample(
        self, n_samples: int = 1, random_state: RandomState = None, currstate: int | None = None
    ) -> tuple[NDArray[Any], IndexArray]:
        """Sample one sequence and its hidden states.

        Parameters
        ----------
        n_samples : int, default=1
            The length of the sequence.
        random_state : int, RandomState, Generator or None, default=None
            The seed. None uses the model's `random_state`.
        currstate : int, default=None
            The first state. None samples it from `startprob_`.

        Returns
        -------
        X : ndarray of shape (n_samples, n_features)
            The observations. `CategoricalHMM` returns one column of symbols.
        states : ndarray of shape (n_samples,)
            The state of each step.
        """
        start, transitions = self._compute_chain_scores()
        if currstate is not None:
            start = compute_log(
                np.eye(len(start))[check_integer("currstate", currstate, 0, len(start) - 1)]
            )
        seed = draw_seed(self.random_state if random_state is None else random_state)
        states = _core.sample_path(
            _core.ExecutionContext(1),
            (start, transitions),
            check_integer("n_samples", n_samples, 1),
            seed,
        )
        return self._sample_emissions(states, np.random.default_rng(seed)), states.astype(np.intp)

    def get_stationary_distribution(self) -> Float64Array:
        """Return the stationary distribution that the chain reaches from `startprob_`.

        Returns
        -------
        ndarray of shape (n_components,)
            The long-run fraction of steps in each state.
        """
        start, transitions = map(np.exp, self._compute_chain_scores())
        lazy_transitions = (transitions + np.eye(len(start))) / 2  # aperiodic
        for _ in range(50):
            lazy_transitions = lazy_transitions @ lazy_transitions
            lazy_transitions /= lazy_transitions.sum(axis=1, keepdims=True)
        return np.asarray(start @ lazy_transitions)

    def _count_free_parameters(self) -> int:
        return self.n_components**2 - 1 + self._count_emission_parameters()

    def aic(self, X: ArrayLike, lengths: ArrayLike | None = None) -> float:
        """Return the Akaike information criterion.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features) or (n_samples,)
            The concatenated observation sequences. `CategoricalHMM` takes one column of symbols.
        lengths : array-like of int, default=None
            The length of each sequence. None treats `X` as a single sequence.

        Returns
        -------
        float
            The criterion. Lower is better.
        """
        return -2 * self.score(X, lengths) + 2 * self._count_free_parameters()

    def bic(self, X: ArrayLike, lengths: ArrayLike | None = None) -> float:
        """Return the Bayesian information criterion.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features) or (n_samples,)
            The concatenated observation sequences. `CategoricalHMM` takes one column of symbols.
        lengths : array-like of int, default=None
            The length of each sequence. None treats `X` as a single sequence.

        Returns
        -------
        float
            The criterion. Lower is better.
        """
        log_likelihood, row_count = self.score(X, lengths), len(np.asarray(X))
        return float(-2 * log_likelihood + self._count_free_parameters() * np.log(row_count))


def _sum_log_likelihoods(log_likelihoods: Float64Array) -> float:
    if not np.isfinite(log_likelihoods).all():
        raise ValueError(
            f"sequence {np.isfinite(log_likelihoods).argmin()} is impossible under the model; "
            "use priors above 1 to give unseen events a positive probability"
        )
    return float(log_likelihoods.sum())
