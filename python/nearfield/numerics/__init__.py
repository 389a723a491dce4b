"""Root finding, minimization, information measures and maximum-likelihood estimation."""

from ._bisection import bisect
from ._information import cross_entropy, entropy, kl_divergence
from ._likelihood import Estimate, mle
from ._minima import gradient_descent, newton_minimize
from ._newton import newton
from ._solution import Solution

__all__ = [
    "Estimate",
    "Solution",
    "bisect",
    "cross_entropy",
    "entropy",
    "gradient_descent",
    "kl_divergence",
    "mle",
    "newton",
    "newton_minimize",
]
