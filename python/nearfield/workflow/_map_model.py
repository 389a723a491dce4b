"""What a `DatasetMap` needs for new rows. It holds no cell of the table."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from .._types import DataMatrix, Float32Array, Float64Array, IndexArray
from .._validation import check_finite, is_sparse
from ..cluster._multilevel import get_neighbor_count, vote_on_levels
from ..io._dataset import Dataset
from ..io._read import prefix_errors
from ..manifold._out_of_sample import TRANSFORM_RECALL, embed_new_rows, get_transform_neighbor_count
from ..neighbors._index import Index, Neighbors
from ..tables._column_selection import ColumnSelection
from ..tables._roles import FEATURE_ROLES, TEXT_ROLES, join_text_columns, require_columns
from ._export import name_axes
from ._labeling import LabelingRound
from ._pipeline import Pipeline

if TYPE_CHECKING:
    from ..semi_supervised._label_model import LabelModel
    from ..tables import TableVectorizer

NOVELTY_NEIGHBORS = 5
NOVELTY_QUANTILE_COUNT = 1001
EQUALITY_TOLERANCE = 1e-4  # of the neighborhood radius; `transform` may round unlike `fit`


@dataclass
class MapModel:
    vectorizer: "TableVectorizer | None"  # None if the input is a matrix
    text_names: list[str]  # the columns whose text the label model reads
    features: DataMatrix
    metric: str
    seed: int
    embedding: Float32Array
    radii: Float64Array | None
    levels: list[IndexArray]
    level: int
    cluster_names: list[list[str]]
    isolation_quantiles: Float64Array  # of the fitted rows' mean distances to their neighbors
    label_model: "LabelModel | None"
    min_confidence: float
    n_jobs: int | None = -1

    @classmethod
    def from_pipeline(cls, pipeline: Pipeline, labeling: LabelingRound | None) -> "MapModel":
        if pipeline.is_network:
            raise ValueError("a map of a network cannot be applied to new rows")
        isolations = pipeline.graph.distances[:, :NOVELTY_NEIGHBORS].mean(axis=1, dtype=np.float64)
        vectorizer, embedding = pipeline.vectorizer, pipeline.embedding
        return cls(
            vectorizer,
            pipeline.columns.get_names(*TEXT_ROLES) if labeling else [],
            pipeline.features,
            pipeline.metric,
            pipeline.settings.seed,
            embedding,
            pipeline.embedder._radii,
            pipeline.clusters.levels_,
            pipeline.clusters.level_,
            pipeline.named_clusters.names,
            np.quantile(isolations, np.linspace(0, 1, NOVELTY_QUANTILE_COUNT)),
            None if labeling is None else labeling.model,
            0 if labeling is None else labeling.min_confidence,
            pipeline.settings.n_jobs,
        )

    @cached_property
    def index(self) -> Index:
        return Index(self.features, self.metric, TRANSFORM_RECALL, self.seed)

    @property
    def neighbor_count(self) -> int:
        return min(get_transform_neighbor_count(self.radii), len(self.embedding))

    def list_column_names(self) -> list[str]:
        """Return the columns that new rows must have."""
        roles = {} if self.vectorizer is None else self.vectorizer.roles_
        names = [name for name, role in roles.items() if role in FEATURE_ROLES]
        return list(dict.fromkeys([*names, *self.text_names]))

    def predict(self, dataset: Dataset, min_confidence: float) -> pd.DataFrame:
        """Return the columns of `DatasetMap.predict`."""
        return self.predict_features(*self._build_features(dataset), min_confidence)

    def predict_features(
        self, features: DataMatrix, texts: list[str] | None, min_confidence: float
    ) -> pd.DataFrame:
        neighbors = self._find_neighbors(features)
        points = embed_new_rows(self.embedding, neighbors, self.radii, self.n_jobs)
        columns: dict[str, Any] = dict(zip(name_axes(points.shape[1], []), points.T, strict=True))
        count = get_neighbor_count(len(self.embedding))
        nearest = Neighbors(neighbors.distances[:, :count], neighbors.indices[:, :count])
        clusters = vote_on_levels(self.levels, self.level, nearest).T
        columns["cluster"] = clusters[self.level]
        columns["cluster_name"] = pd.array(self.cluster_names[self.level], "string").take(
            clusters[self.level]
        )
        if len(self.levels) > 1:
            columns |= {f"cluster_level_{index}": labels for index, labels in enumerate(clusters)}
        if self.label_model is not None:
            labels, confidence = self.label_model.predict(features, neighbors, texts, self.features)
            columns["label"] = pd.array(labels)
            columns["label"][confidence < min_confidence] = None
            columns["confidence"] = confidence
        isolations = neighbors.distances[:, :NOVELTY_NEIGHBORS].mean(axis=1)
        isolations[neighbors.distances[:, 0] == 0] = 0  # a fitted row is not novel
        columns["novelty"] = (
            np.searchsorted(self.isolation_quantiles, isolations) / NOVELTY_QUANTILE_COUNT
        )
        return pd.DataFrame(columns)

    def _find_neighbors(self, features: DataMatrix) -> Neighbors:
        distances, indices, equal_rows = self.index.query(
            features, self.neighbor_count, self.n_jobs
        )
        assert equal_rows is not None
        distances[distances <= EQUALITY_TOLERANCE * distances[:, -1:]] = 0
        is_nearly_equal = (equal_rows < 0) & (distances[:, 0] == 0)
        equal_rows[is_nearly_equal] = indices[is_nearly_equal, 0]
        return Neighbors(distances, indices, equal_rows)

    def _build_features(self, dataset: Dataset) -> tuple[DataMatrix, list[str] | None]:
        if self.vectorizer is None:
            matrix, cells = self._validate_matrix(dataset), dataset.table.cells
            require_columns(self.text_names, cells, dataset.name)
            return matrix, join_text_columns(cells, self.text_names) if self.text_names else None
        names, table = self.list_column_names(), dataset.table
        cells, values = table.cells, table.values
        roles = {name: self.vectorizer.roles_.get(name, "") for name in names}
        # Input without column names can only be the model's single column.
        if dataset.matrix is not None and [roles[name] for name in names] == ["vector"]:
            cells = values = pd.DataFrame({names[0]: list(dataset.matrix)})
        elif (
            dataset.matrix is None
            and dataset.text_columns
            and [roles[name] for name in names] == ["text"]
        ):
            cells = values = pd.DataFrame({names[0]: cells[dataset.text_columns[0]]})
        elif dataset.matrix is not None or (dataset.text_columns and names != ["text"]):
            input_type = "a list of texts" if dataset.matrix is None else "a matrix"
            raise ValueError(f"the model needs a table with the columns {names}; got {input_type}")
        require_columns(names, cells, dataset.path or f"the {dataset.name}")
        parsed_names = [name for name in names if roles[name] in ("number", "vector")]
        with prefix_errors(dataset.name):
            table.check_columns(parsed_names)
            parsed = {name: values[name] for name in parsed_names}
            feature_roles = {name: role for name, role in roles.items() if role in FEATURE_ROLES}
            features = self.vectorizer.transform(
                ColumnSelection(cells, feature_roles, parsed, self.n_jobs)
            )
        return features, join_text_columns(cells, self.text_names) if self.text_names else None

    def _validate_matrix(self, dataset: Dataset) -> DataMatrix:
        matrix, width = dataset.matrix, self.features.shape[1]
        if matrix is None or dataset.is_network or matrix.shape[1] != width:
            raise ValueError(
                f"the model needs a matrix of {width:,} features; {dataset.name} has "
                f"{dataset.describe_size()}"
            )
        if not is_sparse(matrix):
            check_finite(dataset.name, matrix, int(dataset.table.row_numbers[0]) - 1)
        return matrix
