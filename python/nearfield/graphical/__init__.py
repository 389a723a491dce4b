"""Probabilistic graphical models: HMMs, CRFs, Bayesian networks and Markov random fields."""

from typing import TYPE_CHECKING

from .._lazy import make_lazy_getattr
from ._factors import Distribution
from ._networks import BayesianNetwork, MarkovRandomField

if TYPE_CHECKING:
    from ._categorical_hmm import CategoricalHMM
    from ._crf import CRF
    from ._gaussian_hmm import GaussianHMM

__all__ = [
    "CRF",
    "BayesianNetwork",
    "CategoricalHMM",
    "Distribution",
    "GaussianHMM",
    "MarkovRandomField",
]

# These import scikit-learn.
__getattr__ = make_lazy_getattr(
    __name__,
    {"._categorical_hmm": ["CategoricalHMM"], "._crf": ["CRF"], "._gaussian_hmm": ["GaussianHMM"]},
)


def __dir__() -> list[str]:
    return __all__
