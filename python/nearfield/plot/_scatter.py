"""A map as a scatter plot."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike

from .._validation import as_matrix, check_finite
from ._colors import PALETTE, Coloring, choose_colors
from ._fonts import add_fallback_fonts
from ._text import sanitize_text

FIGURE_OPTIONS: dict[str, Any] = {"figsize": (9, 7.5), "layout": "constrained"}
MAX_VECTOR_POINTS = 5000  # above this, an SVG or PDF contains the points as one raster image


def add_axes(figure: Figure, dimensions: int) -> Axes:
    return figure.add_subplot(projection="3d" if dimensions == 3 else None)


def scatter(
    embedding: ArrayLike,
    color: ArrayLike | None = None,
    *,
    ax: Axes | None = None,
    title: str | None = None,
    color_title: str | None = None,
    size: float | None = None,
    alpha: float | None = None,
) -> Axes:
    """Draw a map of one to three dimensions.

    Parameters
    ----------
    embedding : array-like of shape (n_samples, n_components)
        The coordinates. One-dimensional points get random vertical jitter.
    color : array-like of shape (n_samples,), default=None
        Text, or up to 20 distinct integers, produces a legend of the 20 most frequent values.
        Other numbers produce a color bar. Missing values are gray.
    ax : matplotlib Axes, default=None
        The axes to draw on. By default, those of a new pyplot figure.
    title : str, default=None
        The title of the axes. It is displayed literally, and never parsed as TeX.
    color_title : str, default=None
        The literal title of the legend or color bar. By default, the name of a Series `color`.
    size : float, default=None
        The marker area in square points. By default, it adapts to the number of points.
    alpha : float, default=None
        The marker opacity. By default, it adapts to the number of points.

    Returns
    -------
    Axes
        The axes that contain the plot.

    Examples
    --------
    >>> ax = scatter([[0, 0], [1, 2], [2, 1]], color=["cat", "dog", "cat"])
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['cat', 'dog']
    """
    points = as_matrix(embedding, "embedding", min_rows=1)
    check_finite("embedding", points)
    row_count, dimensions = points.shape
    if dimensions > 3:
        raise ValueError(f"embedding must have 1 to 3 columns; it has {dimensions}")
    if color is not None and np.shape(color) != (row_count,):
        raise ValueError(
            f"color must have a value for each of {row_count} rows; got {np.shape(color)}"
        )
    if color is None:
        coloring = Coloring(np.tile(PALETTE[0], (row_count, 1)), [])
    else:
        coloring = choose_colors(color)
    if ax is None:
        from matplotlib import pyplot

        ax = add_axes(pyplot.figure(**FIGURE_OPTIONS), dimensions)
    elif dimensions == 3 and ax.name != "3d":
        raise ValueError("ax must have projection='3d' for an embedding with 3 columns")

    # Shuffle the draw order, so that the last class in the data does not occlude the others.
    rng = np.random.default_rng(0)
    order = rng.permutation(row_count)
    coordinates = [*points[order].T, rng.random(row_count)][: max(dimensions, 2)]
    draw_points: Any = ax.scatter  # axes in three dimensions take a third coordinate
    draw_points(
        *coordinates,
        c=coloring.colors[order],
        s=float(np.clip(800 / row_count**0.55, 0.2, 40)) if size is None else size,
        alpha=(0.9 if row_count < 10_000 else 0.7) if alpha is None else alpha,
        linewidths=0,
        rasterized=row_count > MAX_VECTOR_POINTS,
    )
    _style_axes(ax, dimensions)
    if title is not None:
        add_fallback_fonts([ax.set_title(sanitize_text(title), parse_math=False)])
    if color_title is None:
        color_title = getattr(color, "name", None)
    _add_legend(ax, coloring, "" if color_title is None else sanitize_text(color_title))
    return ax


def _style_axes(ax: Any, dimensions: int) -> None:
    """Hide the ticks, because map coordinates have no units. 3D axes keep their panes."""
    ax.margins(0.02)
    if dimensions > 1:
        ax.set_aspect("equal")
    if dimensions == 3:
        ax.set(xticks=[], yticks=[], zticks=[])
        for axis in (ax.xaxis, ax.yaxis, ax.zaxis):
            axis.line.set_color("#cfcfcf")
    else:
        ax.set_axis_off()


def _add_legend(ax: Axes, coloring: Coloring, title: str) -> None:
    if coloring.scale is not None:
        color_bar = ax.figure.colorbar(coloring.scale, ax=ax, shrink=0.6)
        color_bar.set_label(title, parse_math=False)
        add_fallback_fonts([color_bar.ax.yaxis.label])
    if not coloring.legend:
        return
    handles = [
        Line2D([], [], linestyle="", marker="o", color=color) for _, color in coloring.legend
    ]
    legend_options: Any = {"loc": "center left", "bbox_to_anchor": (1, 0.5), "title": title}
    if coloring.scale is not None:
        legend_options = {"loc": "lower left", "bbox_to_anchor": (1, 0)}  # below the color bar
    legend = ax.legend(handles, [" "] * len(handles), frameon=False, **legend_options)
    # Set the text afterward, because matplotlib drops a label that starts with an underscore.
    for text, (name, _) in zip(legend.get_texts(), coloring.legend, strict=True):
        text.set(text=name, parse_math=False)
    legend.get_title().set_parse_math(False)
    add_fallback_fonts([legend.get_title(), *legend.get_texts()])
