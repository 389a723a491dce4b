import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from nearfield.graphical import CategoricalHMM, GaussianHMM

LENGTHS = [1, 150, 49, 100]
COVARIANCE_TYPES = ["diag", "full", "spherical", "tied"]


def make_probabilities(rng, *shape, zero_fraction=0.0):
    table = rng.random(shape) * (rng.random(shape) >= zero_fraction)
    table[..., -1] += 0.05
    return table / table.sum(axis=-1, keepdims=True)


def set_categorical_parameters(model, state_count, symbol_count=4, seed=0, zero_fraction=0.0):
    rng = np.random.default_rng(seed)
    model.n_components = state_count
    model.startprob_ = make_probabilities(rng, state_count, zero_fraction=zero_fraction)
    model.transmat_ = make_probabilities(rng, state_count, state_count, zero_fraction=zero_fraction)
    model.emissionprob_ = make_probabilities(
        rng, state_count, symbol_count, zero_fraction=zero_fraction
    )
    return model


def set_gaussian_parameters(model, covariance_type):
    rng = np.random.default_rng(0)
    model.n_components, model.covariance_type = 3, covariance_type
    model.startprob_, model.transmat_ = make_probabilities(rng, 3), make_probabilities(rng, 3, 3)
    model.means_, covariance = 3 * rng.standard_normal((3, 2)), np.array([[2, 0.7], [0.7, 1]])
    variances = np.array([0.5, 1, 2])
    covariances = {
        "diag": np.outer(variances, [1, 3]),
        "full": variances[:, None, None] * covariance,
        "tied": covariance,
    }
    model.covars_ = covariances.get(covariance_type, variances)
    return model


@pytest.mark.kernels
@given(st.integers(1, 4), st.integers(1, 5), st.integers(0, 999), st.sampled_from([0, 0.4]))
def test_hmm_inference_matches_enumeration(state_count, step_count, seed, zero_fraction):
    model = set_categorical_parameters(
        CategoricalHMM(), state_count, seed=seed, zero_fraction=zero_fraction
    )
    X = model.sample(step_count, seed)[0].ravel()
    paths = np.array(list(itertools.product(range(state_count), repeat=step_count)))
    weights = model.startprob_[paths[:, 0]] * model.emissionprob_[paths, X].prod(axis=1)
    weights *= model.transmat_[paths[:, :-1], paths[:, 1:]].prod(axis=1)
    log_likelihood, posteriors = model.score_samples(X)
    assert log_likelihood == pytest.approx(np.log(weights.sum()), abs=1e-12)
    expected = [np.bincount(step, weights, state_count) / weights.sum() for step in paths.T]
    assert_allclose(posteriors, expected, atol=1e-12)
    path_score, path = model.decode(X)
    assert path_score == pytest.approx(np.log(weights.max()), abs=1e-12)
    assert weights[(paths == path).all(axis=1)] == pytest.approx(weights.max())


@pytest.mark.kernels
@pytest.mark.parametrize("variant", [3, 9, 21, *COVARIANCE_TYPES])
def test_hmm_inference_and_training_match_hmmlearn(variant):
    """`variant` is the state count of a CategoricalHMM, or a GaussianHMM's covariance type."""
    reference = pytest.importorskip("hmmlearn.hmm")
    options = {"n_iter": 5, "tol": -np.inf, "init_params": "", "transmat_prior": 1.5}
    if variant in COVARIANCE_TYPES:
        actual, expected = (
            set_gaussian_parameters(model_type(covars_prior=0, **options), variant)
            for model_type in (GaussianHMM, reference.GaussianHMM)
        )
    else:
        actual, expected = (
            set_categorical_parameters(model_type(**options), variant)
            for model_type in (CategoricalHMM, reference.CategoricalHMM)
        )
    X = actual.sample(300, 0)[0]
    for _ in "before", "after":
        assert actual.score(X, LENGTHS) == pytest.approx(expected.score(X, LENGTHS), rel=1e-10)
        assert_allclose(
            actual.predict_proba(X, LENGTHS), expected.predict_proba(X, LENGTHS), atol=1e-8
        )
        assert actual.decode(X, LENGTHS)[0] == pytest.approx(expected.decode(X, LENGTHS)[0])
        assert actual.bic(X, LENGTHS) == pytest.approx(expected.bic(X, LENGTHS))
        assert_allclose(
            actual.get_stationary_distribution(), expected.get_stationary_distribution()
        )
        actual.fit(X, LENGTHS), expected.fit(X, LENGTHS)
        assert_allclose(actual.transmat_, expected.transmat_, atol=1e-8)


def test_hmm_inference_is_accurate_over_one_million_steps():
    model = set_categorical_parameters(CategoricalHMM(), 3)
    model.transmat_ = np.tile(model.startprob_, (3, 1))  # makes the steps independent
    X, states = model.sample(10**6, 0)
    joint = model.startprob_ * model.emissionprob_[:, X[:, 0]].T
    log_likelihood, posteriors = model.score_samples(X)
    assert log_likelihood == pytest.approx(np.log(joint.sum(axis=1)).sum(), rel=1e-11)
    assert np.abs(posteriors - joint / joint.sum(axis=1, keepdims=True)).max() < 1e-10
    assert_array_equal(model.predict(X), joint.argmax(axis=1))
    assert_allclose(np.bincount(states) / 10**6, model.startprob_, atol=0.002)


@pytest.mark.kernels
def test_forward_backward_recovers_state_after_underflow():
    model = CategoricalHMM(2, init_params="", n_iter=1)
    model.startprob_, model.transmat_ = [0.5, 0.5], np.eye(2)
    model.emissionprob_ = [[0.999, 0.001], [0.001, 0.999]]
    X = [0] * 300 + [1] * 301
    log_likelihood, posteriors = model.score_samples(X)
    assert log_likelihood == pytest.approx(np.log(0.5) + 300 * np.log(0.999 * 0.001))
    assert_allclose(posteriors, np.tile([0.001, 0.999], (601, 1)))
    assert_allclose(model.fit(X).emissionprob_, [[300 / 601, 301 / 601]] * 2)


def test_score_is_finite_for_outlier_near_unreachable_state():
    model = GaussianHMM(2)
    model.startprob_, model.transmat_, model.means_ = [1, 0], np.eye(2), [[0], [100]]
    model.covars_ = [[1], [1]]
    assert model.score([0, 100]) == pytest.approx(-5000 - np.log(2 * np.pi))


def test_supervised_fit_counts_events_and_handles_state_without_transitions():
    model = CategoricalHMM(3).fit([0, 1, 1, 2, 0, 2], [4, 2], states=[0, 0, 1, 2, 0, 2])
    assert_allclose(model.startprob_, [1, 0, 0])
    assert_allclose(model.transmat_, [[1 / 3] * 3, [0, 0, 1], [1 / 3] * 3])
    assert_allclose(model.emissionprob_, [[2 / 3, 1 / 3, 0], [0, 1, 0], [0, 0, 1]])
    model.set_params(init_params="").fit([0, 1, 1, 2, 0, 2], [4, 2])
    assert_allclose(model.transmat_.sum(axis=1), 1)
    assert model.score([0, 2, 2, 0], [2, 2]) == -np.inf
    for predict in model.predict, model.predict_proba:
        with pytest.raises(ValueError, match="sequence 1 is impossible"):
            predict([0, 2, 2, 0], [2, 2])


@pytest.mark.parametrize("covariance_type", COVARIANCE_TYPES)
@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-20, 0), (1, 1e9)])
def test_gaussian_hmm_recovers_parameters_at_any_scale_and_offset(covariance_type, scale, offset):
    true_model = set_gaussian_parameters(GaussianHMM(), covariance_type)
    true_model.means_ *= 3
    X, states = true_model.sample(3000, 0)
    rows = X * scale + offset
    supervised = GaussianHMM(3, covariance_type).fit(rows, states=states)
    assert_allclose(supervised.covars_ / scale**2, true_model.covars_, rtol=0.2, atol=0.1)
    unsupervised = GaussianHMM(3, covariance_type, random_state=0).fit(rows)
    assert unsupervised.monitor_.converged
    assert unsupervised.score(rows) >= supervised.score(rows) - 0.1


def test_hmm_fit_is_identical_across_thread_counts():
    X = set_categorical_parameters(CategoricalHMM(), 5).sample(60_000, 0)[0]
    single_threaded, multithreaded = (
        CategoricalHMM(9, n_iter=3, random_state=0, n_jobs=n_jobs).fit(X, [20] * 3000)
        for n_jobs in (1, 5)
    )
    assert single_threaded.transmat_.tobytes() == multithreaded.transmat_.tobytes()


@pytest.mark.parametrize(
    ("X", "lengths", "message"),
    [
        ([0, 1.5], None, "row 1"),
        ([0, -1], None, "row 1"),
        ([0, 4], None, "4 symbols"),
        ([0, 1], [1], "sum to the 2"),
    ],
)
def test_categorical_hmm_rejects_invalid_observations(X, lengths, message):
    with pytest.raises(ValueError, match=message):
        set_categorical_parameters(CategoricalHMM(), 2).score(X, lengths)
