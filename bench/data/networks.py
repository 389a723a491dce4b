"""Random Bayesian networks, in a form that no library defines."""

from typing import NamedTuple

import numpy as np

STATE_COUNT = 3


class Variable(NamedTuple):
    name: str
    parents: list[str]
    table: np.ndarray  # one axis per parent, and a last axis for the variable


class InferenceProblem(NamedTuple):
    variables: list[Variable]
    evidence: dict[str, int]
    target: str  # for the query of one marginal

    def get_unobserved_names(self) -> list[str]:
        return [variable.name for variable in self.variables if variable.name not in self.evidence]


def generate_inference_problem(variable_count: int, window_size: int) -> InferenceProblem:
    """Return a network in which a variable has up to 3 parents among the previous `window_size`."""
    rng = np.random.default_rng(0)
    variables = []
    for index in range(variable_count):
        candidates = rng.permutation(np.arange(max(0, index - window_size), index))
        parents = [f"v{parent}" for parent in candidates[: rng.integers(1, 4)]]
        table = rng.dirichlet(np.ones(STATE_COUNT), [STATE_COUNT] * len(parents))
        variables.append(Variable(f"v{index}", parents, table))
    evidence = {f"v{index}": 0 for index in range(variable_count - 1, 0, -variable_count // 6)}
    target = f"v{variable_count // 2 + 1}"
    evidence.pop(target, None)
    return InferenceProblem(variables, evidence, target)
