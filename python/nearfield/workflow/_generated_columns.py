"""Recognizing the columns that an earlier command appended, which must not become features.

A model that used them would learn from its own output, and would require them in new rows.
"""

import re

import pandas as pd

from ..io._table import Table
from ..tables._roles import FEATURE_ROLES, infer_role
from ._clustering import list_cluster_column_names
from ._prediction_columns import list_prediction_column_names

AXIS_NAME = re.compile(r"(?P<prefix>(map_)*)([xyz]|x\d\d?)")
DUPLICATE_KINDS = ("", "exact", "near")


def list_generated_column_names(table: Table) -> list[str]:
    """Return the columns that `map`, `cluster`, `label`, `predict` or `audit` wrote."""
    cells = table.cells
    names = [
        *list_prediction_column_names(cells),
        *list_cluster_column_names(cells),
        *list_model_output_names(cells),
        *_list_audit_names(cells),
    ]
    axis_names = _list_axis_names(table, set(names))
    # Coordinates are the only representation of the rows in the output for a matrix.
    has_other_features = axis_names and any(
        infer_role(name, column) in FEATURE_ROLES
        for name, column in table.values.items()
        if name not in names and name not in axis_names
    )
    return names + axis_names if has_other_features else names


def list_model_output_names(cells: pd.DataFrame) -> list[str]:
    """Return the columns `label`, `confidence` and `novelty` that precede `predict`'s clusters."""
    columns, names = list(cells), list[str]()
    stems = [name.rstrip("_") for name in columns]
    for index in map(columns.index, list_cluster_column_names(cells)):
        if stems[:index][-3:] == ["label", "confidence", "novelty"]:
            names += columns[index - 3 : index]
        elif stems[:index][-1:] == ["novelty"]:
            names.append(columns[index - 1])
    return names


def _list_audit_names(cells: pd.DataFrame) -> list[str]:
    names = []
    for name in cells:
        stem = name.rstrip("_")
        suffix = name[len(stem) :]
        if stem == "duplicate_kind" and f"duplicate_of{suffix}" in cells:
            if cells[name].dtype == "string" and cells[name].isin(DUPLICATE_KINDS).all():
                names += [f"duplicate_of{suffix}", name]
        elif stem.endswith("_error_score"):
            target = stem.removesuffix("_error_score")
            if target in cells and f"{target}_suggested{suffix}" in cells:
                names += [f"{target}_suggested{suffix}", name]
    return names


def _list_axis_names(table: Table, generated_names: set[str]) -> list[str]:
    """Return the coordinates. A plain `x` counts only if it follows a generated column."""
    names, follows_generated = [], False
    for name in table.raw_columns:
        match = AXIS_NAME.fullmatch(name)
        is_axis = bool(
            match
            and (follows_generated or match["prefix"])
            and table.values[name].dtype.kind == "f"
        )
        if is_axis:
            names.append(name)
        follows_generated = is_axis or name in generated_names
    return names
