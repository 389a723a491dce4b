"""Tabular reinforcement learning, in a Gymnasium environment or a compiled `TabularMDP`."""

from ._control import ExpectedSarsa, QLearning, Sarsa
from ._prediction import mc_prediction, td_prediction
from ._process import TabularMDP
from ._schedules import Decay

__all__ = [
    "Decay",
    "ExpectedSarsa",
    "QLearning",
    "Sarsa",
    "TabularMDP",
    "mc_prediction",
    "td_prediction",
]
