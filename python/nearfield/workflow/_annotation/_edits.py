"""The user's changes to a label column. Nothing here does I/O."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from ...tables._roles import normalize_categories
from .._label_cells import ParsedLabels, parse_labels, parse_verbatim_labels
from .._label_column import LabelColumn

MAX_LABEL_LENGTH = 1000
# Control characters other than tab and line breaks, and surrogates, which UTF-8 cannot encode.
INVALID_CHARACTER = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff]")


class LabelEdit(NamedTuple):
    label: str  # empty to delete the label of the input table
    is_random: bool  # whether the row belongs to the random sample


LabelEdits: TypeAlias = Mapping[int, LabelEdit]  # by row index


class InputColumn(NamedTuple):
    """The target column as it was read. Unlike imported labels, edits override its labels."""

    column: LabelColumn
    is_verbatim: bool  # as in `prepare_label_column`

    def _parse_cells(self, cells: Iterable[str]) -> ParsedLabels:
        parse = parse_verbatim_labels if self.is_verbatim else parse_labels
        return parse(pd.Series(cells, dtype=self.column.cells.dtype, name=self.column.cells.name))

    def merge_changes(
        self, edits: LabelEdits, changes: Iterable[tuple[int, str]], is_random: bool
    ) -> LabelEdits:
        """Return a copy of `edits` with `changes`. Raise ValueError if any of them is invalid."""
        merged, new_labels, row_count = dict(edits), set(), len(self.column.cells)
        for row, text in changes:
            if not 0 <= row < row_count:
                raise ValueError(f"row must be from 0 to {row_count - 1}; got {row}")
            if label := text.strip():
                # A corrected row stays in the sample, which would otherwise be biased.
                was_random = row in merged and merged[row].is_random
                merged[row] = LabelEdit(label, is_random or was_random)
                new_labels.add(label)
            elif self.column.fill_mask[row]:
                merged.pop(row, None)
            else:
                merged[row] = LabelEdit("", False)
        self._validate_labels(new_labels, merged)
        return merged

    def _validate_labels(self, labels: set[str], edits: LabelEdits) -> None:
        """Raise ValueError unless all `labels` are classes in the column with `edits`."""
        for label in labels:
            if len(label) > MAX_LABEL_LENGTH or INVALID_CHARACTER.search(label):
                raise ValueError(
                    f"a label must have at most {MAX_LABEL_LENGTH:,} characters and no control "
                    f"character; got {label[:40]!r}"
                )
        # Whether NA is a class depends on the other classes.
        other_labels = {edit.label for edit in edits.values()}.union(self.column.classes)
        is_missing = self._parse_cells([*labels, *other_labels]).labels.isna()
        for label, is_marker in zip(labels, is_missing, strict=False):
            if is_marker:
                raise ValueError(f"{label!r} marks a missing label; choose another name")

    def apply_edits(self, edits: LabelEdits) -> LabelColumn:
        column, provenance = self.column, self.column.provenance
        if not edits:
            return column
        rows, labels = np.array(list(edits)), [edit.label for edit in edits.values()]
        is_edited, is_changed = np.zeros((2, len(column.cells)), bool)
        old_keys, new_keys = (
            normalize_categories(series).fillna("").to_numpy(object)
            for series in (column.parsed.labels.iloc[rows], pd.Series(labels, dtype="string"))
        )
        is_edited[rows], is_changed[rows] = True, old_keys != new_keys
        values = column.cells.to_numpy(object, copy=True)
        values[rows] = np.where(is_changed[rows], np.array(labels, object), values[rows])
        cells = pd.Series(values, column.cells.index, column.cells.dtype, column.cells.name)
        parsed = self._parse_cells(cells[values != ""])  # parsing empty cells would only cost time
        parsed = parsed._replace(labels=parsed.labels.reindex(cells.index))
        has_label = parsed.labels.notna().to_numpy()
        is_reviewed = provenance.is_predicted & is_edited
        provenance = provenance._replace(
            is_predicted=provenance.is_predicted & ~is_edited,
            is_corrected=has_label & (provenance.is_corrected | is_reviewed & is_changed),
            is_confirmed=has_label & (provenance.is_confirmed | is_reviewed & ~is_changed),
            is_unverified=provenance.is_unverified & ~is_edited,
        )
        fill_mask = ~has_label | provenance.is_predicted
        training_labels = parsed.labels.mask(fill_mask | provenance.is_unverified)
        class_indices, classes = training_labels.factorize(sort=True)
        return LabelColumn(cells, parsed, provenance, classes, class_indices, fill_mask)
