"""Linear dimensionality reduction: PCA and latent semantic analysis."""

from ._components import LSA, PCA

__all__ = ["LSA", "PCA"]
