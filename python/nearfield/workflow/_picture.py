"""Writing a map as a picture. The other writers do not import matplotlib."""

from typing import Any, BinaryIO

from matplotlib import rc_context
from matplotlib.figure import Figure

from ..plot._scatter import FIGURE_OPTIONS, add_axes, scatter
from ._pipeline import Pipeline

DOTS_PER_INCH = 300
# Keep labels as text. With fixed ids and no date, the output is reproducible byte for byte.
SVG_SETTINGS: Any = {"svg.fonttype": "none", "svg.hashsalt": "nearfield"}


def write_picture(pipeline: Pipeline, file_format: str, file: BinaryIO) -> None:
    figure, points, colors = Figure(**FIGURE_OPTIONS), pipeline.embedding, None
    if pipeline.color_name is not None:
        colors = (pipeline.color_table or pipeline.dataset.table).values[pipeline.color_name]
    elif pipeline.columns.roles:  # cluster names are derived from the columns
        colors = pipeline.named_clusters.build_columns()["cluster"]
    scatter(points, colors, ax=add_axes(figure, points.shape[1]))
    with rc_context(SVG_SETTINGS):
        figure.savefig(
            file,
            format=file_format,
            dpi=DOTS_PER_INCH,
            metadata={"Date": None},
            bbox_inches="tight",
        )
