import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from nearfield.graphical import BayesianNetwork, MarkovRandomField


def make_random_model(seed, directed, variable_count=6, max_parents=3, zero_fraction=0.2):
    """Return a random model and its unnormalized joint table."""
    rng = np.random.default_rng(seed)
    state_counts = rng.integers(1, 4, variable_count).tolist()
    model = BayesianNetwork() if directed else MarkovRandomField(dict(enumerate(state_counts)))
    joint = np.ones(state_counts)
    for variable in range(variable_count):
        scope = [*rng.permutation(variable)[: rng.integers(max_parents + 1)].tolist(), variable]
        shape = [state_counts[index] for index in scope]
        table = rng.random(shape) * (rng.random(shape) > zero_fraction)
        table[..., 0] += 0.1
        if directed:
            table /= table.sum(axis=-1, keepdims=True)
            model.add(variable, state_counts[variable], table, scope[:-1])
        elif variable == variable_count - 1 and seed % 2:
            break  # this variable is in no factor
        else:
            model.add(scope, table)
        joint = np.einsum(joint, range(variable_count), table, scope, range(variable_count))
    return model, joint


def apply_evidence(joint, evidence):
    for variable, state in evidence.items():
        joint = np.moveaxis(
            np.moveaxis(joint, variable, -1) * (np.arange(joint.shape[variable]) == state),
            -1,
            variable,
        )
    return joint


@pytest.mark.kernels
@given(st.integers(0, 9999), st.booleans(), st.permutations(range(6)), st.integers(0, 3))
def test_exact_inference_matches_enumeration(seed, directed, order, observed_count):
    model, joint = make_random_model(seed, directed)
    evidence = {index: seed % joint.shape[index] for index in order[:observed_count]}
    query_variables = order[observed_count : observed_count + 2]
    joint = apply_evidence(joint, evidence)
    log_weight = (model.log_probability if directed else model.log_partition)(evidence)
    assert np.exp(log_weight) == pytest.approx(joint.sum())
    if not joint.any():
        for infer in (
            model.query,
            model.most_probable,
            lambda _, evidence: model.marginals(evidence),
            lambda _, evidence: model.sample(1, evidence),
        ):
            with pytest.raises(ValueError, match=r"evidence .* is impossible"):
                infer(query_variables, evidence)
        return
    joint /= joint.sum()
    pair_marginal = np.einsum(joint, range(6), query_variables)
    assert_allclose(model.query(query_variables, evidence).values, pair_marginal, atol=1e-12)
    for name, actual in model.marginals(evidence).items():
        assert_allclose(actual.values, np.einsum(joint, range(6), [name]), atol=1e-12)
    pair_assignment = model.most_probable(query_variables, evidence)
    assert pair_marginal[tuple(pair_assignment.values())] == pytest.approx(pair_marginal.max())
    assignment = model.most_probable(evidence=evidence) | evidence
    assert joint[tuple(assignment[index] for index in range(6))] == pytest.approx(joint.max())


@given(st.integers(0, 9999), st.booleans())
def test_belief_propagation_is_exact_on_trees(seed, directed):
    model, joint = make_random_model(seed, directed, max_parents=1)
    joint = apply_evidence(joint, {4: 0})
    actual = model.query([5, 1], {4: 0}, method="approximate")
    assert not actual.exact
    assert_allclose(actual.values, np.einsum(joint, range(6), [5, 1]) / joint.sum(), atol=1e-6)
    assignment = model.most_probable(evidence={4: 0}, method="approximate") | {4: 0}
    assert joint[tuple(assignment[index] for index in range(6))] == pytest.approx(joint.max())


@pytest.mark.parametrize("directed", [True, False])
@pytest.mark.parametrize("evidence", [{}, {3: 0}])
@pytest.mark.parametrize("method", ["exact", "approximate"])
def test_sample_frequencies_match_joint_distribution(directed, evidence, method):
    model, joint = make_random_model(4, directed, zero_fraction=0)
    samples = model.sample(40_000, evidence, method=method, random_state=0)
    counts, joint = np.zeros(joint.shape), apply_evidence(joint, evidence)
    np.add.at(counts, tuple(samples.to_numpy(int).T), 1)
    assert_allclose(counts / 40_000, joint / joint.sum(), atol=0.008)
    model.n_jobs = 5
    assert model.sample(40_000, evidence, method=method, random_state=0).equals(samples)


def make_ising_model(side_length, **options):
    sites, rng = list(itertools.product(range(side_length), repeat=2)), np.random.default_rng(0)
    field = MarkovRandomField(dict.fromkeys(sites, (-1, 1)), **options)
    for row, column in sites:
        field.add((row, column), rng.uniform(0.5, 1.5, 2))
        for neighbor in {(row + 1, column), (row, column + 1)} & set(field.variables):
            field.add([(row, column), neighbor], [[1.4, 1], [1, 1.4]])
    return field


def test_inference_above_most_cells_raises_or_approximates():
    with pytest.raises(MemoryError, match="most_cells=67,108,864"):
        make_ising_model(40).query((20, 20), method="exact")
    with pytest.warns(UserWarning, match="approximate"):
        approximate = make_ising_model(8, most_cells=100).marginals({(0, 0): 1})
    for site, exact in make_ising_model(8).marginals({(0, 0): 1}).items():
        assert exact.exact
        assert approximate[site][1] == pytest.approx(exact[1], abs=0.005)


def test_query_does_not_underflow_with_thousands_of_observations():
    network = BayesianNetwork().add("class", ["a", "b"], [0.5, 0.5])
    for variable in range(3001):
        network.add(variable, 2, [[0.9, 0.1], [0.1, 0.9]], "class")
    evidence = {variable: int(variable >= 1500) for variable in range(3001)}
    assert network.query("class", evidence).to_dict() == pytest.approx({"a": 0.1, "b": 0.9})
    assert network.marginals()[7][0] == pytest.approx(0.5)


def test_fit_estimates_tables_by_counting():
    frame = pd.DataFrame(
        {
            "rain": pd.Categorical(["y", "y", "n", None, "y"], ["n", "y", "storm"]),
            "wet": [True, True, False, True, False],
        }
    )
    network = BayesianNetwork([("rain", "wet")]).fit(frame)
    assert_allclose(network.table("rain"), [1 / 4, 3 / 4, 0])
    assert_allclose(network.table("wet"), [[1, 0], [1 / 3, 2 / 3], [0.5, 0.5]])
    assert network.query("rain", {"wet": True})["y"] == 1
    refitted = pickle.loads(pickle.dumps(network)).fit(frame, smoothing=1)
    assert_allclose(refitted.table("wet"), [[2 / 3, 1 / 3], [2 / 5, 3 / 5], [0.5, 0.5]])
    with pytest.raises(ValueError, match="no state 'hail'"):
        network.fit(pd.DataFrame({"rain": ["hail"], "wet": [True]}))


@pytest.mark.parametrize(
    ("invalid_call", "message"),
    [
        (lambda network: BayesianNetwork([("a", "b"), ("b", "a")]), "cycle"),
        (lambda network: BayesianNetwork([("a", "b")]).marginals(), "has no table"),
        (lambda network: network.add("b", 2, [[0.5, 0.6], [1, 0]], ["a"]), "must sum to 1"),
        (lambda network: network.add("b", 2, [0.5, 0.5], ["a"]), r"shape \(2, 2\)"),
        (lambda network: network.add("b", 2, [0.5, 0.5], ["c"]), "no variable 'c'"),
        (
            lambda network: network.marginals({"a": "maybe"}),
            "no state 'maybe'; expected one of 'no', 'yes'",
        ),
        (lambda network: network.query("a", {"a": "no"}), "in both variables and evidence"),
    ],
)
def test_invalid_call_raises_and_leaves_network_unchanged(invalid_call, message):
    network = BayesianNetwork().add("a", ["no", "yes"], [0.3, 0.7])
    with pytest.raises(ValueError, match=message):
        invalid_call(network)
    assert network.most_probable() == {"a": "yes"}
