"""Selecting the columns of a table that become features."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd

from .._option_names import format_option
from ..io._header import IDENTIFIER_NAME
from ..io._variables import Variables
from ..text._tokenized import TokenizedTexts
from ._categories import CategoryColumn, encode_categories
from ._roles import (
    FEATURE_ROLES,
    TEXT_ROLES,
    contains_vector_text,
    contains_vectors,
    infer_role,
    is_embedding,
    join_text_columns,
    parse_column,
    require_columns,
)

ColumnNames = str | int | Sequence[str | int] | None


@dataclass
class ColumnSelection:
    """A table with the role of each column. `TableVectorizer` and later steps use one instance."""

    frame: pd.DataFrame
    roles: dict[str, str]
    values: dict[str, pd.Series]  # the parsed columns that may be features
    n_jobs: int | None = -1
    variables: Variables | None = None  # name the clusters of a matrix
    _encoded: dict[str, CategoryColumn] = field(
        default_factory=dict, init=False, repr=False, compare=False
    )

    def get_values(self, name: str) -> pd.Series:
        """Return the parsed column `name`, or its cells if it has not been parsed."""
        return self.values[name] if name in self.values else self.frame[name]

    def encode_column(self, name: str) -> CategoryColumn:
        """Return the categories of the column `name`, which are computed once."""
        if name not in self._encoded:
            self._encoded[name] = encode_categories(self.get_values(name))
        return self._encoded[name]

    def get_names(self, *roles: str) -> list[str]:
        return [name for name, role in self.roles.items() if role in roles]

    @cached_property
    def texts(self) -> TokenizedTexts | None:
        """The joined text of each row, if the table has text."""
        if not (names := self.get_names(*TEXT_ROLES)):
            return None
        return TokenizedTexts(join_text_columns(self.frame, names), n_jobs=self.n_jobs)


def convert_to_names(names: ColumnNames) -> list[str]:
    if names is None:
        return []
    return list(map(str, names if isinstance(names, list | tuple) else [names]))


def select_columns(
    frame: pd.DataFrame,
    *,
    text_names: Sequence[str] = (),
    vector_name: str | None = None,
    excluded: Mapping[str, str],
    parsed_frame: pd.DataFrame | None = None,
    n_jobs: int | None = -1,
) -> ColumnSelection:
    """Infer the role of each column, or raise ValueError if none can be a feature.

    `excluded` maps column names to the reason to exclude them. `parsed_frame` contains the parsed
    values of `frame`, if the reader has them.
    """
    require_columns([*text_names, *excluded, *convert_to_names(vector_name)], frame)
    if vector_columns := [name for name in text_names if contains_vector_text(frame[name])]:
        raise ValueError(
            f"column {vector_columns[0]!r} contains vectors, not text; without "
            f"{format_option('text')}, vectors are used automatically"
        )
    if text_names and vector_name is None:
        roles = {name: "text" if name in text_names else "not the text" for name in frame}
        return ColumnSelection(frame, roles, {}, n_jobs)
    values = {
        name: parse_column(frame[name]) if parsed_frame is None else parsed_frame[name]
        for name in frame
        if name not in excluded
    }
    roles = {name: excluded.get(name) or infer_role(name, values[name]) for name in frame}
    if vector_name is not None:
        if vector_name not in values or not contains_vectors(values[vector_name]):
            raise ValueError(f"vector must name a column of vectors; got {vector_name!r}")
        text_names = text_names or [name for name in roles if roles[name] == "text"]
        text_names = text_names or [  # texts that repeat
            name
            for name in values
            if roles[name] == "category" and _may_be_text(name, values[name], roles[name])
        ]
        roles = dict.fromkeys(roles, "not the vector") | {vector_name: "vector"}
        roles |= dict.fromkeys(text_names, "covered by the vectors")
    elif any(roles[name] == "vector" and is_embedding(values[name]) for name in values):
        roles |= {name: "covered by the vectors" for name in roles if roles[name] == "text"}
    if set(roles.values()).isdisjoint(FEATURE_ROLES):
        roles |= _select_fallback_column(roles, values)
    return ColumnSelection(frame, roles, values, n_jobs)


def _select_fallback_column(roles: dict[str, str], values: dict[str, pd.Series]) -> dict[str, str]:
    """Return a role for the table's only column, or its only column of short or sparse text."""
    candidates = [
        name
        for name, column in values.items()
        if len(values) == 1 or _may_be_text(name, column, roles[name])
    ]
    if len(candidates) == 1:
        return {candidates[0]: "number" if values[candidates[0]].dtype.kind == "f" else "text"}
    reasons = ", ".join(f"{name!r} ({role})" for name, role in list(roles.items())[:8])
    raise ValueError(
        f"no column is usable as a feature: {reasons}; "
        f"select a text column with {format_option('text')}"
    )


def _may_be_text(name: str, values: pd.Series, role: str) -> bool:
    if role in ("empty", "constant", "date") or IDENTIFIER_NAME.fullmatch(name):
        return False
    return bool(values.dropna().astype(str).str.contains(" ").mean() > 0.5)
