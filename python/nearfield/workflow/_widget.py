"""The explorer as a notebook widget."""

import re
from collections.abc import Callable
from copy import deepcopy
from typing import Any

import numpy as np
import pandas as pd
import traitlets
from anywidget import AnyWidget
from numpy.typing import ArrayLike

from .._types import IndexArray
from .._validation import check_integer
from ..plot._page_html import read_asset
from ._labeling import LabelingRound, resolve_labels
from ._page import build_page, check_page_options, locate_renamed_clusters
from ._pipeline import Pipeline


class MapWidget(AnyWidget):
    """The result of `DatasetMap.show`.

    Attributes
    ----------
    selection : ndarray of int
        The indices of the rows that pass the widget's filters; empty if it has none. Assign indices
        or a mask to select rows, or None to clear the filters.
    labels : Series
        Each row's label, or None. `fill_labels` accepts it. Assign such values to replace them.
    height : int
        The height in pixels.
    """

    _esm = read_asset("widget.js")
    _page = traitlets.Bytes().tag(sync=True)
    _selection = traitlets.CBytes(None, allow_none=True).tag(sync=True)  # little-endian uint32
    _annotations = traitlets.Dict().tag(sync=True)  # as in annotations.js
    height = traitlets.Int().tag(sync=True)

    def __init__(self, page: str, row_count: int, label_name: str | None, height: int) -> None:
        super().__init__(_page=page.encode(), height=height)
        self._row_count, self._label_name = row_count, label_name
        self._original_values: dict[str, object] = {}

    def __repr__(self) -> str:
        """Omit the traits, since a notebook saves this text and the page has all the data."""
        return f"MapWidget({self._row_count:,} rows)"

    @property
    def selection(self) -> IndexArray:
        return np.frombuffer(self._selection or b"", "<u4").astype(np.intp)

    @selection.setter
    def selection(self, rows: ArrayLike | None) -> None:
        if rows is None:
            self._selection = None
        else:
            indices = np.asarray(rows) if np.size(rows) else np.empty(0, np.intp)
            self._selection = np.unique(np.arange(self._row_count, dtype="<u4")[indices]).tobytes()

    @property
    def labels(self) -> pd.Series:
        labels = np.full(self._row_count, None, object)
        for label, rows in self._annotations.get("labels", ()):
            labels[rows] = self._parse_label(label)
        return pd.Series(labels, dtype=object, name=self._label_name)

    @labels.setter
    def labels(self, labels: ArrayLike) -> None:
        if np.shape(labels) != (self._row_count,):
            raise ValueError(f"labels must have a value for each of {self._row_count:,} rows")
        values = pd.Series(labels, dtype=object)
        groups = values.groupby(values.to_numpy(), sort=False).indices
        self._original_values = {str(value): value for value in groups}
        records = [[str(value), rows.tolist()] for value, rows in groups.items() if str(value)]
        self._annotations = self._annotations | {"labels": records}

    def _parse_label(self, label: str) -> object:
        """A new label is an integer if the assigned ones are, so that the classes keep one type."""
        values = list(self._original_values.values())
        if label not in self._original_values and re.fullmatch("0|[1-9][0-9]{0,17}", label):
            return int(label) if pd.api.types.infer_dtype(values) == "integer" else label
        return self._original_values.get(label, label)


def create_widget(
    pipeline: Pipeline,
    labeling: LabelingRound | None,
    labels: str | ArrayLike | None,
    shown_names: list[str],
    height: int,
) -> tuple[Pipeline, MapWidget]:
    """Return a pipeline whose features exclude the labels, and its widget."""
    height, settings = check_integer("height", height, 200), pipeline.settings
    check_page_options(pipeline, shown_names)
    row_count, label_name = pipeline.dataset.row_count, None
    initial_labels = np.full(row_count, None, object)
    column = None
    if labels is None and labeling is not None:  # it may have labels that the table lacks
        column, values = labeling.column, labeling.original_values
    elif labels is not None or settings.target:
        pipeline, _, column, values = resolve_labels(pipeline, labels, None, is_optional=True)
    if column is not None:
        classes = [values.get(name, name) for name in column.classes]
        initial_labels = np.array([*classes, None], object)[column.class_indices]
        label_name = str(column.cells.name)
    page = build_page(pipeline, labeling, shown_names, "widget")
    widget = MapWidget(page, row_count, label_name, height)
    widget.labels = initial_labels
    widget.observe(_create_rename_observer(pipeline), "_annotations")
    return pipeline, widget


def _create_rename_observer(pipeline: Pipeline) -> Callable[[Any], None]:
    """Return an observer that copies each new or undone rename to the pipeline's cluster names."""
    names = pipeline.named_clusters.names
    original_names = deepcopy(names)

    def locate_names(annotations: dict[str, Any]) -> dict[tuple[int, int], str]:
        records = annotations.get("clusterNames", ())
        renames = {(level, title): name for level, title, name in records}
        return locate_renamed_clusters(pipeline, original_names, renames)

    def copy_names(change: Any) -> None:
        old, new = locate_names(change.old), locate_names(change.new)
        for (level, cluster), _ in old.items() ^ new.items():
            names[level][cluster] = new.get((level, cluster), original_names[level][cluster])

    return copy_names
