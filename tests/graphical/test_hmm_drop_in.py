import numpy as np
from numpy.testing import assert_allclose

from nearfield.graphical import GaussianHMM


def test_gaussian_hmm_adds_min_covar_to_initial_variances_and_sets_n_features():
    X = np.random.default_rng(0).normal(size=(50, 3))
    model = GaussianHMM(2, min_covar=0.5, params="stm", random_state=0).fit(X)
    assert_allclose(model.covars_, [np.diag(X.var(axis=0) + 0.5)] * 2)
    assert model.n_features == 3
