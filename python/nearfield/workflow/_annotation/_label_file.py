"""The file of label edits, in the format that `read_page_labels` reads.

It has a record per edited row. An empty label is a deletion, which other readers skip.
"""

import csv
import io
import warnings
from hashlib import blake2b
from pathlib import Path

import numpy as np

from ..._validation import is_sparse
from ...io._dataset import Dataset
from ...io._formulas import escape_formula, unescape_formula
from ...tables._roles import contains_vectors
from .._page_labels import RANDOM_SELECTION, SELECTION_FIELD, _match_labels, _read_records
from .._pipeline import Pipeline
from .._suggestions import _identify_rows, _list_shown_columns
from ._edits import LabelEdit, LabelEdits
from ._storage import write_durably

TARGET_FIELD, VECTORS_FIELD = "target", "vectors_hash"
MANUAL_SELECTION = "annotate"
REMEDY = "to start without these labels, choose another output"


class LabelFile:
    def __init__(self, path: Path, pipeline: Pipeline, target: str) -> None:
        self.path, self._table = path, pipeline.dataset.table
        names = [name for name in _list_shown_columns(pipeline) if name != target]
        rows = list(range(pipeline.dataset.row_count))
        self._hash_fields = _identify_rows(pipeline, names, rows)
        self._constant_fields = {TARGET_FIELD: escape_formula(target)}
        if not self._hash_fields:  # rows are matched by index, so their order must not change
            self._constant_fields[VECTORS_FIELD] = _hash_vectors(pipeline.dataset)

    def write_edits(self, edits: LabelEdits) -> None:
        hash_fields, constant_fields = self._hash_fields, self._constant_fields
        rows = sorted(edits)
        escaped = {label: escape_formula(label) for label, _ in set(edits.values())}
        columns = {
            "row": [row + 1 for row in rows],
            "label": [escaped[edits[row].label] for row in rows],
            SELECTION_FIELD: [
                RANDOM_SELECTION if edits[row].is_random else MANUAL_SELECTION for row in rows
            ],
            **{name: [cell] * len(rows) for name, cell in constant_fields.items()},
            **{name: [cells[row] for row in rows] for name, cells in hash_fields.items()},
        }
        # Quotes keep the other delimiters in labels from misleading the reader's detection.
        writer = csv.writer(text := io.StringIO(), quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(columns)
        writer.writerows(zip(*columns.values(), strict=True))
        write_durably(self.path, text.getvalue().encode("utf-8-sig"))

    def read_edits(self) -> LabelEdits:
        """Raise ValueError unless every record matches a row, since the next write drops others."""
        if not self.path.exists():
            return {}
        records = _read_records(self.path)
        if "label" not in records:
            raise ValueError(f"{self.path} is not a labels file; move it, or choose another output")
        for name, expected in self._constant_fields.items():
            if name in records and (cells := set(records[name]) - {expected}):
                problem = f"belong to the target {min(cells)!r}, not {expected!r}"
                if name == VECTORS_FIELD:
                    problem = "belong to other vectors, or to another row order"
                raise ValueError(f"the labels in {self.path} {problem}; {REMEDY}")
        selections = records.get(SELECTION_FIELD, [""] * len(records))
        edits = [
            LabelEdit(unescape_formula(label.strip()), selection == RANDOM_SELECTION)
            for label, selection in zip(records["label"], selections, strict=True)
        ]
        # The matcher skips empty labels, so it gets a key for each distinct edit instead.
        keys = {edit: str(index) for index, edit in enumerate(dict.fromkeys(edits))}
        records = records.assign(label=[keys[edit] for edit in edits])
        try:
            with warnings.catch_warnings(action="error", category=UserWarning):
                matches = _match_labels(records, self.path, self._table)
        except UserWarning as warning:
            problem = str(warning).rpartition("; ")[0]
            raise ValueError(
                f"{problem}; restore those rows, or delete their labels from the file"
            ) from None
        distinct_edits = list(keys)
        return {match.row_index: distinct_edits[int(match.label)] for match in matches}


def _hash_vectors(dataset: Dataset) -> str:
    matrix, digest = dataset.matrix, blake2b(str(dataset.row_count).encode(), digest_size=8)
    if matrix is None:
        columns = [column for _, column in dataset.table.values.items()]
        arrays = [vector for column in filter(contains_vectors, columns) for vector in column]
    elif is_sparse(matrix):
        matrix = matrix.tocsr()
        arrays = [matrix.data, matrix.indices, matrix.indptr]
    else:
        arrays = list(matrix)
    for array in arrays:
        digest.update(np.asarray(array, "<f8").tobytes())
    return f"h{digest.hexdigest()}"
