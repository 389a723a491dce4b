import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import decomposition

from nearfield.decomposition import PCA

X = np.random.default_rng(0).normal(size=(50, 4)) * [1, 2, 3, 4]


@pytest.mark.parametrize("component_count", [2, 4])
def test_pca_precision_matches_scikit_learn(component_count):
    expected = decomposition.PCA(component_count).fit(X).get_precision()
    assert_allclose(PCA(component_count).fit(X).get_precision(), expected, atol=1e-12)


def test_pca_precision_of_singular_covariance_is_pseudo_inverse():
    expected = np.linalg.pinv(np.cov(X[:3].T), 1e-10)
    assert_allclose(PCA().fit(X[:3]).get_precision(), expected, atol=1e-12)
