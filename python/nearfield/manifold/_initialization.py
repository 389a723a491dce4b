"""Initial layouts for the embedding optimizers."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._types import Float32Array, Float64Array
from .._validation import as_matrix, check_choice, check_finite
from ..neighbors._metrics import convert_rows_and_metric
from ..neighbors._sparse_graph import SparseGraph
from ._affinities import Affinities

INIT_METHODS = ("auto", "pca", "spectral", "random")
MAX_COORDINATE = 1e6  # above this, a step is below the resolution of float32
MAX_EIGENVECTORS = 15
MIN_EIGENMAP_VERTICES = 20  # smaller components converge in the first few iterations


def make_initial_layout(
    init: str | ArrayLike,
    affinities: Affinities,
    dimensions: int,
    std_by_method: Mapping[str, float],
    seed: int,
    execution: _core.ExecutionContext,
) -> Float32Array:
    """Return the initial layout.

    An array `init` is returned unscaled. The layout of a named method is scaled so that its first
    axis has the standard deviation `std_by_method[init]`.
    """
    shape = (affinities.weights.n_rows, dimensions)
    if not isinstance(init, str):
        return _validate_init(init, shape)
    if check_choice("init", init, INIT_METHODS) == "auto":
        init = "spectral" if affinities.data is None else "pca"
    rng = np.random.default_rng(seed)
    if init == "random":
        layout = rng.standard_normal(shape)
    elif init == "pca":
        layout = _compute_pca_layout(affinities, dimensions, seed, execution)
    else:
        layout = _compute_spectral_layout(affinities.weights, dimensions, seed, execution, rng)
    # Add jitter: the gradient cannot separate coincident points or move collinear ones off a line.
    layout = _standardize_layout(layout) + 0.01 * rng.standard_normal(shape)
    return (std_by_method[init] * layout).astype(np.float32)


def _validate_init(init: ArrayLike, shape: tuple[int, int]) -> Float32Array:
    layout = as_matrix(init, "init")
    if layout.shape != shape:
        raise ValueError(f"init must have shape {shape}, one point per row; got {layout.shape}")
    check_finite("init", layout)
    if (magnitude := np.abs(layout).max()) > MAX_COORDINATE:
        raise ValueError(
            f"init must have absolute values of at most {MAX_COORDINATE:g}; got {magnitude:g}"
        )
    if (layout == layout[0]).all():
        raise ValueError(
            "init must contain at least 2 distinct points; "
            f"all {len(layout)} rows equal {layout[0].tolist()}"
        )
    return np.ascontiguousarray(layout, np.float32)


def _standardize_layout(layout: NDArray[Any]) -> Float64Array:
    """Center `layout` and scale it to a standard deviation near 1 on the first axis.

    The scale is robust and outliers are clipped, so that they cannot shrink the other points below
    the jitter that is added afterwards.
    """
    sample = layout[:: 1 + len(layout) // 4096].astype(np.float64)
    center = np.median(sample, axis=0)
    deviations = np.abs(sample[:, 0] - center[0])
    scale = np.quantile(deviations, 0.9) / 1.645 or deviations.max() or 1.0
    return np.asarray(np.clip((layout - center) / scale, -6, 6))


def _compute_pca_layout(
    affinities: Affinities, dimensions: int, seed: int, execution: _core.ExecutionContext
) -> Float64Array:
    if affinities.data is None:
        raise ValueError("init='pca' requires feature data; use 'spectral' or 'auto'")
    scores = _core.compute_principal_scores(
        execution, *convert_rows_and_metric(affinities.data, affinities.metric), seed
    )
    return scores[:, :dimensions].astype(np.float64)


def _compute_spectral_layout(
    weights: SparseGraph,
    dimensions: int,
    seed: int,
    execution: _core.ExecutionContext,
    rng: np.random.Generator,
) -> Float64Array:
    """Return one eigenmap per connected component, with area proportional to its vertex count."""
    from scipy.sparse.csgraph import connected_components

    matrix = weights.to_sparse()
    component_count, component_labels = connected_components(matrix, directed=False)
    if component_count == 1:
        return _compute_eigenmap(weights, dimensions, seed, execution)

    sizes = np.bincount(component_labels)
    vertex_order = np.argsort(component_labels, kind="stable")
    ends = np.cumsum(sizes)
    matrix = matrix[vertex_order][:, vertex_order]
    layout = rng.standard_normal((weights.n_rows, dimensions))
    for size, end in zip(sizes, ends, strict=True):
        if size >= MIN_EIGENMAP_VERTICES:
            edges = SparseGraph.from_csr(matrix[end - size : end, end - size : end])
            component_layout = _standardize_layout(
                _compute_eigenmap(edges, dimensions, seed, execution)
            )
            layout[vertex_order[end - size : end]] = component_layout
    centers, radii = _pack_disks(sizes, dimensions)
    return np.asarray(centers[component_labels] + layout * (radii[component_labels, None] / 2))


def _compute_eigenmap(
    weights: SparseGraph, dimensions: int, seed: int, execution: _core.ExecutionContext
) -> Float64Array:
    eigenvectors = _core.compute_spectral_layout(
        execution, weights, min(dimensions, MAX_EIGENVECTORS), seed
    )
    return np.pad(
        eigenvectors.astype(np.float64), [(0, 0), (0, dimensions - eigenvectors.shape[1])]
    )


def _pack_disks(sizes: NDArray[Any], dimensions: int) -> tuple[Float64Array, Float64Array]:
    """Return centers and radii of disks with areas `sizes` on a Fermat spiral, largest first."""
    order = np.argsort(-sizes, kind="stable")
    enclosed_area = np.cumsum(sizes[order]) - sizes[order]
    rank = np.arange(len(sizes))
    centers = np.zeros((len(sizes), dimensions))
    if dimensions == 1:
        centers[order, 0] = enclosed_area + sizes[order] / 2
        return centers, sizes / 2
    center_distances = np.sqrt(enclosed_area) + np.sqrt(sizes[order]) * (rank > 0)
    angles = rank * np.pi * (3 - np.sqrt(5))
    centers[order, 0], centers[order, 1] = (
        center_distances * np.cos(angles),
        center_distances * np.sin(angles),
    )
    return centers, np.sqrt(sizes)
