"""Fast neighbor graphs, embeddings and text models on a CPU, with classical machine learning.

Each subpackage is imported on first access, so that `import nearfield` is fast.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from ._core import __version__, simd_level
from ._migration import install_finder as _install_finder

if TYPE_CHECKING:
    from . import (
        cluster,
        decomposition,
        graphical,
        io,
        manifold,
        neighbors,
        numerics,
        plot,
        reinforcement,
        semi_supervised,
        structures,
        supervised,
        tables,
        text,
        workflow,
    )

__all__ = [
    "__version__",
    "cluster",
    "decomposition",
    "graphical",
    "io",
    "manifold",
    "neighbors",
    "numerics",
    "plot",
    "reinforcement",
    "semi_supervised",
    "simd_level",
    "structures",
    "supervised",
    "tables",
    "text",
    "workflow",
]

_install_finder()


def __getattr__(name: str) -> object:
    if name in __all__:
        return import_module(f".{name}", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
