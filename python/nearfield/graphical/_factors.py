"""Inference on discrete factor graphs, shared by directed and undirected models."""

import math
import warnings
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import islice, product
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._extras import require_extra
from .._migration import MigratedState
from .._runtime import RandomState, draw_seed, get_thread_count
from .._types import Float64Array, Int32Array
from .._validation import check_choice, check_integer

if TYPE_CHECKING:
    import pandas as pd

Evidence: TypeAlias = Mapping[Any, Hashable] | None
VariableNames: TypeAlias = Hashable | Iterable[Hashable]
_Value = TypeVar("_Value")

METHODS = ("auto", "exact", "approximate")
MAX_CELLS = 2**26  # 512 MB of tables
MAX_STATES = 10**6  # per variable
MAX_AXES = 64  # NumPy's limit on array dimensions


@dataclass(frozen=True)
class Distribution:
    """A joint distribution of discrete variables.

    Index it by a state, or by a tuple with one state per variable, to get a probability.

    Parameters
    ----------
    variables : tuple
        The names of the variables.
    states : tuple of tuple
        The states of each variable.
    values : ndarray
        The probabilities, with one axis per variable.
    exact : bool, default=True
        Whether the probabilities come from exact inference.

    Attributes
    ----------
    variables, states, values, exact
        The parameters, read-only.
    """

    variables: tuple[Hashable, ...]
    states: tuple[tuple[Hashable, ...], ...]
    values: Float64Array
    exact: bool = True

    def __getitem__(self, states: Any) -> float:
        selected_states = (states,) if len(self.variables) == 1 else states
        if len(selected_states) != len(self.variables):
            raise ValueError(
                f"states must contain a state for each of {self.variables}; got {states!r}"
            )
        return float(
            self.values[tuple(map(_get_state_index, self.variables, self.states, selected_states))]
        )

    def to_dict(self) -> dict[Any, float]:
        """Return the probabilities as a dict.

        Returns
        -------
        dict
            The probability of each state, or of each tuple of states for several variables.
        """
        keys = self.states[0] if len(self.variables) == 1 else product(*self.states)
        return dict(zip(keys, self.values.ravel().tolist(), strict=True))


def _get_state_index(name: Hashable, states: tuple[Hashable, ...], state: Hashable) -> int:
    if state not in states:
        raise ValueError(
            f"variable {name!r} has no state {state!r}; "
            f"expected one of {', '.join(map(repr, states[:20]))}"
        )
    return states.index(state)


def validate_states(name: Hashable, states: int | Iterable[Hashable]) -> tuple[Hashable, ...]:
    """Return `states` as a validated tuple. An integer n stands for range(n)."""
    if isinstance(states, str):
        raise TypeError(f"the states of {name!r} must be a list or a count; got {states!r}")
    state_tuple = (
        tuple(islice(states, MAX_STATES + 1))
        if isinstance(states, Iterable)
        else tuple(range(check_integer(f"the state count of {name!r}", states, 1, MAX_STATES)))
    )
    if not 0 < len(state_tuple) <= MAX_STATES or len(set(state_tuple)) < len(state_tuple):
        raise ValueError(
            f"the states of {name!r} must be distinct, and number at least 1 and "
            f"at most {MAX_STATES:,}"
        )
    return state_tuple


def check_table_size(description: str, shape: list[int], most_cells: int, remedy: str) -> None:
    if len(shape) > MAX_AXES or math.prod(shape) > most_cells:
        raise MemoryError(
            f"{description} is too large: the limits are most_cells={most_cells:,} cells and "
            f"{MAX_AXES} variables; {remedy}"
        )


class FactorModel(MigratedState):
    """The base class of models whose joint distribution is proportional to a factor product.

    Exact inference checks its table sizes against `most_cells` before it allocates them.
    """

    def __init__(self, most_cells: int, n_jobs: int | None) -> None:
        self.most_cells, self.n_jobs = most_cells, n_jobs
        self._states: dict[Hashable, tuple[Hashable, ...]] = {}
        self._compiled_graph: tuple[_core.FactorGraph, dict[Hashable, int]] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_compiled_graph": None}

    @property
    def variables(self) -> list[Hashable]:
        """The names of the variables whose states are defined."""
        return list(self._states)

    def states(self, variable: Hashable) -> tuple[Hashable, ...]:
        """Return the states of a variable.

        Parameters
        ----------
        variable : hashable
            The name of the variable.

        Returns
        -------
        tuple
            The states, in the order of the variable's table axis.
        """
        if variable not in self._states:
            raise ValueError(f"the model has no variable {variable!r}")
        return self._states[variable]

    def _get_factors(self) -> Iterable[tuple[tuple[Hashable, ...], Float64Array]]:
        raise NotImplementedError

    def _find_relevant_factors(self, variables: Iterable[Hashable]) -> list[int] | None:
        """Return the indices of the factors that affect `variables`, or None for all factors."""
        return None

    def _validate_table(self, variables: tuple[Hashable, ...], values: ArrayLike) -> Float64Array:
        table = np.array(values, np.float64)
        shape = tuple(len(self.states(member)) for member in variables)
        if len(set(variables)) < len(variables):
            raise ValueError(f"variables must be distinct; got {variables}")
        if table.shape != shape:
            raise ValueError(
                f"the table over {variables} must have shape {shape}; got {table.shape}"
            )
        if not ((table >= 0) & (table < np.inf)).all():
            raise ValueError(f"the table over {variables} has a negative, NaN or infinite value")
        table.flags.writeable = False
        return table

    def _compile_graph(self) -> tuple[_core.FactorGraph, dict[Hashable, int]]:
        if self._compiled_graph is None:
            variable_indices = {name: index for index, name in enumerate(self._states)}
            with np.errstate(divide="ignore"):
                tables = [
                    ([variable_indices[member] for member in scope], np.log(table))
                    for scope, table in self._get_factors()
                ]
            self._compiled_graph = (
                _core.FactorGraph(list(map(len, self._states.values())), tables),
                variable_indices,
            )
        return self._compiled_graph

    def _resolve_variables(self, variables: VariableNames, evidence: Evidence) -> list[Hashable]:
        """Return `variables` as a list of names. None selects all unobserved variables."""
        if variables is None:
            return [name for name in self._states if name not in (evidence or {})]
        names: list[Hashable]
        if (
            isinstance(variables, str)
            or not isinstance(variables, Iterable)
            or (isinstance(variables, tuple) and variables in self._states)
        ):
            names = [variables]
        else:
            names = list(variables)
        for name in names:
            self.states(name)
            if name in (evidence or {}):
                raise ValueError(f"{name!r} is in both variables and evidence")
        if len(set(names)) < len(names):
            raise ValueError(f"variables must be distinct; got {names}")
        return names

    def _prepare_query(
        self, names: list[Hashable], evidence: Evidence
    ) -> tuple[_core.FactorGraph, _core.ExecutionContext, "_core._QueryArguments"]:
        graph, variable_indices = self._compile_graph()
        states = [-1] * len(variable_indices)
        for name, state in (evidence or {}).items():
            states[variable_indices.get(name, 0)] = _get_state_index(name, self.states(name), state)
        max_cells = check_integer("most_cells", self.most_cells, 1, 2**39)
        arguments = (
            self._find_relevant_factors([*names, *(evidence or {})]),
            states,
            [variable_indices[member] for member in names],
            max_cells,
        )
        return graph, _core.ExecutionContext(get_thread_count(self.n_jobs)), arguments

    def _format_size_error(self) -> str:
        return f"exact inference needs more than most_cells={self.most_cells:,} table cells"

    def _run_inference(
        self,
        infer: Callable[[bool], "_core._InferenceResult[_Value]"],
        method: str,
        evidence: Evidence,
    ) -> tuple[_Value, bool]:
        """Call infer(exact) as `method` requires. Return its value, and whether it is exact."""
        check_choice("method", method, METHODS)
        result = None if method == "approximate" else infer(True)
        if not (is_exact := result is not None):
            if method != "approximate":
                message = self._format_size_error()
                if method == "exact":
                    raise MemoryError(message)
                warnings.warn(f"{message}; using approximate inference", stacklevel=3)
            result = infer(False)
        assert result is not None  # approximate inference has no size limit
        value, log_weight, converged = result
        if log_weight == -math.inf:
            raise ValueError(
                f"the evidence {dict(evidence)} is impossible"
                if evidence
                else "every assignment of the model is impossible"
            )
        if not converged:
            warnings.warn(
                "belief propagation did not converge; the result may be inaccurate", stacklevel=3
            )
        return value, is_exact

    def query(
        self, variables: VariableNames, evidence: Evidence = None, *, method: str = "auto"
    ) -> Distribution:
        """Return the joint distribution of one or more variables.

        Parameters
        ----------
        variables : hashable or iterable of hashable
            The query variables, which must not be in `evidence`.
        evidence : dict, default=None
            The state of each observed variable.
        method : {"auto", "exact", "approximate"}, default="auto"
            "exact" uses variable elimination, and raises MemoryError if its tables could exceed
            `most_cells`. "approximate" uses loopy belief propagation, or Gibbs sampling for
            samples. "auto" is exact within `most_cells`, and otherwise warns and approximates.

        Returns
        -------
        Distribution
            The distribution of `variables` conditional on `evidence`.
        """
        names = self._resolve_variables(variables, evidence)
        graph, execution, arguments = self._prepare_query(names, evidence)
        states = tuple(map(self.states, names))
        shape, max_cells = [*map(len, states)], max(self.most_cells, MAX_CELLS)
        check_table_size(
            "the joint table of these variables", shape, max_cells, "use marginals instead"
        )

        def infer(exact: bool) -> "_core._InferenceResult[Float64Array]":
            return (
                graph.compute_joint(execution, arguments)
                if exact
                else _approximate_joint(graph, execution, arguments, shape)
            )

        log_probabilities, is_exact = self._run_inference(infer, method, evidence)
        return Distribution(
            tuple(names), states, np.exp(log_probabilities).reshape(shape), is_exact
        )

    def marginals(
        self, evidence: Evidence = None, *, method: str = "auto"
    ) -> dict[Hashable, Distribution]:
        """Return the distribution of each unobserved variable, at the cost of about two queries.

        Parameters
        ----------
        evidence : dict, default=None
            The state of each observed variable.
        method : {"auto", "exact", "approximate"}, default="auto"
            "exact" uses variable elimination, and raises MemoryError if its tables could exceed
            `most_cells`. "approximate" uses loopy belief propagation, or Gibbs sampling for
            samples. "auto" is exact within `most_cells`, and otherwise warns and approximates.

        Returns
        -------
        dict
            The `Distribution` of each unobserved variable, conditional on `evidence`.
        """
        names = self._resolve_variables(None, evidence)
        graph, execution, arguments = self._prepare_query(names, evidence)
        log_probabilities, is_exact = self._run_inference(
            partial(graph.compute_marginals, execution, arguments), method, evidence
        )
        return {
            name: Distribution(
                (name,), (self._states[name],), np.exp(log_probabilities[index]), is_exact
            )
            for name, index in zip(names, arguments[2], strict=True)
        }

    def most_probable(
        self, variables: VariableNames = None, evidence: Evidence = None, *, method: str = "auto"
    ) -> dict[Hashable, Hashable]:
        """Return the most probable joint assignment of some variables.

        Exact inference sums out the other variables; approximate inference maximizes over them.

        Parameters
        ----------
        variables : hashable or iterable of hashable, default=None
            The query variables. None selects all unobserved variables.
        evidence : dict, default=None
            The state of each observed variable.
        method : {"auto", "exact", "approximate"}, default="auto"
            "exact" uses variable elimination, and raises MemoryError if its tables could exceed
            `most_cells`. "approximate" uses loopy belief propagation, or Gibbs sampling for
            samples. "auto" is exact within `most_cells`, and otherwise warns and approximates.

        Returns
        -------
        dict
            The state of each query variable.
        """
        names = self._resolve_variables(variables, evidence)
        graph, execution, arguments = self._prepare_query(names, evidence)
        states, _ = self._run_inference(
            partial(graph.find_most_probable, execution, arguments), method, evidence
        )
        return {
            name: self._states[name][states[index]]
            for name, index in zip(names, arguments[2], strict=True)
        }

    def _compute_log_weight(self, evidence: Evidence) -> float:
        graph, execution, arguments = self._prepare_query([], evidence)
        if (result := graph.compute_joint(execution, arguments)) is None:
            raise MemoryError(self._format_size_error())
        return result[1]

    def sample(
        self,
        n_samples: int = 1,
        evidence: Evidence = None,
        *,
        method: str = "auto",
        random_state: RandomState = None,
    ) -> "pd.DataFrame":
        """Draw samples from the joint distribution, conditional on `evidence`.

        Parameters
        ----------
        n_samples : int, default=1
            The number of samples.
        evidence : dict, default=None
            The state of each observed variable.
        method : {"auto", "exact", "approximate"}, default="auto"
            "exact" uses variable elimination, and raises MemoryError if its tables could exceed
            `most_cells`. "approximate" uses loopy belief propagation, or Gibbs sampling for
            samples. "auto" is exact within `most_cells`, and otherwise warns and approximates.
        random_state : int, RandomState, Generator or None, default=None
            The seed of the samples.

        Returns
        -------
        DataFrame of shape (n_samples, n_variables)
            The samples, with a categorical column for each variable.
        """
        sample_count, seed = check_integer("n_samples", n_samples, 1), draw_seed(random_state)
        graph, execution, arguments = self._prepare_query(
            self._resolve_variables(None, evidence), evidence
        )
        rows, _ = self._run_inference(
            lambda exact: graph.sample_states(execution, arguments, exact, sample_count, seed),
            method,
            evidence,
        )
        return self._build_sample_frame(rows)

    def _build_sample_frame(self, rows: Int32Array) -> "pd.DataFrame":
        with require_extra("app"):
            import pandas as pd

        states_and_codes = zip(self._states.values(), rows.T, strict=True)
        columns = (
            pd.Categorical.from_codes(codes, pd.Index(states, tupleize_cols=False), validate=False)
            for states, codes in states_and_codes
        )
        return pd.DataFrame(dict(enumerate(columns))).set_axis(
            pd.Index(self.variables, tupleize_cols=False), axis=1
        )


def _approximate_joint(
    graph: _core.FactorGraph,
    execution: _core.ExecutionContext,
    arguments: "_core._QueryArguments",
    shape: list[int],
) -> tuple[Float64Array, float, bool]:
    """Approximate a joint log table by the chain rule: P(first) * P(remaining | first)."""
    factor_indices, states, query_variables, max_cells = arguments
    beliefs = graph.compute_marginals(execution, arguments, False)
    assert beliefs is not None  # approximate inference has no size limit
    log_probabilities, log_weight, converged = beliefs
    if log_weight == -math.inf or not query_variables:
        return np.full(shape, log_weight), log_weight, converged
    first, *remaining = query_variables
    joint = np.add.outer(log_probabilities[first], np.zeros(shape[1:]))
    for state in range(shape[0] if remaining else 0):
        conditioned_states = [*states[:first], state, *states[first + 1 :]]
        conditional_joint, _, conditional_converged = _approximate_joint(
            graph, execution, (factor_indices, conditioned_states, remaining, max_cells), shape[1:]
        )
        joint[state] += conditional_joint
        converged &= conditional_converged
    log_weight = np.logaddexp.reduce(joint.ravel())
    return joint - (log_weight if log_weight > -math.inf else 0), log_weight, converged
