"""Scores of containers, codes, bins and cubes."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ..case import Scores

if TYPE_CHECKING:
    import pandas as pd
    from numpy.typing import ArrayLike


def score_sorting(keys: np.ndarray, output: ArrayLike) -> Scores:
    return score_round_trip(np.sort(keys), output)


def score_round_trip(expected: np.ndarray, actual: ArrayLike) -> Scores:
    return {"correct": np.mean(expected == np.asarray(actual))}


def score_bins(values: np.ndarray, bins: list[np.ndarray]) -> Scores:
    return {"sse": sum(len(bin_values) * np.var(bin_values) for bin_values in bins)}


def score_cube(table: np.ndarray, cells: pd.DataFrame) -> Scores:
    return {"cells": len(cells), "rows": cells["count"].sum(), "sum": cells["sum"].sum()}
