"""Dendrograms and elbow plots."""

from typing import TYPE_CHECKING, Any, cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from .._validation import check_integer
from ._colors import PALETTE
from ._fonts import add_fallback_fonts
from ._text import sanitize_text

if TYPE_CHECKING:
    from ..cluster import AgglomerativeClustering, Elbow, MSTClustering

ABOVE_CUT_COLOR = (0.35, 0.35, 0.35, 1)


def _prepare_axes(ax: Axes | None) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(figsize=(9, 5), layout="constrained").add_subplot()
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def dendrogram(
    tree: "ArrayLike | AgglomerativeClustering | MSTClustering",
    labels: ArrayLike | None = None,
    *,
    n_clusters: int | None = None,
    max_leaves: int = 50,
    ax: Axes | None = None,
) -> Axes:
    """Draw the top levels of a hierarchy.

    Parameters
    ----------
    tree : array-like of shape (n_samples - 1, 4), AgglomerativeClustering or MSTClustering
        A linkage matrix, or a fitted model with `linkage_matrix_`.
    labels : array-like of shape (n_samples,), default=None
        Row names, displayed literally. None uses the row indices.
    n_clusters : int, default=None
        The number of subtrees to color. None uses `n_clusters_` of an agglomerative model, and
        otherwise 1.
    max_leaves : int, default=50
        The maximum number of leaves. Deeper subtrees are collapsed into leaves that show their row
        count in parentheses.
    ax : matplotlib.axes.Axes, default=None
        The axes to draw on. None creates a figure.

    Returns
    -------
    ax : matplotlib.axes.Axes
        The axes of the plot.

    Examples
    --------
    >>> ax = dendrogram([[0, 1, 1.0, 2], [2, 3, 4.0, 3]], ["cat", "dog", "car"])
    >>> [text.get_text() for text in ax.get_xticklabels()]
    ['car', 'cat', 'dog']
    """
    matrix = np.asarray(getattr(tree, "linkage_matrix_", tree))
    row_count = len(matrix) + 1 if matrix.ndim == 2 else 0
    if (
        matrix.shape[1:] != (4,)
        or not (
            (matrix[:, :2] >= 0) & (np.arange(row_count, 2 * row_count - 1) > matrix[:, :2].T).T
        ).all()
        # A node that is merged twice would double the drawing at each level.
        or np.bincount(matrix[:, :2].astype(np.intp).ravel()).max(initial=0) > 1
    ):
        raise ValueError("tree must be a linkage matrix or a fitted model with linkage_matrix_")
    names = np.arange(row_count) if labels is None else np.asarray(labels)
    if names.shape != (row_count,):
        raise ValueError(f"labels must have shape ({row_count},); got {names.shape}")
    if n_clusters is None:
        n_clusters = (
            cast("AgglomerativeClustering", tree).n_clusters_ if hasattr(tree, "children_") else 1
        )
    first_drawn_node = max(row_count, 2 * row_count - check_integer("max_leaves", max_leaves, 2))
    first_cut_node = 2 * row_count - check_integer("n_clusters", n_clusters, 1, row_count)

    def get_children(node: int) -> list[int]:
        return [int(child) for child in matrix[node - row_count, :2]]

    leaves, colors, pending, branch_count = [], {}, [(2 * row_count - 2, ABOVE_CUT_COLOR)], 0
    while pending:
        node, color = pending.pop()
        if node < first_cut_node and color is ABOVE_CUT_COLOR:
            color, branch_count = tuple(PALETTE[branch_count % len(PALETTE)]), branch_count + 1
        if node < first_drawn_node:
            leaves.append(node)
        else:
            colors[node] = color
            pending += [(child, color) for child in reversed(get_children(node))]
    positions = {node: (float(index), 0.0) for index, node in enumerate(leaves)}
    lines = []
    for node in sorted(colors):
        (left, left_height), (right, right_height) = (
            positions[child] for child in get_children(node)
        )
        height = matrix[node - row_count, 2]
        positions[node] = (left + right) / 2, height
        lines.append([(left, left_height), (left, height), (right, height), (right, right_height)])

    ax = _prepare_axes(ax)
    ax.add_collection(LineCollection(lines, colors=[colors[node] for node in sorted(colors)]))
    tick_labels = [
        sanitize_text(names[node]) if node < row_count else f"({matrix[node - row_count, 3]:,.0f})"
        for node in leaves
    ]
    ax.set_xticks(range(len(leaves)), tick_labels, rotation=90, parse_math=False, fontsize="small")
    add_fallback_fonts(ax.get_xticklabels())
    ax.set(xlim=(-1, len(leaves)), ylim=(0, 1.05 * matrix[:, 2].max() or 1), ylabel="distance")
    ax.tick_params(axis="x", length=0)
    return ax


def elbow(result: "Elbow", *, ax: Axes | None = None) -> Axes:
    """Plot the cost curve of `cluster.elbow`, and circle the suggested count.

    Parameters
    ----------
    result : Elbow
        The result of `cluster.elbow`.
    ax : matplotlib.axes.Axes, default=None
        The axes to draw on. None creates a figure.

    Returns
    -------
    ax : matplotlib.axes.Axes
        The axes of the plot.
    """
    if not hasattr(result, "costs"):
        raise TypeError(f"result must come from cluster.elbow(X); got {type(result).__name__}")
    counts, costs, suggested_count = result
    ax = _prepare_axes(ax)
    ax.plot(counts, costs, marker="o", color=PALETTE[0])
    circle_style: dict[str, Any] = {
        "marker": "o",
        "markersize": 14,
        "fillstyle": "none",
        "linestyle": "",
    }
    ax.plot(
        suggested_count,
        costs[counts == suggested_count],
        color=PALETTE[1],
        label=f"suggested: {suggested_count}",
        **circle_style,
    )
    ax.set(xlabel="clusters", ylabel="cost")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.legend(frameon=False)
    return ax
