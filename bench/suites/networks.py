"""Bayesian network queries and Q-learning."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from ..adapters import networks, reinforcement
from ..case import Case, Implementation, Scores, create_implementation
from ..data.networks import InferenceProblem, generate_inference_problem
from ..environment import limit_size
from ..timing import SHORT_RUNS

if TYPE_CHECKING:
    from gymnasium import Env

NETWORK_SHAPES = (40, 8), (400, 8), (100, 14)  # (variable_count, window_size)
ENVIRONMENT_NAMES = "CliffWalking-v1", "FrozenLake8x8-v1"


def build_cases() -> dict[str, Case]:
    cases = {
        f"{query_name}/{variable_count}": _create_query_case(
            variable_count, window_size, all_marginals
        )
        for variable_count, window_size in NETWORK_SHAPES
        for query_name, all_marginals in (("one-marginal", False), ("all-marginals", True))
    }
    return cases | {f"q-learning/{name}": _create_control_case(name) for name in ENVIRONMENT_NAMES}


def _create_query_case(variable_count: int, window_size: int, all_marginals: bool) -> Case:
    implementations: dict[str, Implementation] = {
        "nearfield": partial(networks.prepare_nearfield, all_marginals=all_marginals),
        "pyAgrum": partial(networks.prepare_pyagrum, all_marginals=all_marginals),
    }
    if not all_marginals:
        implementations["pgmpy"] = networks.prepare_pgmpy
    return Case(
        f"{variable_count} variables with parents among the previous {window_size}",
        partial(generate_inference_problem, limit_size(variable_count, 20), window_size),
        implementations,
        _score_marginal,
        SHORT_RUNS,
    )


def _score_marginal(problem: InferenceProblem, marginal: np.ndarray) -> Scores:
    """Return the maximum absolute difference from nearfield's query of one marginal."""
    expected = next(networks.prepare_nearfield(problem, 1, all_marginals=False))()
    return {"difference": np.abs(marginal - expected).max()}


def _create_control_case(environment_name: str) -> Case:
    return Case(
        environment_name,
        partial(_create_environment, environment_name),
        {
            "nearfield": create_implementation(reinforcement.run_nearfield_tabular),
            "nearfield-gymnasium": create_implementation(reinforcement.run_nearfield_gymnasium),
            "Python": create_implementation(reinforcement.run_python_loop),
        },
        lambda env, step_count: {"steps": step_count},
        work_unit="steps",
    )


def _create_environment(name: str) -> Env:
    import gymnasium

    return gymnasium.make(name)
