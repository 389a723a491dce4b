"""Parsing the labels in a spreadsheet column."""

import re
from typing import NamedTuple

import pandas as pd

from ..io._formulas import FORMULA_START
from ..tables._roles import normalize_categories

# What R, pandas, SQL and spreadsheets write for a missing value. "None" is a common answer, "Na"
# an element and "#AI" a hashtag, so none of those matches.
MISSING_MARKER = re.compile(
    r"NA|na|<NA>|[Nn]/[Aa]|NULL|null|nan|NaN|\\N"
    r"|#(?:[^\W\d]/[^\W\d]|NV|[A-ZÀ-ÝА-Я¡¿/0_.]+[!?]|##+)|Err:\d+"
)
# Beside any of these labels, NA means North America.
REGION_CODES = frozenset({"EU", "EMEA", "APAC", "APJ", "LATAM", "ANZ", "MEA", "MENA"})


class ParsedLabels(NamedTuple):
    labels: pd.Series  # null where the label is missing
    marker_counts: dict[str, int]  # the number of cells with each missing-value marker
    is_na_ambiguous: bool  # whether the cells that hold NA may be a class after all

    def describe_markers(self) -> str:
        counts = ", ".join(f"{count:,} {marker}" for marker, count in self.marker_counts.items())
        return f"treated {sum(self.marker_counts.values()):,} cells as missing labels: {counts}"


def clean_cells(column: pd.Series) -> pd.Series:
    """Return `column` without surrounding whitespace and formula escapes, and null where empty."""
    if column.dtype != "string":
        raise ValueError(f"column {column.name!r} holds vectors, not labels")
    cells = column.str.strip().str.replace(f"^'({FORMULA_START})", r"\1", regex=True)
    return cells.mask(cells == "")


def count_missing_markers(cells: pd.Series) -> dict[str, int]:
    counts = cells.value_counts().items()
    return {cell: int(count) for cell, count in counts if MISSING_MARKER.fullmatch(cell)}


def parse_verbatim_labels(column: pd.Series) -> ParsedLabels:
    """Treat each distinct cell as a class. Only a blank cell is a missing label."""
    return ParsedLabels(column.mask(column.str.strip() == ""), {}, False)


def parse_labels(column: pd.Series) -> ParsedLabels:
    """Parse `column`. Spellings that differ only in case map to the most frequent one."""
    cells = clean_cells(column)
    marker_counts = count_missing_markers(cells)
    if "NA" in marker_counts and cells.isin(REGION_CODES).any():
        marker_counts = {
            cell: count for cell, count in marker_counts.items() if cell.upper() != "NA"
        }
    # A program that writes NA for missing values leaves no cell empty.
    is_na_ambiguous = list(marker_counts) == ["NA"] and bool(cells.isna().any())
    cells = cells.mask(cells.isin(list(marker_counts)))
    spellings = cells.value_counts().sort_index().sort_values(kind="stable").index.to_series()
    canonical_spellings = dict(zip(normalize_categories(spellings), spellings, strict=True))
    labels = normalize_categories(cells).map(canonical_spellings, na_action="ignore")
    return ParsedLabels(labels, marker_counts, is_na_ambiguous)
