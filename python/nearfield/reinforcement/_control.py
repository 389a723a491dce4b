"""Temporal-difference control: one training loop with three update targets."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Self

import numpy as np

from .. import _core
from .._migration import MigratedState
from .._runtime import RandomState, open_execution_context
from .._types import Float64Array, IndexArray, Int64Array
from .._validation import check_number
from ._environments import Environment, EnvironmentAdapter
from ._schedules import Decay, validate_decay

DEFAULT_EPSILON = Decay(1, 0.5, 100)
DEFAULT_LEARNING_RATE = Decay(1, 0.7, 10)


_AGENT_DOCSTRING = """
    Parameters
    ----------
    discount : float, default=0.99
        The discount factor of future rewards, from 0 to 1.
    epsilon : float or Decay, default=Decay(1, 0.5, 100)
        The probability of a random action. The default is greedy in the limit with infinite
        exploration (GLIE).
    learning_rate : float or Decay, default=Decay(1, 0.7, 10)
        The step size of the updates. The default meets the conditions for convergence.
    initial_value : float, default=0.0
        The initial action value. A high value encourages the exploration of untried actions.
    max_steps : int, default=None
        The length at which an episode is truncated. Unlike termination, truncation bootstraps
        from the last state's value. None uses the limit of the environment, or else 100,000.
    random_state : int, RandomState, Generator or None, default=None
        The seed of both the action selection and the environment.
    verbose : bool, default=False
        Whether to show a progress bar.

    Attributes
    ----------
    q_ : ndarray of shape (n_states, n_actions)
        The action values. Composite states and actions are indexed in C order.
    visits_ : ndarray of shape (n_states, n_actions)
        The number of updates of each action value.
    policy_ : ndarray of shape (n_states,)
        The index of the greedy action in each state.
    values_ : ndarray of shape (n_states,)
        The value of the greedy action in each state.
    returns_ : ndarray of shape (n_episodes,)
        The undiscounted return of each episode.
    lengths_ : ndarray of shape (n_episodes,)
        The number of steps in each episode.
    """


@dataclass(eq=False)
class TdControl(MigratedState):
    """The base class of agents that learn action values under an epsilon-greedy policy."""

    _target: ClassVar[int]

    discount: float = 0.99
    _: KW_ONLY
    epsilon: float | Decay = DEFAULT_EPSILON
    learning_rate: float | Decay = DEFAULT_LEARNING_RATE
    initial_value: float = 0.0
    max_steps: int | None = None
    random_state: RandomState = None
    verbose: bool = False

    def fit(self, env: Environment, episodes: int = 1000) -> Self:
        """Learn the action values, starting from `initial_value`.

        Parameters
        ----------
        env : TabularMDP or gymnasium.Env
            The environment. Its spaces must be Discrete, MultiDiscrete or tuples of Discrete.
        episodes : int, default=1000
            The number of episodes to run.

        Returns
        -------
        self
            The fitted agent.
        """
        return self._run_episodes(env, episodes, reset=True)

    def partial_fit(self, env: Environment, episodes: int = 1000) -> Self:
        """Continue learning from the current action values and schedules.

        Parameters
        ----------
        env : TabularMDP or gymnasium.Env
            The environment. Its spaces must be Discrete, MultiDiscrete or tuples of Discrete.
        episodes : int, default=1000
            The number of episodes to run.

        Returns
        -------
        self
            The fitted agent.
        """
        return self._run_episodes(env, episodes, reset=not hasattr(self, "q_"))

    def _run_episodes(self, env: Environment, episodes: int, reset: bool) -> Self:
        adapter = EnvironmentAdapter(env, self.random_state if reset else self._next_seed)
        shape = adapter.state_encoder.size, adapter.action_encoder.size
        if reset:
            initial_value = check_number("initial_value", self.initial_value, -1e100, 1e100)
            previous = (
                np.full(shape, initial_value),
                np.zeros(shape, np.int64),
                np.empty(0),
                np.empty(0, np.int64),
            )
        elif shape == self.q_.shape:
            previous = self.q_, self.visits_, self.returns_, self.lengths_
        else:
            raise ValueError(
                f"env has (n_states, n_actions)={shape}, but the agent was fitted on "
                f"{self.q_.shape}"
            )
        with open_execution_context(1, self.verbose) as execution:
            values, visits, returns, lengths = _core.learn_action_values(
                execution,
                adapter.core_environment,
                adapter.build_episode_options(episodes, self.discount, self.max_steps),
                self._target,
                validate_decay("epsilon", self.epsilon),
                validate_decay("learning_rate", self.learning_rate),
                previous[0],
                previous[1],
            )
        self.q_: Float64Array = values
        self.visits_: Int64Array = visits
        self.returns_: Float64Array = np.append(previous[2], returns)
        self.lengths_: Int64Array = np.append(previous[3], lengths)
        self._next_seed: int = int(np.random.default_rng(adapter.seed).integers(2**63))
        self._state_encoder, self._action_encoder = adapter.state_encoder, adapter.action_encoder
        return self

    @property
    def policy_(self) -> IndexArray:
        """The index of the greedy action in each state."""
        return np.asarray(self.q_.argmax(axis=1))

    @property
    def values_(self) -> Float64Array:
        """The value of the greedy action in each state."""
        return np.asarray(self.q_.max(axis=1))

    def act(self, observation: Any) -> Any:
        """Return the greedy action for an observation.

        Parameters
        ----------
        observation : int, tuple or ndarray
            An element of the environment's observation space.

        Returns
        -------
        int, tuple or ndarray
            An element of the environment's action space.
        """
        state = self._state_encoder.encode(observation)
        return self._action_encoder.decode(int(self.q_[state].argmax()))


class Sarsa(TdControl):
    __doc__ = f"""On-policy temporal-difference control.

    The target is the value of the next action taken, so it includes the cost of exploration.
    {_AGENT_DOCSTRING}"""

    _target = 0


class QLearning(TdControl):
    __doc__ = f"""Off-policy temporal-difference control.

    The target is the maximum action value of the next state.
    {_AGENT_DOCSTRING}
    Examples
    --------
    >>> from nearfield.reinforcement import TabularMDP
    >>> stay, leave = [(1.0, 0, 1.0, False)], [(1.0, 0, 5.0, True)]
    >>> QLearning(0.9, random_state=0).fit(TabularMDP([[stay, leave]], max_steps=50)).q_.round(1)
    array([[10.,  5.]])
    """

    _target = 1


class ExpectedSarsa(TdControl):
    __doc__ = f"""A variant of Sarsa with lower variance.

    The target is the expected action value of the next state under the policy.
    {_AGENT_DOCSTRING}"""

    _target = 2
