"""The linear-chain conditional random field."""

from collections.abc import Hashable, Iterable, Mapping
from itertools import chain, pairwise
from typing import Any, Self, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from .. import _core
from .._estimators import warn_if_not_converged
from .._migration import migrate_state
from .._runtime import open_execution_context
from .._types import Float64Array, Int32Array, Int64Array
from .._validation import check_choice, check_integer, check_number, convert_to_core_input

MAX_LABELS = 2000
CURVATURE = 0.0003  # the loss's second derivative at an optimum, per occurrence of a feature

Token: TypeAlias = Mapping[str, object] | Iterable[str]
_Item = TypeVar("_Item")


def _read_tokens(
    X: Iterable[Iterable[Token]], vocabulary: _core.Vocabulary, add_unknown: bool
) -> tuple[csr_array, Int64Array]:
    """Return a sparse matrix with one row per token, and the sequence offsets."""
    offsets, indices, values, sequence_offsets = _core.read_attributes(X, vocabulary, add_unknown)
    # With int64 offsets, SciPy would convert the indices to int64 too.
    row_offsets = offsets.astype(np.int32) if offsets[-1] < 2**31 else offsets
    shape = len(offsets) - 1, max(1, len(vocabulary))
    return csr_array((values, indices, row_offsets), shape), sequence_offsets


def _split_sequences(items: list[_Item], sequence_offsets: Int64Array) -> list[list[_Item]]:
    return [items[start:stop] for start, stop in pairwise(sequence_offsets.tolist())]


def _flatten_labels(y: Iterable[Iterable[Hashable]], sequence_offsets: Int64Array) -> list[Any]:
    labels = [list(sequence) for sequence in y]
    if len(labels) != len(sequence_offsets) - 1:
        raise ValueError(
            f"X has {len(sequence_offsets) - 1:,} sequences, but y has {len(labels):,}"
        )
    for index, (sequence_labels, token_count) in enumerate(
        zip(labels, np.diff(sequence_offsets).tolist(), strict=True)
    ):
        if len(sequence_labels) != token_count:
            raise ValueError(
                f"sequence {index} has {token_count} tokens, but {len(sequence_labels)} labels"
            )
    return list(chain.from_iterable(labels))


class CRF(BaseEstimator):
    """A linear-chain conditional random field, with sklearn-crfsuite's API.

    A sequence is a list of tokens. A token is a list of strings, or a dict: {"word": "a"} is the
    attribute "word:a", and {"length": 3} or {"upper": True} assigns a value to an attribute.
    Training minimizes the negative log-likelihood plus c1 * |w|_1 + c2 * |w|^2.

    Parameters
    ----------
    algorithm : {"lbfgs"}, default="lbfgs"
        The optimizer: L-BFGS, or its variant OWL-QN if `c1` is positive.
    c1 : float, default=0.0
        The coefficient of the L1 penalty.
    c2 : float, default=1.0
        The coefficient of the L2 penalty.
    max_iterations : int or None, default=None
        Training stops at this iteration count without a warning. None runs until convergence,
        and warns after 2,000 iterations.
    min_freq : float, default=0
        The minimum number of tokens with an attribute and a label for that pair to get a weight.
    all_possible_states : bool, default=False
        Whether an attribute also gets weights for the labels with which it never occurs.
    all_possible_transitions : bool, default=True
        Whether transitions that never occur in training get weights.
    delta : float, default=1e-4
        Training stops when the estimated remaining decrease is this fraction of the objective.
    n_jobs : int or None, default=-1
        The number of threads. -1 uses all cores.
    verbose : bool, default=False
        Whether to show a progress bar.

    Attributes
    ----------
    classes_ : list
        The labels, in order of first appearance.
    state_features_ : dict
        The nonzero weights, keyed by (attribute, label).
    transition_features_ : dict
        The nonzero weights, keyed by (label, next label).
    attributes_ : list of str
        The attributes that have a nonzero weight.
    loss_ : float
        The final value of the objective.
    n_iter_ : int
        The number of iterations.

    Examples
    --------
    >>> texts = "dogs bark", "cats purr", "dogs purr"
    >>> X = [[{"word": word} for word in text.split()] for text in texts]
    >>> CRF().fit(X, [["noun", "verb"]] * 3).predict_single([{"word": "cats"}, {"word": "nap"}])
    ['noun', 'verb']
    """

    def __init__(
        self,
        algorithm: str = "lbfgs",
        *,
        c1: float = 0.0,
        c2: float = 1.0,
        max_iterations: int | None = None,
        min_freq: float = 0,
        all_possible_states: bool = False,
        all_possible_transitions: bool = True,
        delta: float = 1e-4,
        n_jobs: int | None = -1,
        verbose: bool = False,
    ) -> None:
        self.algorithm = algorithm
        self.c1 = c1
        self.c2 = c2
        self.max_iterations = max_iterations
        self.min_freq = min_freq
        self.all_possible_states = all_possible_states
        self.all_possible_transitions = all_possible_transitions
        self.delta = delta
        self.n_jobs = n_jobs
        self.verbose = verbose

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        if "_vocabulary" in state:
            state["_vocabulary"] = self._vocabulary.to_arrays()
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = migrate_state(self, state)
        super().__setstate__(state)
        if "_vocabulary" in state:
            self._vocabulary: _core.Vocabulary = _core.Vocabulary.from_arrays(*state["_vocabulary"])

    def fit(self, X: Iterable[Iterable[Token]], y: Iterable[Iterable[Hashable]]) -> Self:
        """Train the model on labeled sequences.

        Parameters
        ----------
        X : iterable of sequences of tokens
            The sequences. Each token is a list of strings or a dict of features.
        y : iterable of sequences of hashable
            The label of each token in `X`.

        Returns
        -------
        self
            The fitted model.
        """
        check_choice("algorithm", self.algorithm, ("lbfgs",))
        l1, l2 = check_number("c1", self.c1, 0), check_number("c2", self.c2, 0)
        max_iterations = (
            2000
            if self.max_iterations is None
            else check_integer("max_iterations", self.max_iterations, 1)
        )
        vocabulary = _core.Vocabulary([])
        tokens, sequence_offsets = _read_tokens(X, vocabulary, add_unknown=True)
        label_indices: dict[Any, int] = {}
        labels = np.array(
            [
                label_indices.setdefault(label, len(label_indices))
                for label in _flatten_labels(y, sequence_offsets)
            ],
            np.int32,
        )
        if not 0 < (label_count := len(label_indices)) <= MAX_LABELS:
            raise ValueError(
                f"y must contain from 1 to {MAX_LABELS:,} different labels; got {label_count:,}"
            )

        state_weights = self._select_state_features(tokens, labels, label_count)
        is_transition = ~np.isin(np.arange(1, len(labels)), sequence_offsets)
        transition_counts = np.bincount(
            (labels[:-1] * label_count + labels[1:])[is_transition], minlength=label_count**2
        )
        # Precondition by the approximate Hessian diagonal, so that rare features take larger steps.
        weight_scales = 1 / np.sqrt(
            CURVATURE * np.append(state_weights.data, transition_counts) + max(2 * l2, 0.05)
        )
        weight_scales[state_weights.nnz :] *= (transition_counts > 0) | bool(
            self.all_possible_transitions
        )
        with open_execution_context(self.n_jobs, self.verbose) as execution:
            weights, self.loss_, self.n_iter_, converged = _core.fit_crf(
                execution,
                convert_to_core_input(tokens),
                labels,
                sequence_offsets,
                label_count,
                state_weights.indptr,
                state_weights.indices,
                weight_scales,
                l1,
                l2,
                max_iterations,
                check_number("delta", self.delta, 0),
            )
        warn_if_not_converged(converged or self.max_iterations is not None, self, "increase c2")
        state_weights.data = weights[: state_weights.nnz].copy()
        self._transition_weights = (
            weights[state_weights.nnz :].reshape(label_count, label_count).copy()
        )
        state_weights.eliminate_zeros()
        self._state_weights = state_weights
        self._vocabulary = vocabulary
        self.classes_ = list(label_indices)
        return self

    def _select_state_features(
        self, tokens: csr_array, labels: Int32Array, label_count: int
    ) -> csr_array:
        """Return the sum of squared values for each (attribute, label) pair that gets a weight."""

        def sum_by_label(values: Float64Array) -> csr_array:
            rows = csr_array((values, tokens.indices, tokens.indptr), tokens.shape)
            one_hot_labels = csr_array(
                (np.ones(len(labels)), labels, np.arange(len(labels) + 1, dtype=np.int32)),
                (len(labels), label_count),
            )
            return (one_hot_labels.T.tocsr() @ rows).T.tocsr()

        # The offset keeps an entry for an attribute that occurs with the value 0.
        squares = sum_by_label(tokens.data**2 + 1e-100)
        if (min_freq := check_number("min_freq", self.min_freq, 0)) > 0:
            squares = squares * (sum_by_label(np.ones(tokens.nnz)) >= min_freq)
        if self.all_possible_states:
            squares = csr_array(squares.toarray() + 1e-100 * (np.diff(squares.indptr) > 0)[:, None])
        return squares

    def _decode(
        self, X: Iterable[Iterable[Token]], marginals: bool
    ) -> tuple[NDArray[Any], Int64Array]:
        check_is_fitted(self)
        tokens, sequence_offsets = _read_tokens(X, self._vocabulary, add_unknown=False)
        if not tokens.shape[0]:
            return np.empty((0, len(self.classes_)) if marginals else 0, int), sequence_offsets
        chain_scores = np.zeros(len(self.classes_)), self._transition_weights
        sequences = sequence_offsets, (tokens @ self._state_weights).toarray(), None
        with open_execution_context(self.n_jobs) as execution:
            if marginals:
                *_, posteriors = _core.compute_chain_expectations(
                    execution, chain_scores, sequences, False
                )
                return posteriors, sequence_offsets
            return _core.find_best_paths(execution, chain_scores, sequences)[1], sequence_offsets

    def predict(self, X: Iterable[Iterable[Token]]) -> list[list[Any]]:
        """Return the most probable labels of each sequence, ignoring unknown attributes.

        Parameters
        ----------
        X : iterable of sequences of tokens
            The sequences. Each token is a list of strings or a dict of features.

        Returns
        -------
        list of list
            The label of each token of each sequence.
        """
        label_indices, sequence_offsets = self._decode(X, marginals=False)
        return _split_sequences(
            [self.classes_[index] for index in label_indices.tolist()], sequence_offsets
        )

    def predict_marginals(self, X: Iterable[Iterable[Token]]) -> list[list[dict[Any, float]]]:
        """Return the marginal label probabilities of each sequence.

        Parameters
        ----------
        X : iterable of sequences of tokens
            The sequences. Each token is a list of strings or a dict of features.

        Returns
        -------
        list of list of dict
            For each token of each sequence, the probability of each label.
        """
        marginals, sequence_offsets = self._decode(X, marginals=True)
        return _split_sequences(
            [dict(zip(self.classes_, row, strict=True)) for row in marginals.tolist()],
            sequence_offsets,
        )

    def predict_single(self, xseq: Iterable[Token]) -> list[Any]:
        """Return the most probable labels of one sequence.

        Parameters
        ----------
        xseq : iterable of tokens
            The sequence. Each token is a list of strings or a dict of features.

        Returns
        -------
        list
            The label of each token.
        """
        return self.predict([xseq])[0]

    def predict_marginals_single(self, xseq: Iterable[Token]) -> list[dict[Any, float]]:
        """Return the marginal label probabilities of one sequence.

        Parameters
        ----------
        xseq : iterable of tokens
            The sequence. Each token is a list of strings or a dict of features.

        Returns
        -------
        list of dict
            For each token, the probability of each label.
        """
        return self.predict_marginals([xseq])[0]

    def score(self, X: Iterable[Iterable[Token]], y: Iterable[Iterable[Hashable]]) -> float:
        """Return the token-level accuracy.

        Parameters
        ----------
        X : iterable of sequences of tokens
            The sequences. Each token is a list of strings or a dict of features.
        y : iterable of sequences of hashable
            The label of each token in `X`.

        Returns
        -------
        float
            The fraction of tokens whose predicted label equals their label in `y`.
        """
        label_indices, sequence_offsets = self._decode(X, marginals=False)
        if not len(label_indices):
            raise ValueError("X has no tokens")
        pairs = zip(label_indices.tolist(), _flatten_labels(y, sequence_offsets), strict=True)
        return float(np.mean([self.classes_[index] == label for index, label in pairs]))

    @property
    def attributes_(self) -> list[str]:
        """The attributes that have a nonzero weight."""
        check_is_fitted(self)
        return self._vocabulary.get_words(
            np.flatnonzero(np.diff(self._state_weights.indptr)).astype(np.int32)
        )

    @property
    def state_features_(self) -> dict[tuple[str, Any], float]:
        """The nonzero weights, keyed by (attribute, label)."""
        check_is_fitted(self)
        entries = self._state_weights.tocoo()
        labels = (self.classes_[index] for index in entries.col.tolist())
        keys = zip(self._vocabulary.get_words(entries.row.astype(np.int32)), labels, strict=True)
        return dict(zip(keys, entries.data.tolist(), strict=True))

    @property
    def transition_features_(self) -> dict[tuple[Any, Any], float]:
        """The nonzero weights, keyed by (label, next label)."""
        check_is_fitted(self)
        pairs = np.argwhere(self._transition_weights).tolist()
        labels, weights = self.classes_, self._transition_weights
        return {(labels[i], labels[j]): float(weights[i, j]) for i, j in pairs}
