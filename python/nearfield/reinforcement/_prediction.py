"""Policy evaluation from sampled episodes."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._runtime import RandomState
from .._types import Float64Array
from ._control import DEFAULT_LEARNING_RATE
from ._environments import Environment, EnvironmentAdapter
from ._process import validate_policy
from ._schedules import Decay, validate_decay

Policy: TypeAlias = ArrayLike | Callable[[Any], Any]

SAMPLE_MEAN_RATE = Decay()
FIRST_VISIT, EVERY_VISIT, TEMPORAL_DIFFERENCE = range(3)


def _predict_values(
    adapter: EnvironmentAdapter,
    policy: Policy,
    episode_options: tuple[int, int, float, int],
    method: int,
    learning_rate: float | Decay,
) -> Float64Array:
    if callable(policy):
        policy = [
            adapter.action_encoder.encode(policy(adapter.state_encoder.decode(state)))
            for state in range(adapter.state_encoder.size)
        ]
    probabilities = validate_policy(
        policy, adapter.state_encoder.size, adapter.action_encoder.size
    ).astype(np.float32)
    return _core.predict_values(
        _core.ExecutionContext(1),
        adapter.core_environment,
        episode_options,
        probabilities,
        method,
        validate_decay("learning_rate", learning_rate),
    )


def mc_prediction(
    env: Environment,
    policy: Policy,
    episodes: int = 1000,
    *,
    discount: float = 0.99,
    first_visit: bool = True,
    learning_rate: float | Decay = SAMPLE_MEAN_RATE,
    max_steps: int | None = None,
    random_state: RandomState = None,
) -> Float64Array:
    """Estimate the state values of a policy as the means of Monte Carlo returns.

    Parameters
    ----------
    env : TabularMDP or gymnasium.Env
        The environment. Its spaces must be Discrete, MultiDiscrete or tuples of Discrete.
    policy : array-like of shape (n_states,) or (n_states, n_actions), or callable
        An action index per state, action probabilities per state, or a function that maps an
        observation to an action.
    episodes : int, default=1000
        The number of episodes to run.
    discount : float, default=0.99
        The discount factor of future rewards, from 0 to 1.
    first_visit : bool, default=True
        Whether to use only the first visit to a state in each episode.
    learning_rate : float or Decay, default=Decay()
        The step size of the updates. The default computes the sample mean.
    max_steps : int, default=None
        The length at which an episode is truncated. Unlike termination, truncation bootstraps
        from the last state's value. None uses the limit of the environment, or else 100,000.
    random_state : int, RandomState, Generator or None, default=None
        The seed of both the action selection and the environment.

    Returns
    -------
    ndarray of shape (n_states,)
        The estimated state values. A state in which no action was taken gets NaN.

    Examples
    --------
    >>> from nearfield.reinforcement import TabularMDP
    >>> corridor = TabularMDP([[[(1.0, 1, -1.0, False)]], [[(1.0, 1, 10.0, True)]]])
    >>> mc_prediction(corridor, [0, 0], discount=0.5)
    array([ 4., 10.])
    """
    adapter = EnvironmentAdapter(env, random_state)
    method = FIRST_VISIT if first_visit else EVERY_VISIT
    return _predict_values(
        adapter,
        policy,
        adapter.build_episode_options(episodes, discount, max_steps),
        method,
        learning_rate,
    )


def td_prediction(
    env: Environment,
    policy: Policy,
    episodes: int = 1000,
    *,
    discount: float = 0.99,
    learning_rate: float | Decay = DEFAULT_LEARNING_RATE,
    max_steps: int | None = None,
    random_state: RandomState = None,
) -> Float64Array:
    """Estimate the state values of a policy by TD(0).

    The target of each update is the reward plus the discounted value of the next state.

    Parameters
    ----------
    env : TabularMDP or gymnasium.Env
        The environment. Its spaces must be Discrete, MultiDiscrete or tuples of Discrete.
    policy : array-like of shape (n_states,) or (n_states, n_actions), or callable
        An action index per state, action probabilities per state, or a function that maps an
        observation to an action.
    episodes : int, default=1000
        The number of episodes to run.
    discount : float, default=0.99
        The discount factor of future rewards, from 0 to 1.
    learning_rate : float or Decay, default=Decay(1, 0.7, 10)
        The step size of the updates. The default meets the conditions for convergence.
    max_steps : int, default=None
        The length at which an episode is truncated. Unlike termination, truncation bootstraps
        from the last state's value. None uses the limit of the environment, or else 100,000.
    random_state : int, RandomState, Generator or None, default=None
        The seed of both the action selection and the environment.

    Returns
    -------
    ndarray of shape (n_states,)
        The estimated state values. A state in which no action was taken gets NaN.
    """
    adapter = EnvironmentAdapter(env, random_state)
    return _predict_values(
        adapter,
        policy,
        adapter.build_episode_options(episodes, discount, max_steps),
        TEMPORAL_DIFFERENCE,
        learning_rate,
    )
