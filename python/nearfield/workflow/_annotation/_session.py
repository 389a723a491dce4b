"""The state of an annotation: durable labels and cluster names, and the predictions for them."""

import threading
from collections.abc import Iterable
from concurrent.futures import Future
from copy import copy
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..._logging import log_info
from ...semi_supervised._fill_labels import MAX_CLASSES
from .._export import _build_cells, _write_table
from .._label_column import LabelColumn, build_output_table
from .._label_learning import fit_labels, get_labeling_features
from .._labeling import DEFAULT_TARGET, LabelingRound, resolve_labels
from .._numeric_target import parse_continuous_target
from .._pipeline import Pipeline
from ._cluster_name_file import (
    ClusterNames,
    format_cluster_names,
    read_cluster_names,
    write_cluster_names,
)
from ._edits import InputColumn, LabelEdits
from ._label_file import LabelFile
from ._predictions import can_predict, describe_predictions
from ._storage import AnnotationPaths
from ._worker import RefreshWorker


class State(NamedTuple):
    """Replaced on each change and never modified, so that readers need no lock."""

    revision: int
    edits: LabelEdits
    cluster_names: ClusterNames


class Refresh(NamedTuple):
    state: State
    column: LabelColumn
    labeling: LabelingRound | None  # None if the labels do not suffice for predictions
    predictions: dict[str, Any]


class Session:
    """All methods are thread-safe. The caller holds the lock of `paths`, and calls `close`."""

    def __init__(
        self, pipeline: Pipeline, labels: str | ArrayLike | None, paths: AnnotationPaths
    ) -> None:
        labels = (pipeline.settings.target or DEFAULT_TARGET) if labels is None else labels
        pipeline, _, column, values = resolve_labels(pipeline, labels, None, is_optional=True)
        target = str(column.cells.name)
        self.pipeline, self.paths, self._original_values = pipeline, paths, values
        is_verbatim = bool(values) and target not in pipeline.dataset.table.cells
        self._input = InputColumn(column, is_verbatim)
        self._label_file = LabelFile(paths.labels, pipeline, target)
        edits = self._label_file.read_edits()
        self._state = State(0, edits, read_cluster_names(paths.cluster_names))
        if edits:
            log_info(pipeline.settings.verbose, f"resuming {len(edits):,} labels of {paths.labels}")
        self._quiet_pipeline = _silence_pipeline(pipeline)
        self._features = get_labeling_features(self._quiet_pipeline)
        _validate_target(self._quiet_pipeline, column)
        self._state_lock, self._output_lock = threading.Lock(), threading.Lock()
        self._last_refresh: Refresh | None = None
        self._worker = RefreshWorker(self._compute_refresh)

    @property
    def row_count(self) -> int:
        return self.pipeline.dataset.row_count

    @property
    def cluster_names(self) -> ClusterNames:
        return self._state.cluster_names

    def describe_state(self) -> dict[str, Any]:
        """Return the body of /api/state."""
        state = self._state
        column = self._input.apply_edits(state.edits)
        return {
            "revision": state.revision,
            "labels": [
                [label, np.flatnonzero(column.class_indices == index).tolist()]
                for index, label in enumerate(column.classes)
            ],
            "clusterNames": format_cluster_names(state.cluster_names),
            "output": self.paths.output.name,
        }

    def update_labels(self, changes: Iterable[tuple[int, str]], is_random: bool) -> int:
        """Store all `changes` or none of them, and return the new revision."""
        with self._state_lock:
            edits = self._input.merge_changes(self._state.edits, changes, is_random)
            self._label_file.write_edits(edits)
            return self._publish_state(self._state._replace(edits=edits))

    def update_cluster_names(self, changes: ClusterNames) -> int:
        """Store all `changes` or none of them, and return the new revision."""
        with self._state_lock:
            merged = self._state.cluster_names | changes
            names = {key: name for key, name in merged.items() if name}
            write_cluster_names(self.paths.cluster_names, names)
            return self._publish_state(self._state._replace(cluster_names=names))

    def _publish_state(self, state: State) -> int:
        self._state = state._replace(revision=state.revision + 1)
        self._worker.schedule_refresh(self._state.revision)
        return self._state.revision

    def request_refresh(self, revision: int) -> Future[Refresh]:
        return self._worker.request_result(revision)

    def _compute_refresh(self) -> Refresh:
        state, previous = self._state, self._last_refresh
        if previous is not None and previous.state.edits == state.edits:
            return previous._replace(state=state)
        column, labeling = self._input.apply_edits(state.edits), None
        if can_predict(column):
            labeling = LabelingRound(
                column=column,
                original_values=self._original_values,
                numbers=None,
                fit=fit_labels(self._quiet_pipeline, column, None),
                min_confidence=0,
                page_labels_path=self.paths.labels,
                random_rows=[row for row, edit in state.edits.items() if edit.is_random],
            )
        predictions = describe_predictions(self._features, column, labeling)
        self._last_refresh = Refresh(state, column, labeling, predictions)
        return self._last_refresh

    def write_output(self) -> LabelingRound | None:
        """Write the table with the current labels and their predictions, and return the round."""
        with self._output_lock:
            _, column, labeling, _ = self.request_refresh(self._state.revision).result()
            cells = _build_cells(self.pipeline, labeling, ["labels"])
            if labeling is None:
                no_predictions = np.full(self.row_count, "", object)
                cells = build_output_table(cells, column, no_predictions, np.zeros(self.row_count))
            _write_table(self.pipeline, cells, self.paths.output)
        log_info(self.pipeline.settings.verbose, f"wrote {self.paths.output}")
        return labeling

    def close(self) -> None:
        self._worker.close()


def _silence_pipeline(pipeline: Pipeline) -> Pipeline:
    """Return a copy that shares the features and the graph, and does not log each refresh."""
    _ = pipeline.graph
    quiet_pipeline = copy(pipeline)
    quiet_pipeline.settings = replace(pipeline.settings, verbose=False)
    return quiet_pipeline


def _validate_target(pipeline: Pipeline, column: LabelColumn) -> None:
    target, class_count = column.cells.name, len(column.classes)
    if parse_continuous_target(column, get_labeling_features(pipeline)) is not None:
        raise ValueError(
            f"column {target!r} holds continuous numbers, but annotate assigns classes; use "
            "`label` to regress it"
        )
    if class_count > MAX_CLASSES:
        raise ValueError(
            f"column {target!r} has {class_count:,} classes; at most {MAX_CLASSES} are supported"
        )
