"""Tabular Markov decision processes, and their exact values by dynamic programming."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._migration import MigratedState
from .._types import Float64Array
from .._validation import as_weights, check_integer, check_number

MAX_SWEEPS = 1_000_000

_Outcomes: TypeAlias = Sequence[tuple[float, int, float, bool]]
_ActionOutcomes: TypeAlias = Sequence[_Outcomes] | Mapping[int, _Outcomes]
TransitionTable: TypeAlias = Sequence[_ActionOutcomes] | Mapping[int, _ActionOutcomes]


def validate_policy(policy: ArrayLike, n_states: int, n_actions: int) -> Float64Array:
    """Return action probabilities, from an action index or a row of probabilities per state."""
    table = np.asarray(policy)
    if (
        table.shape == (n_states,)
        and table.dtype.kind in "biu"
        and 0 <= table.min() <= table.max() < n_actions
    ):
        return np.asarray(table[:, None] == np.arange(n_actions), np.float64)
    if table.shape != (n_states, n_actions) or not (
        table.dtype.kind not in "US"
        and (table >= 0).all()
        and np.allclose(table.sum(axis=1), 1, atol=1e-4)
    ):
        raise ValueError(
            f"policy must assign each of {n_states:,} states an action below {n_actions}, or "
            f"{n_actions} probabilities that sum to 1; got dtype {table.dtype} and shape "
            f"{table.shape}"
        )
    return np.asarray(table / table.sum(axis=1, keepdims=True), np.float64)


class GymnasiumEnvironment(Protocol):
    """The subset of `gymnasium.Env` that this package uses, since Gymnasium is optional."""

    observation_space: Any
    action_space: Any
    spec: Any

    @property
    def unwrapped(self) -> Any: ...

    def reset(self, *, seed: int | None = None) -> tuple[Any, dict[str, Any]]: ...

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]: ...


def get_time_limit(env: GymnasiumEnvironment) -> int | None:
    """Return the steps per episode of `env`. An unregistered environment has no `spec`."""
    limit: int | None = getattr(getattr(env, "spec", None), "max_episode_steps", None)
    wrapper: object = env
    while limit is None and wrapper is not None:
        limit, wrapper = getattr(wrapper, "_max_episode_steps", None), getattr(wrapper, "env", None)
    return limit


class TabularMDP(MigratedState):
    """A finite Markov decision process, for which training runs entirely in compiled code.

    Parameters
    ----------
    table : list or dict
        `table[state][action]` is a list of (probability, next state, reward, terminated), as in
        Gymnasium's toy text environments. Both levels can be lists or dicts.
    start : int or array-like of shape (n_states,), default=0
        The initial state, or the weight of each state in the initial distribution.
    max_steps : int, default=None
        The length at which an episode is truncated.

    Attributes
    ----------
    n_states : int
        The number of states.
    n_actions : int
        The number of actions in each state.
    start : ndarray of shape (n_states,)
        The initial state distribution.
    max_steps : int or None
        The length at which an episode is truncated.

    Examples
    --------
    >>> stay, leave = [(1.0, 0, 1.0, False)], [(1.0, 0, 5.0, True)]
    >>> TabularMDP([[stay, leave]]).value_iteration(discount=0.9).round(6)
    array([[10.,  5.]])
    """

    def __init__(
        self, table: TransitionTable, start: ArrayLike = 0, *, max_steps: int | None = None
    ) -> None:
        try:
            rows = [table[state] for state in range(len(table))]
            outcome_lists = [actions[action] for actions in rows for action in range(len(actions))]
        except KeyError as error:
            raise ValueError(
                f"table must index its states and actions from 0, but lacks {error}"
            ) from None
        self.n_states, self.n_actions = len(rows), max(map(len, rows), default=0)
        if not outcome_lists or len(outcome_lists) != self.n_states * self.n_actions:
            raise ValueError("every state in table must have the same actions, and at least one")
        pair_indices = np.repeat(np.arange(len(outcome_lists)), list(map(len, outcome_lists)))
        outcomes = [outcome for outcome_list in outcome_lists for outcome in outcome_list]
        if not outcomes or any(
            not hasattr(outcome, "__len__") or len(outcome) != 4 for outcome in outcomes
        ):
            raise ValueError(
                "each outcome in table must be (probability, next state, reward, terminated)"
            )
        probabilities, next_states, rewards, terminated = np.array(outcomes, np.float64).T
        is_valid = (
            (probabilities >= 0)
            & np.isin(next_states, np.arange(self.n_states))
            & (np.abs(rewards) < 1e100)
        )
        probability_sums = np.bincount(
            pair_indices, np.where(is_valid, probabilities, np.nan), len(outcome_lists)
        )
        if not (is_normalized := np.abs(probability_sums - 1) < 1e-4).all():
            state, action = divmod(int(is_normalized.argmin()), self.n_actions)
            raise ValueError(
                f"the outcomes of action {action} in state {state} must have probabilities that "
                f"sum to 1, next states below {self.n_states} and finite rewards"
            )
        if np.ndim(start) == 0:
            start = np.arange(self.n_states) == check_integer("start", start, 0, self.n_states - 1)
        weights = as_weights(start, "start", self.n_states)
        weights = weights / weights.max()  # prevents overflow in the sum
        self.start = weights / weights.sum()
        self.max_steps = (
            None if max_steps is None else check_integer("max_steps", max_steps, 1, 2**62)
        )
        self._offsets = np.searchsorted(pair_indices, np.arange(len(outcome_lists) + 1))
        self._probabilities = probabilities / probability_sums[pair_indices]
        self._next_states = next_states.astype(np.int32)
        self._rewards, self._terminated = rewards.copy(), terminated != 0

    @classmethod
    def from_gymnasium(cls, env: GymnasiumEnvironment) -> Self:
        """Create a process from the transition table of a Gymnasium environment.

        Parameters
        ----------
        env : gymnasium.Env
            An environment with the attributes `P` and `initial_state_distrib`. Its wrappers are
            ignored, except for a time limit.

        Returns
        -------
        TabularMDP
            The equivalent process.
        """
        unwrapped = env.unwrapped
        if not hasattr(unwrapped, "P") or not hasattr(unwrapped, "initial_state_distrib"):
            raise ValueError(
                f"env={unwrapped} has no transition table (P and initial_state_distrib); "
                "pass it to fit directly"
            )
        return cls(
            unwrapped.P,
            unwrapped.initial_state_distrib,
            max_steps=get_time_limit(env),
        )

    def _get_core_arrays(self) -> tuple[NDArray[Any], ...]:
        start, probabilities = (
            array.astype(np.float32) for array in (self.start, self._probabilities)
        )
        return (
            start,
            self._offsets,
            probabilities,
            self._next_states,
            self._rewards,
            self._terminated,
        )

    def _iterate_action_values(
        self, discount: float, tol: float, policy: Float64Array | None
    ) -> Float64Array:
        from scipy.sparse import csr_array

        weights = check_number("discount", discount, 0, 1) * self._probabilities * ~self._terminated
        discounted_transitions = csr_array(
            (weights, self._next_states, self._offsets), (len(self._offsets) - 1, self.n_states)
        )
        rewards = np.add.reduceat(self._probabilities * self._rewards, self._offsets[:-1])
        values = np.zeros(self.n_states)
        tolerance = check_number("tol", tol, 0) * np.abs(rewards).max()
        previous_change = np.zeros(self.n_states)
        for sweep in range(MAX_SWEEPS):
            action_values = (rewards + discounted_transitions @ values).reshape(self.n_states, -1)
            new_values = (
                action_values.max(axis=1)
                if policy is None
                else (policy * action_values).sum(axis=1)
            )
            change, values = new_values - values, new_values
            if np.abs(change).max() <= tolerance + 1e-15 * np.abs(values).max():
                return np.asarray(action_values)
            # Without discounting, a change that does not shrink indicates an unbounded return.
            if discount == 1 and sweep % 2520 == 0:
                if (
                    sweep > 100 * self.n_states
                    and np.abs(change).max() > (1 - 1e-9) * np.abs(previous_change).max()
                ):
                    break
                previous_change = change
        raise ValueError(
            f"the values do not converge within {MAX_SWEEPS:,} sweeps, possibly because an episode "
            f"never terminates; decrease discount (got {discount})"
        )

    def value_iteration(self, discount: float = 0.99, tol: float = 1e-12) -> Float64Array:
        """Compute the optimal action values, ignoring `max_steps`.

        Parameters
        ----------
        discount : float, default=0.99
            The discount factor of future rewards, from 0 to 1.
        tol : float, default=1e-12
            Iteration stops when no value changes by more than `tol` times the largest absolute
            expected reward.

        Returns
        -------
        ndarray of shape (n_states, n_actions)
            The optimal value of each action in each state.
        """
        return self._iterate_action_values(discount, tol, None)

    def evaluate(
        self, policy: ArrayLike, discount: float = 0.99, tol: float = 1e-12
    ) -> Float64Array:
        """Compute the state values of a policy, ignoring `max_steps`.

        Parameters
        ----------
        policy : array-like of shape (n_states,) or (n_states, n_actions)
            An action index per state, or action probabilities per state.
        discount : float, default=0.99
            The discount factor of future rewards, from 0 to 1.
        tol : float, default=1e-12
            Iteration stops when no value changes by more than `tol` times the largest absolute
            expected reward.

        Returns
        -------
        ndarray of shape (n_states,)
            The value of each state.
        """
        probabilities = validate_policy(policy, self.n_states, self.n_actions)
        return np.asarray(
            (probabilities * self._iterate_action_values(discount, tol, probabilities)).sum(axis=1)
        )
