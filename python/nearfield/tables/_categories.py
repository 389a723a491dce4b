"""Encoding the cells of a column as indices of normalized categories."""

import re
from collections.abc import Sequence
from typing import NamedTuple
from unicodedata import normalize

import numpy as np
import pandas as pd

from .._types import BoolArray, IndexArray
from ._factorize import factorize_strings

MAX_CATEGORIES = 50
INTEGRAL_FLOAT = re.compile(r"^(-?\d+)\.0$")  # how pandas writes integers in a column with NaN
# How exports mark a skipped question. "na" is absent, since it also names a region.
SKIP_MARKERS = frozenset(
    {"", "-", "--", "n/a", "#n/a", "(blank)", "no answer", "no response", "not answered"}
    | {"not applicable", "not asked", "skipped"}
)


class CategoryColumn(NamedTuple):
    """A column as one category index per row."""

    codes: IndexArray  # -1 for a missing cell
    keys: list[str]  # the normalized categories, in order of first occurrence
    spellings: list[str]  # the first spelling of each key
    counts: IndexArray  # the number of rows per key

    def get_frequent_keys(self) -> list[str]:
        """Return up to MAX_CATEGORIES repeated keys, by descending count and then by key."""
        counts = self.counts.tolist()
        repeated = np.flatnonzero(self.counts > 1).tolist()
        repeated.sort(key=lambda index: (-counts[index], self.keys[index]))
        return [self.keys[index] for index in repeated[:MAX_CATEGORIES]]

    def find_indices(self, keys: Sequence[str]) -> IndexArray:
        """Return the index in `keys` of each row's category, or -1."""
        indices = {key: index for index, key in enumerate(keys)}
        return np.array([*(indices.get(key, -1) for key in self.keys), -1]).take(self.codes)

    def find_skipped_rows(self) -> BoolArray:
        """Return a mask of the rows that are missing or contain one of SKIP_MARKERS."""
        return np.array([*(key in SKIP_MARKERS for key in self.keys), True]).take(self.codes)


def normalize_category(text: str) -> str:
    """Return a key that ignores case, surrounding spaces, and a final "." or ".0"."""
    return INTEGRAL_FLOAT.sub(r"\1", normalize("NFKC", text).casefold().strip().removesuffix("."))


def encode_categories(values: pd.Series) -> CategoryColumn:
    """Encode `values`. Spellings with the same `normalize_category` key are one category."""
    codes, uniques = (
        factorize_strings(values)
        or (values if values.dtype == "string" else values.astype("string")).array.factorize()
    )
    key_indices: dict[str, int] = {}
    indices: list[int] = []
    spellings: list[str] = []
    for text in np.asarray(uniques, object).tolist():
        indices.append(key_indices.setdefault(normalize_category(text), len(key_indices)))
        if len(spellings) < len(key_indices):
            spellings.append(text.strip())
    key_codes = np.array([*indices, -1], np.intp).take(codes)
    counts = np.bincount(key_codes + 1, minlength=len(spellings) + 1)[1:]
    return CategoryColumn(key_codes, list(key_indices), spellings, counts)
