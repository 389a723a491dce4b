"""Directed and undirected networks of discrete variables."""

import math
from collections.abc import Hashable, Iterable, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._runtime import RandomState, draw_seed, get_thread_count
from .._types import Float64Array
from .._validation import check_choice, check_integer, check_number
from ._factors import (
    MAX_CELLS,
    METHODS,
    Evidence,
    FactorModel,
    VariableNames,
    check_table_size,
    validate_states,
)

if TYPE_CHECKING:
    import pandas as pd


class BayesianNetwork(FactorModel):
    """A discrete Bayesian network. Build it with `add`, or pass `edges` and call `fit`.

    Parameters
    ----------
    edges : iterable of (parent, child), default=()
        The edges of the directed acyclic graph.
    most_cells : int, default=2**26
        The maximum number of table cells, of 8 bytes each, that exact inference holds at once.
    n_jobs : int or None, default=-1
        The number of threads. -1 uses all cores.

    Attributes
    ----------
    variables : list
        The names of the variables whose states are defined.

    Examples
    --------
    >>> net = BayesianNetwork().add("rain", ["no", "yes"], [0.8, 0.2])
    >>> net = net.add("grass", ["dry", "wet"], [[0.9, 0.1], [0.2, 0.8]], parents=["rain"])
    >>> round(net.query("rain", {"grass": "wet"})["yes"], 3)
    0.667
    """

    def __init__(
        self,
        edges: Iterable[tuple[Hashable, Hashable]] = (),
        *,
        most_cells: int = MAX_CELLS,
        n_jobs: int | None = -1,
    ) -> None:
        super().__init__(most_cells, n_jobs)
        self._conditional_tables: dict[Hashable, Float64Array] = {}
        parents: dict[Hashable, list[Hashable]] = {}
        for parent, child in dict.fromkeys(map(tuple, edges)):
            parents.setdefault(parent, [])
            parents.setdefault(child, []).append(parent)
        self._parents = {name: tuple(parent_names) for name, parent_names in parents.items()}
        self._sort_topologically(self._parents)

    @staticmethod
    def _sort_topologically(parents: Mapping[Hashable, tuple[Hashable, ...]]) -> list[Hashable]:
        try:
            return list(TopologicalSorter(parents).static_order())
        except CycleError as error:
            raise ValueError(
                f"edges must be acyclic; found the cycle {' -> '.join(map(repr, error.args[1]))}"
            ) from None

    def add(
        self,
        variable: Hashable,
        states: int | Iterable[Hashable],
        table: ArrayLike,
        parents: Iterable[Hashable] | None = None,
    ) -> Self:
        """Add a variable and its conditional probability table. Add its parents first.

        Parameters
        ----------
        variable : hashable
            The name of the variable.
        states : int or iterable of hashable
            The states of the variable. An integer n stands for range(n).
        table : array-like
            The probabilities, with one axis per parent and a last axis for the variable, along
            which they sum to 1.
        parents : iterable of hashable, default=None
            The parents, in the order of the axes of `table`. None takes them from `edges`.

        Returns
        -------
        self
            The network.
        """
        if variable in self._states:
            raise ValueError(f"variable {variable!r} already has a table")
        parent_names = (
            self._parents.get(variable, ())
            if parents is None
            else (parents,)
            if isinstance(parents, str)
            else tuple(parents)
        )
        self._states[variable] = validate_states(variable, states)
        try:
            values = self._validate_table((*parent_names, variable), table)
            if np.abs(values.sum(axis=-1) - 1).max() > 1e-3:
                raise ValueError(f"the table of {variable!r} must sum to 1 along its last axis")
        except (TypeError, ValueError):
            del self._states[variable]
            raise
        self._conditional_tables[variable] = values / values.sum(axis=-1, keepdims=True)
        self._parents[variable], self._compiled_graph = parent_names, None
        return self

    def parents(self, variable: Hashable) -> tuple[Hashable, ...]:
        """Return the parents of a variable.

        Parameters
        ----------
        variable : hashable
            The name of the variable.

        Returns
        -------
        tuple
            The parents, in the order of the axes of the variable's table.
        """
        return self._parents[variable]

    def table(self, variable: Hashable) -> Float64Array:
        """Return a copy of a variable's conditional probability table.

        Parameters
        ----------
        variable : hashable
            The name of the variable.

        Returns
        -------
        ndarray
            The probabilities, with one axis per parent and a last axis for the variable.
        """
        self.states(variable)
        return self._conditional_tables[variable].copy()

    def fit(self, frame: "pd.DataFrame", *, smoothing: float = 0.0) -> Self:
        """Estimate the conditional probability tables by counting.

        A row counts toward each table for whose variables it has no missing value. A variable
        without defined states takes its column's categories, or its sorted values. A combination
        of parent states that never occurs gets a uniform distribution.

        Parameters
        ----------
        frame : DataFrame
            The training data, with a column for each variable.
        smoothing : float, default=0.0
            Added to every count. 0 is maximum likelihood, and a positive value is MAP estimation
            under a Dirichlet prior.

        Returns
        -------
        self
            The fitted network.
        """
        import pandas as pd

        smoothing = check_number("smoothing", smoothing, 0, 1e100)
        if not self._parents:
            raise ValueError("the network has no variables; pass edges or call add before fit")
        states, codes, tables = {}, {}, {}
        for name in self._parents:
            if name not in frame.columns:
                raise ValueError(f"frame has no column {name!r}")
            column = pd.Categorical(frame[name])
            states[name] = self._states.get(name) or validate_states(
                name, column.categories.tolist()
            )
            state_indices = pd.Index(states[name], tupleize_cols=False).get_indexer(
                column.categories
            )
            codes[name] = np.append(state_indices, -1)[column.codes]
            if (is_unknown := (codes[name] < 0) & (column.codes >= 0)).any():
                raise ValueError(f"variable {name!r} has no state {column[is_unknown.argmax()]!r}")
        for name, parents in self._parents.items():
            shape = [len(states[member]) for member in (*parents, name)]
            check_table_size(f"the table of {name!r}", shape, self.most_cells, "bin its columns")
            family_codes = np.array([codes[member] for member in (*parents, name)])
            cell_indices = np.ravel_multi_index(
                tuple(family_codes[:, (family_codes >= 0).all(axis=0)]), shape
            )
            counts = (
                np.bincount(cell_indices, minlength=math.prod(shape)).reshape(shape) + smoothing
            )
            counts += counts.sum(axis=-1, keepdims=True) == 0
            tables[name] = counts / counts.sum(axis=-1, keepdims=True)
        self._states, self._conditional_tables, self._compiled_graph = states, tables, None
        return self

    def _compile_graph(self) -> tuple[_core.FactorGraph, dict[Hashable, int]]:
        if len(self._conditional_tables) < len(self._parents):
            missing = next(name for name in self._parents if name not in self._conditional_tables)
            raise ValueError(f"variable {missing!r} has no table; call fit or add")
        return super()._compile_graph()

    def _get_factors(self) -> Iterable[tuple[tuple[Hashable, ...], Float64Array]]:
        return (
            ((*self._parents[name], name), self._conditional_tables[name]) for name in self._states
        )

    def _find_relevant_factors(self, variables: Iterable[Hashable]) -> list[int]:
        """Return the indices of `variables` and their ancestors; all other factors sum to 1."""
        variable_indices, visited = self._compile_graph()[1], set(variables)
        pending = list(visited)
        for name in pending:
            for parent in self._parents[name]:
                if parent not in visited:
                    visited.add(parent)
                    pending.append(parent)
        return sorted(variable_indices[name] for name in visited)

    def log_probability(self, evidence: Evidence) -> float:
        """Return the exact log-probability of a partial assignment.

        Parameters
        ----------
        evidence : dict or None
            The state of each observed variable.

        Returns
        -------
        float
            The log-probability, which is minus infinity if `evidence` is impossible.
        """
        return self._compute_log_weight(evidence)

    def sample(
        self,
        n_samples: int = 1,
        evidence: Evidence = None,
        *,
        method: str = "auto",
        random_state: RandomState = None,
    ) -> "pd.DataFrame":
        """Draw samples from the joint distribution, conditional on `evidence`.

        Without `evidence`, forward sampling makes the samples exact for a network of any size.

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
        check_choice("method", method, METHODS)
        if evidence:
            return super().sample(n_samples, evidence, method=method, random_state=random_state)
        graph, variable_indices = self._compile_graph()
        order = [variable_indices[name] for name in self._sort_topologically(self._parents)]
        sample_count = check_integer("n_samples", n_samples, 1)
        execution = _core.ExecutionContext(get_thread_count(self.n_jobs))
        return self._build_sample_frame(
            graph.sample_forward(execution, order, sample_count, draw_seed(random_state))
        )


class MarkovRandomField(FactorModel):
    """A discrete Markov random field: a normalized product of factors.

    Parameters
    ----------
    variables : dict
        Maps the name of each variable to its states, or to their count.
    most_cells : int, default=2**26
        The maximum number of table cells, of 8 bytes each, that exact inference holds at once.
    n_jobs : int or None, default=-1
        The number of threads. -1 uses all cores.

    Attributes
    ----------
    variables : list
        The names of the variables whose states are defined.

    Examples
    --------
    >>> field = MarkovRandomField({"a": 2, "b": 2}).add(["a", "b"], [[3, 1], [1, 3]])
    >>> field.query("a", {"b": 1}).values.round(6)
    array([0.25, 0.75])
    """

    def __init__(
        self,
        variables: Mapping[Any, int | Iterable[Hashable]],
        *,
        most_cells: int = MAX_CELLS,
        n_jobs: int | None = -1,
    ) -> None:
        super().__init__(most_cells, n_jobs)
        self._states = {name: validate_states(name, states) for name, states in variables.items()}
        self._factors: list[tuple[tuple[Hashable, ...], Float64Array]] = []

    def add(self, variables: VariableNames, table: ArrayLike) -> Self:
        """Multiply the distribution by a factor.

        Parameters
        ----------
        variables : hashable or iterable of hashable
            The scope of the factor.
        table : array-like
            The non-negative values of the factor, with one axis per variable.

        Returns
        -------
        self
            The field.
        """
        scope = tuple(self._resolve_variables(variables, None))
        self._factors.append((scope, self._validate_table(scope, table)))
        self._compiled_graph = None
        return self

    def _get_factors(self) -> Iterable[tuple[tuple[Hashable, ...], Float64Array]]:
        covered = {name for scope, _ in self._factors for name in scope}
        uniform_factors = (
            ((name,), np.ones(len(states)))
            for name, states in self._states.items()
            if name not in covered
        )
        return [*self._factors, *uniform_factors]

    def log_partition(self, evidence: Evidence = None) -> float:
        """Return the exact log partition function.

        Parameters
        ----------
        evidence : dict, default=None
            The state of each observed variable.

        Returns
        -------
        float
            The log of the factor product, summed over all assignments consistent with `evidence`.
        """
        return self._compute_log_weight(evidence)
