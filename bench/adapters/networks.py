"""Inference in Bayesian networks. Each workload returns the marginal of `problem.target`."""

import numpy as np

from ..case import Workloads
from ..data.networks import STATE_COUNT, InferenceProblem


def prepare_nearfield(problem: InferenceProblem, n_jobs: int, all_marginals: bool) -> Workloads:
    from nearfield.graphical import BayesianNetwork

    network = BayesianNetwork()
    for name, parents, table in problem.variables:
        network.add(name, STATE_COUNT, table, parents)
    if all_marginals:
        yield lambda: network.marginals(problem.evidence)[problem.target].values
    else:
        yield lambda: network.query(problem.target, problem.evidence).values


def prepare_pyagrum(problem: InferenceProblem, n_jobs: int, all_marginals: bool) -> Workloads:
    import pyagrum

    network = pyagrum.BayesNet()
    for name, parents, table in problem.variables:
        network.add(name, STATE_COUNT)
        for parent in reversed(parents):
            network.addArc(parent, name)
        network.cpt(name).fillWith(table.ravel().tolist())
    targets = problem.get_unobserved_names() if all_marginals else [problem.target]

    def run_inference() -> np.ndarray:
        inference = pyagrum.LazyPropagation(network)
        inference.setEvidence(problem.evidence)
        inference.setTargets(set(targets))
        return {name: inference.posterior(name).toarray() for name in targets}[problem.target]

    yield run_inference


def prepare_pgmpy(problem: InferenceProblem, n_jobs: int) -> Workloads:
    from pgmpy.factors.discrete import TabularCPD
    from pgmpy.inference import VariableElimination
    from pgmpy.models import DiscreteBayesianNetwork

    network = DiscreteBayesianNetwork()
    for name, parents, table in problem.variables:
        network.add_node(name)
        network.add_edges_from((parent, name) for parent in parents)
        values, parent_sizes = table.reshape(-1, STATE_COUNT).T, [STATE_COUNT] * len(parents)
        network.add_cpds(TabularCPD(name, STATE_COUNT, values, parents, parent_sizes))
    inference = VariableElimination(network)
    yield lambda: inference.query([problem.target], problem.evidence, show_progress=False).values
