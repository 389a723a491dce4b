"""Linear, Bayesian, kernel and tree models, with scikit-learn's interface."""

from ._basis import BasisFunctions
from ._bayesian import BayesianLinearRegression
from ._decision_tree import DecisionTreeClassifier, DecisionTreeRegressor
from ._discriminant import LinearDiscriminantAnalysis
from ._gaussian_process import GaussianProcessRegressor
from ._least_squares import LinearRegression, Ridge
from ._linear_svm import LinearSVC
from ._logistic import LogisticRegression
from ._naive_bayes import GaussianNB, MultinomialNB
from ._perceptron import Perceptron
from ._ranker import PairwiseRanker
from ._svm import SVC

__all__ = [
    "SVC",
    "BasisFunctions",
    "BayesianLinearRegression",
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "GaussianNB",
    "GaussianProcessRegressor",
    "LinearDiscriminantAnalysis",
    "LinearRegression",
    "LinearSVC",
    "LogisticRegression",
    "MultinomialNB",
    "PairwiseRanker",
    "Perceptron",
    "Ridge",
]
