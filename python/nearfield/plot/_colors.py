"""Mapping a column of values to colors and legend entries."""

from dataclasses import dataclass
from heapq import nsmallest
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize, to_rgba, to_rgba_array
from numpy.typing import ArrayLike

from .._types import Float64Array
from ._text import get_natural_sort_key, sanitize_text

MAX_CATEGORIES = 20
MAX_NAME_LENGTH = 40
MISSING_COLOR = to_rgba("#cfcfcf")
OTHER_COLOR = to_rgba("#8c8c8c")

# Saturated hues first. Grays are reserved for MISSING_COLOR and OTHER_COLOR.
_TAB20 = colormaps["tab20"](np.arange(20))
PALETTE = np.vstack(
    [
        np.delete(_TAB20[0::2], 7, axis=0),
        to_rgba_array(["#22223b"]),
        np.delete(_TAB20[1::2], 7, axis=0),
        to_rgba_array(["#006d5b"]),
    ]
)


@dataclass(frozen=True)
class Coloring:
    colors: Float64Array  # RGBA, one row per value
    legend: list[tuple[str, Any]]  # name and RGBA color
    scale: ScalarMappable | None = None


def choose_colors(values: ArrayLike) -> Coloring:
    """Use a color scale for numbers, except up to MAX_CATEGORIES integers; else use categories."""
    column = pd.Series(values)
    if pd.api.types.infer_dtype(column) in ("integer", "floating", "mixed-integer-float"):
        column = pd.to_numeric(column)  # numbers mixed with None have dtype object
    if pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_bool_dtype(column):
        numbers = column.to_numpy(np.float64, na_value=np.nan)
        distinct = np.unique(numbers[np.isfinite(numbers)])
        if len(distinct) > MAX_CATEGORIES or (distinct != np.round(distinct)).any():
            return _color_by_scale(numbers, distinct[0], distinct[-1])
    return _color_by_category(column)


def _color_by_scale(numbers: Float64Array, minimum: float, maximum: float) -> Coloring:
    scale = ScalarMappable(Normalize(minimum, maximum), colormaps["viridis"])
    colors = np.asarray(scale.to_rgba(numbers.clip(minimum, maximum)))
    colors[is_missing := np.isnan(numbers)] = MISSING_COLOR
    legend = [("(missing)", MISSING_COLOR)] if is_missing.any() else []
    return Coloring(colors, legend, scale)


def _color_by_category(column: pd.Series) -> Coloring:
    is_text = pd.api.types.infer_dtype(column) == "string"
    codes, categories = pd.factorize(column, sort=not is_text)
    counts = np.bincount(codes[codes >= 0], minlength=len(categories))
    if is_text:  # a partial sort, because free text has about one category per row
        names = categories.to_numpy(object)
        ranking = zip((-counts).tolist(), names, range(len(names)), strict=True)
        top_codes = [code for _, _, code in nsmallest(MAX_CATEGORIES, ranking)]
        top_codes.sort(key=lambda code: (get_natural_sort_key(names[code]), names[code]))
    else:
        top_codes = sorted(np.argsort(-counts, kind="stable")[:MAX_CATEGORIES].tolist())
    legend: list[tuple[str, Any]] = [
        (_format_category(categories[code]), color)
        for code, color in zip(top_codes, PALETTE, strict=False)
    ]
    index_by_code = np.full(len(categories) + 1, len(legend))
    index_by_code[top_codes] = np.arange(len(legend))
    if len(top_codes) < len(categories):
        legend.append((f"({len(categories) - len(top_codes):,} more)", OTHER_COLOR))
    if (codes < 0).any():
        index_by_code[-1] = len(legend)
        legend.append(("(missing)", MISSING_COLOR))
    colors = np.array([color for _, color in legend])[index_by_code[codes]]
    return Coloring(colors, legend)


def _format_category(category: object) -> str:
    text = sanitize_text(f"{category:.15g}" if isinstance(category, float) else category)
    text = " ".join(text.split())
    return text if len(text) <= MAX_NAME_LENGTH else text[: MAX_NAME_LENGTH - 1] + "…"
