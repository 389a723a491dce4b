"""A column as the page holds it: its distinct cells in sort order, and a code for each row.

Since a code is also a rank, the script sorts, filters and colors rows without parsing a cell.
"""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from .._types import Float64Array, IndexArray
from ..tables._roles import infer_role, parse_column
from ..tables._row_hashes import MAX_CELL_LENGTH, sample_rows
from ._dates import parse_dates
from ._histogram_bins import Bins, bin_dates, bin_numbers
from ._page_colors import assign_palette_indices
from ._page_payload import Payload
from ._text import get_natural_sort_key

MAX_INTEGER_CATEGORIES = 20
MAX_CATEGORIES = 5000  # with more, a column counts as text

ColumnKind = Literal["text", "category", "number", "date"]


@dataclass(frozen=True)
class PageColumn:
    name: str
    kind: ColumnKind
    is_derived: bool  # not a column of the user's table
    is_ordered: bool  # whether the order of the entries has a meaning
    entries: pa.LargeStringArray  # missing values are last
    valid_count: int  # the number of entries that are not missing
    codes: IndexArray
    bins: Bins | None

    def encode(self, points: Float64Array, payload: Payload) -> dict[str, Any]:
        """Add the arrays to `payload`, and return the column's item of the manifest."""
        is_category = self.kind == "category"
        return {
            "name": self.name,
            "kind": self.kind,
            "isDerived": self.is_derived,
            "isOrdered": self.is_ordered,
            "entries": payload.add_strings(self.entries),
            "entryCount": len(self.entries),
            "validCount": self.valid_count,
            "codes": payload.add_integers(self.codes),
            "bins": self.bins and self.bins._asdict(),
            "colors": assign_palette_indices(points, self.codes).tolist() if is_category else None,
        }


def parse_cells(cells: pd.Series, values: pd.Series | None) -> pd.Series:
    """Return a column in the form that `infer_role` needs. `values` override `cells`, if given."""
    if values is not None:
        if pd.api.types.infer_dtype(getattr(values.dtype, "categories", values)) == "string":
            return values
        cells = values
    try:
        return parse_column(cells)
    except ValueError:  # such as an ambiguous decimal mark, which does not prevent display as text
        return _format_cells(cells).to_pandas().astype("string")


def build_column(
    name: str, cells: pd.Series, values: pd.Series, *, is_derived: bool, is_cluster: bool
) -> PageColumn:
    """Encode `cells`, whose parsed form is `values`."""
    entries, codes = _factorize_cells(cells)
    entry_rows = np.empty(len(entries), np.intp)
    entry_rows[codes] = np.arange(len(codes))
    role = "category" if is_cluster else infer_role(name, sample_rows(values))
    keys = values.iloc[entry_rows].reset_index(drop=True)
    if isinstance(keys.dtype, pd.ArrowDtype):
        keys = pa.array(keys).to_pandas(date_as_object=False)
    if role == "date" and (dates := parse_dates(keys)) is not None:
        keys = dates
    kind = "category" if is_cluster else _choose_kind(keys, role)
    is_ordered = keys.dtype.kind in "iufmM" or bool(getattr(keys.dtype, "ordered", False))
    is_missing = keys.isna().to_numpy() | (pc.binary_length(entries).to_numpy() == 0)
    # The order of the text also breaks the ties of long integers that are equal as floats.
    has_ties = keys.dtype.kind == "f" and (keys >= 2**53).any()
    order = _sort_entries(entries) if has_ties or not is_ordered else np.arange(len(entries))
    if is_ordered:
        order = order[np.argsort(keys.rank().to_numpy()[order], kind="stable")]
    order = order[np.argsort(is_missing[order], kind="stable")]
    valid = order[: len(order) - is_missing.sum()]
    bins, counts = None, np.bincount(codes)[valid]
    if kind == "number":
        bins = bin_numbers(keys.iloc[valid].to_numpy(np.float64), counts)
    elif kind == "date":
        bins = bin_dates(pd.DatetimeIndex(keys.iloc[valid]), counts)
    ranks = np.argsort(order)
    return PageColumn(
        name, kind, is_derived, is_ordered, entries.take(order), len(valid), ranks[codes], bins
    )


def _format_cells(cells: pd.Series) -> pa.ChunkedArray:
    try:
        return pa.chunked_array(pa.array(cells.astype("string")))
    except UnicodeError:  # lone surrogates, or bytes that are not UTF-8
        texts = [str(cell).encode(errors="replace").decode() for cell in cells]
        return pa.chunked_array([pa.array(texts, mask=cells.isna().to_numpy())])


def _factorize_cells(cells: pd.Series) -> tuple[pa.LargeStringArray, IndexArray]:
    strings = _format_cells(cells).cast(pa.large_string())
    strings = pc.replace_substring(strings.fill_null(""), "\0", " ").combine_chunks()
    if pc.any(is_long := pc.greater(pc.utf8_length(strings), MAX_CELL_LENGTH)).as_py():
        truncated = pc.utf8_replace_slice(strings, MAX_CELL_LENGTH, 2**31, "…")
        strings = pc.if_else(is_long, truncated, strings)
    encoded = strings.dictionary_encode()
    return encoded.dictionary, encoded.indices.to_numpy()


def _choose_kind(keys: pd.Series, role: str) -> ColumnKind:
    valid = keys.dropna()
    if keys.dtype.kind == "M" and len(valid):
        return "date"
    if keys.dtype.kind in "iuf" and (len(valid) > MAX_INTEGER_CATEGORIES or (valid % 1).any()):
        return "number"
    is_text = role in ("text", "identifier", "mostly empty") or len(keys) > MAX_CATEGORIES
    return "text" if is_text else "category"


def _sort_entries(entries: pa.LargeStringArray) -> IndexArray:
    """Return the order of `entries`, ignoring case."""
    if len(entries) > MAX_CATEGORIES:
        return np.asarray(pc.sort_indices(pc.utf8_lower(entries)), np.intp)
    keys = [(get_natural_sort_key(entry), entry) for entry in entries.to_pylist()]
    return np.array(sorted(range(len(keys)), key=keys.__getitem__))
