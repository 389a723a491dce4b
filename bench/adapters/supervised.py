"""Supervised models and decompositions, in nearfield and in scikit-learn's API."""

from __future__ import annotations

from dataclasses import dataclass, field
from importlib import import_module
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator


@dataclass(frozen=True)
class ModelSpec:
    """A nearfield estimator and its scikit-learn equivalent."""

    name: str
    peer_module: str
    options: dict[str, object] = field(default_factory=dict)
    peer_name: str | None = None
    peer_options: dict[str, object] = field(default_factory=dict)

    def create_estimator(self, library: str, feature_count: int) -> BaseEstimator:
        """Return the estimator of `library`: "nearfield", "sklearn" or "sklearnex"."""
        options = dict(self.options)
        if self.name == "GaussianProcessRegressor":
            from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel

            options["kernel"] = ConstantKernel() * RBF(np.ones(feature_count)) + WhiteKernel()
        if library == "nearfield":
            topic = "decomposition" if self.peer_module == "decomposition" else "supervised"
            return getattr(import_module(f"nearfield.{topic}"), self.name)(**options)
        module = import_module(f"{library}.{self.peer_module}")
        return getattr(module, self.peer_name or self.name)(**options, **self.peer_options)


MODEL_SPECS = {
    spec.name: spec
    for spec in (
        ModelSpec("LinearRegression", "linear_model"),
        ModelSpec("Ridge", "linear_model"),
        ModelSpec("BayesianLinearRegression", "linear_model", peer_name="BayesianRidge"),
        ModelSpec(
            "BasisFunctions",
            "preprocessing",
            peer_name="PolynomialFeatures",
            peer_options={"include_bias": False},
        ),
        ModelSpec("GaussianProcessRegressor", "gaussian_process", {"normalize_y": True}),
        ModelSpec("LogisticRegression", "linear_model", peer_options={"max_iter": 1000}),
        ModelSpec("Perceptron", "linear_model"),
        ModelSpec("LinearSVC", "svm"),
        ModelSpec("SVC", "svm"),
        ModelSpec("MultinomialNB", "naive_bayes"),
        ModelSpec("GaussianNB", "naive_bayes"),
        ModelSpec("LinearDiscriminantAnalysis", "discriminant_analysis"),
        ModelSpec("DecisionTreeClassifier", "tree"),
        ModelSpec("DecisionTreeRegressor", "tree"),
        ModelSpec("PCA", "decomposition", {"n_components": 20}),
        ModelSpec("LSA", "decomposition", {"n_components": 20}, "TruncatedSVD"),
    )
}
