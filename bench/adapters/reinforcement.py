"""Q-learning in a Gymnasium environment. Each function returns the number of steps."""

from __future__ import annotations

import random
from typing import TYPE_CHECKING

from nearfield.reinforcement import QLearning, TabularMDP

from ..environment import limit_size

if TYPE_CHECKING:
    from gymnasium import Env

EPSILON, LEARNING_RATE, DISCOUNT = 0.1, 0.1, 0.99


def run_nearfield_tabular(env: Env, n_jobs: int) -> int:
    agent = QLearning(epsilon=EPSILON, learning_rate=LEARNING_RATE)
    return agent.fit(TabularMDP.from_gymnasium(env), limit_size(1_000_000, 10)).lengths_.sum()


def run_nearfield_gymnasium(env: Env, n_jobs: int) -> int:
    agent = QLearning(epsilon=EPSILON, learning_rate=LEARNING_RATE)
    return agent.fit(env, limit_size(3000, 10)).lengths_.sum()


def run_python_loop(env: Env, n_jobs: int) -> int:
    """Run Q-learning on lists, which is faster than on NumPy arrays."""
    q_table = [[0.0] * env.action_space.n for _ in range(env.observation_space.n)]
    step_count = 0
    for _ in range(limit_size(3000, 10)):
        state, is_done = env.reset()[0], False
        while not is_done:
            values = q_table[state]
            if random.random() < EPSILON:
                action = random.randrange(len(values))
            else:
                action = values.index(max(values))
            state, reward, terminated, truncated, _ = env.step(action)
            target = reward + (0 if terminated else DISCOUNT * max(q_table[state]))
            values[action] += LEARNING_RATE * (target - values[action])
            is_done = terminated or truncated
            step_count += 1
    return step_count
