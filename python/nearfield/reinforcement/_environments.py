"""Adapts environments to the core, which indexes states and actions from 0."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np

from .._migration import make_global_resolver
from .._runtime import RandomState, draw_seed
from .._validation import check_integer, check_number
from ._process import GymnasiumEnvironment, TabularMDP, get_time_limit

__getattr__ = make_global_resolver(__name__)

Environment: TypeAlias = TabularMDP | GymnasiumEnvironment

MAX_STATE_ACTION_PAIRS = 2**27
DEFAULT_MAX_STEPS = 100_000  # per episode, if the environment has no time limit


def _build_array(shape: tuple[int, ...], dtype: np.dtype[Any], components: list[int]) -> Any:
    return np.array(components, dtype).reshape(shape)


class SpaceEncoder(NamedTuple):
    """Maps the elements of a Discrete, MultiDiscrete or Tuple space to indices in C order."""

    starts: list[int]
    sizes: list[int]
    # Builds an element from its components; None for a Discrete space.
    container: Callable[[list[int]], Any] | None

    @classmethod
    def from_space(cls, space: Any) -> Self:
        if hasattr(space, "nvec"):
            container = partial(_build_array, space.nvec.shape, space.dtype)
            return cls(space.start.ravel().tolist(), space.nvec.ravel().tolist(), container)
        is_tuple = isinstance(getattr(space, "spaces", None), tuple)
        subspaces = space.spaces if is_tuple else [space]
        if not all(hasattr(subspace, "n") and hasattr(subspace, "start") for subspace in subspaces):
            raise ValueError(
                f"spaces must be Discrete, MultiDiscrete or tuples of Discrete; got {space}"
            )
        return cls(
            [int(subspace.start) for subspace in subspaces],
            [int(subspace.n) for subspace in subspaces],
            tuple if is_tuple else None,
        )

    @property
    def size(self) -> int:
        return math.prod(self.sizes)

    def encode(self, element: Any) -> int:
        index = 0
        components = element if self.container else [element]
        if self.container not in (None, tuple):
            components = np.ravel(element).tolist()
        for component, start, size in zip(components, self.starts, self.sizes, strict=True):
            if not start <= component < start + size or component != int(component):
                raise ValueError(
                    f"{element!r} is outside its space, which has starts={self.starts} and "
                    f"sizes={self.sizes}"
                )
            index = index * size + int(component) - start
        return index

    def decode(self, index: int) -> Any:
        if self.container is None:
            return int(index) + self.starts[0]
        return self.container(
            (np.array(np.unravel_index(index, self.sizes)) + self.starts).tolist()
        )


class EnvironmentAdapter:
    """Wraps a TabularMDP or a Gymnasium environment. The latter is seeded at its first reset."""

    def __init__(self, env: Environment, random_state: RandomState) -> None:
        self.seed = draw_seed(random_state)
        if isinstance(env, TabularMDP):
            self.state_encoder, self.action_encoder = (
                SpaceEncoder([0], [size], None) for size in (env.n_states, env.n_actions)
            )
            self.core_environment: object = env._get_core_arrays()
            self._max_steps = env.max_steps
            return
        if not hasattr(env, "observation_space"):
            raise TypeError(f"env must be a TabularMDP or a Gymnasium environment; got {env!r}")
        self.state_encoder = SpaceEncoder.from_space(env.observation_space)
        self.action_encoder = SpaceEncoder.from_space(env.action_space)
        if self.state_encoder.size * self.action_encoder.size > MAX_STATE_ACTION_PAIRS:
            raise ValueError(
                f"env has more than {MAX_STATE_ACTION_PAIRS:,} pairs of a state and an action: "
                f"{self.state_encoder.size:,} states and {self.action_encoder.size:,} actions"
            )
        self.core_environment, self._env, self._pending_seeds = self, env, [self.seed]
        self._max_steps = get_time_limit(env)

    def build_episode_options(
        self, episode_count: int, discount: float, max_steps: int | None
    ) -> tuple[int, int, float, int]:
        step_limit = self._max_steps or DEFAULT_MAX_STEPS
        if max_steps is not None:
            step_limit = check_integer("max_steps", max_steps, 1, 2**62)
        return (
            check_integer("episodes", episode_count, 1),
            step_limit,
            check_number("discount", discount, 0, 1),
            self.seed,
        )

    def reset(self) -> int:
        return self.state_encoder.encode(
            self._env.reset(seed=self._pending_seeds.pop() if self._pending_seeds else None)[0]
        )

    def step(self, action: int) -> tuple[int, float, bool, bool]:
        observation, reward, terminated, truncated, _ = self._env.step(
            self.action_encoder.decode(action)
        )
        if not abs(reward) < 1e100:
            raise ValueError(f"env must return rewards below 1e100 in magnitude; got {reward}")
        return (
            self.state_encoder.encode(observation),
            float(reward),
            bool(terminated),
            bool(truncated),
        )
