"""Detecting a target column that is probably not the intended one."""

import warnings

from .._option_names import format_option
from ..tables._roles import find_similar_name, require_columns
from ._generated_columns import list_model_output_names
from ._pipeline import Pipeline
from ._prediction_columns import find_prediction_columns


def check_target(pipeline: Pipeline, target: str) -> None:
    """Warn if `target` holds the output of `predict`, or is new and may mean another column.

    Raise ValueError if the user's `target` differs from a feature column only in case.
    """
    cells = pipeline.dataset.table.cells
    if target in list_model_output_names(cells):
        warnings.warn(
            f"column {target!r} was written by `predict`, and its labels count as given; empty "
            "those that you have not checked",
            stacklevel=2,
        )
    if target in cells:
        return
    excluded = pipeline._find_excluded_columns()
    candidates = [
        find_similar_name(target, cells),
        *(item.target for item in find_prediction_columns(cells)),
    ]
    if matches := [name for name in candidates if name is not None and name not in excluded]:
        if target == pipeline.settings.target and matches[0].casefold() == target.casefold():
            require_columns([target], cells, pipeline.dataset.name)
        warnings.warn(
            f"the target {target!r} is a new column, so the labels in {matches[0]!r} are not "
            f"learned from; to continue that column, pass "
            f"{format_option('target', matches[0])}",
            stacklevel=2,
        )
