"""The hidden Markov model with categorical emissions."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._runtime import RandomState
from .._types import Float64Array, IndexArray, Int32Array
from .._validation import check_integer
from ._hmm import HiddenMarkovModel, compute_log, estimate_dirichlet_mode

MAX_EMISSION_CELLS = 2**27  # states times symbols


class CategoricalHMM(HiddenMarkovModel):
    """A hidden Markov model that emits integer symbols from 0, with hmmlearn's API.

    Parameters
    ----------
    n_components : int, default=1
        The number of hidden states.
    startprob_prior : float or array-like of shape (n_components,), default=1.0
        The Dirichlet prior of `startprob_`. 1 is maximum likelihood; 2 adds one to every count.
    transmat_prior : float or array-like of shape (n_components, n_components), default=1.0
        The Dirichlet prior of each row of `transmat_`.
    emissionprob_prior : float or array-like of shape (n_components, n_features), default=1.0
        The Dirichlet prior of each row of `emissionprob_`.
    n_features : int, default=None
        The number of symbols. None uses the largest training symbol plus one.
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
    params : str, default="ste"
        The parameters that `fit` updates: start ("s"), transition ("t") and emission ("e")
        probabilities.
    init_params : str, default="ste"
        The parameters that `fit` initializes. The others start from their attributes, if set.
    n_jobs : int or None, default=-1
        The number of threads, which process the sequences in parallel. -1 uses all cores.

    Attributes
    ----------
    startprob_ : ndarray of shape (n_components,)
        The distribution of the first state. It can be assigned.
    transmat_ : ndarray of shape (n_components, n_components)
        The transition probabilities from each row's state. They can be assigned.
    emissionprob_ : ndarray of shape (n_components, n_features)
        The probability of each symbol in each state. It can be assigned.
    monitor_ : Monitor
        The convergence record, with the fields `history`, `iter` and `converged`.

    Examples
    --------
    >>> model = CategoricalHMM(2).fit([0, 0, 1, 2, 2, 1], states=[0, 0, 0, 1, 1, 1])
    >>> model.predict([0, 1, 0, 2, 1])
    array([0, 0, 0, 1, 1])
    """

    _parameter_attributes: ClassVar = {"s": "startprob_", "t": "transmat_", "e": "emissionprob_"}
    emissionprob_: Float64Array

    def __init__(
        self,
        n_components: int = 1,
        startprob_prior: ArrayLike = 1.0,
        transmat_prior: ArrayLike = 1.0,
        *,
        emissionprob_prior: ArrayLike = 1.0,
        n_features: int | None = None,
        algorithm: str = "viterbi",
        random_state: RandomState = None,
        n_iter: int = 100,
        tol: float = 0.01,
        verbose: bool = False,
        params: str = "ste",
        init_params: str = "ste",
        n_jobs: int | None = -1,
    ) -> None:
        self.n_components = n_components
        self.startprob_prior = startprob_prior
        self.transmat_prior = transmat_prior
        self.emissionprob_prior = emissionprob_prior
        self.n_features = n_features
        self.algorithm = algorithm
        self.random_state = random_state
        self.n_iter = n_iter
        self.tol = tol
        self.verbose = verbose
        self.params = params
        self.init_params = init_params
        self.n_jobs = n_jobs

    def _validate_observations(self, X: ArrayLike) -> Int32Array:
        symbols = np.asarray(X)
        if (
            symbols.dtype.kind not in "biuf"
            or not symbols.size
            or symbols.shape[1:] not in ((), (1,))
        ):
            raise ValueError(
                f"X must be one column of integers; got dtype {symbols.dtype} and shape "
                f"{symbols.shape}"
            )
        symbols = symbols.ravel()
        is_valid = (symbols >= 0) & (symbols < MAX_EMISSION_CELLS)
        if symbols.dtype.kind == "f":
            is_valid &= symbols == np.round(symbols)
        if not is_valid.all():
            raise ValueError(
                f"row {is_valid.argmin()} of X must be an integer from 0 to "
                f"{MAX_EMISSION_CELLS - 1:,}; got {symbols[is_valid.argmin()]}"
            )
        return symbols.astype(np.int32)

    def _get_emission_probabilities(self) -> Float64Array:
        return self._get_probabilities("emissionprob_", self.n_components, self.n_features)

    def _initialize_emissions(
        self, observations: NDArray[Any], parameter_codes: set[str], seed: int
    ) -> None:
        if "e" not in parameter_codes:
            return
        symbol_count = int(observations.max()) + 1
        if self.n_features is not None:
            symbol_count = check_integer("n_features", self.n_features, symbol_count)
        if symbol_count * self.n_components > MAX_EMISSION_CELLS:
            raise ValueError(
                f"n_features={symbol_count:,} times n_components={self.n_components:,} exceeds the "
                f"limit of {MAX_EMISSION_CELLS:,}; encode the symbols as consecutive integers"
            )
        # Initialize each state with the symbol frequencies, perturbed to break the symmetry.
        noise = np.random.default_rng(seed).exponential(size=(self.n_components, symbol_count))
        weights = (np.bincount(observations, minlength=symbol_count) + 0.1) * noise
        self.emissionprob_ = weights / weights.sum(axis=1, keepdims=True)

    def _compute_emission_scores(
        self, execution: _core.ExecutionContext, observations: NDArray[Any]
    ) -> tuple[Float64Array, Int32Array]:
        emissions = self._get_emission_probabilities()
        if observations.max() >= (symbol_count := emissions.shape[1]):
            raise ValueError(
                f"row {observations.argmax()} of X is {observations.max()}, but the model has "
                f"{symbol_count:,} symbols; increase n_features"
            )
        return compute_log(emissions.T), observations

    def _count_emissions(self, observations: NDArray[Any], states: IndexArray) -> Float64Array:
        cell_count = self._compute_emission_scores(_core.ExecutionContext(1), observations)[0].size
        cell_indices = observations.astype(np.intp) * self.n_components + states
        return (
            np.bincount(cell_indices, minlength=cell_count)
            .reshape(-1, self.n_components)
            .astype(np.float64)
        )

    def _update_emissions(
        self,
        execution: _core.ExecutionContext,
        observations: NDArray[Any],
        posteriors: Float64Array,
        parameter_codes: str,
    ) -> None:
        if "e" in parameter_codes:
            self.emissionprob_ = estimate_dirichlet_mode(
                posteriors.T,
                "emissionprob_prior",
                self.emissionprob_prior,
                self._get_emission_probabilities(),
            )

    def _sample_emissions(self, states: Int32Array, rng: np.random.Generator) -> NDArray[Any]:
        symbols = np.empty((len(states), 1), np.intp)
        for state, probabilities in enumerate(self._get_emission_probabilities()):
            rows = np.flatnonzero(states == state)
            symbols[rows, 0] = rng.choice(
                len(probabilities), len(rows), p=probabilities / probabilities.sum()
            )
        return symbols

    def _count_emission_parameters(self) -> int:
        return self._get_emission_probabilities().size - self.n_components
