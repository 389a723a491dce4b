"""The steps from a data set to its clusters. Each is computed once, on first use.

The algorithms import scikit-learn, which takes a second, so the steps import them only after the
input has been validated.
"""

import os
import warnings
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from .._files import FilePath
from .._logging import log_info, shorten_to_line
from .._option_names import format_option
from .._types import DataMatrix, Float32Array
from ..io._column_file import read_column_file
from ..io._dataset import Dataset
from ..io._frames import parse_frame
from ..io._read import NO_HEADER_NOTE, prefix_errors
from ..io._table import Table
from ..tables._column_selection import ColumnSelection, select_columns
from ..tables._roles import FEATURE_ROLES, TEXT_ROLES, format_names, require_columns
from ._clustering import NamedClusters, fit_clusters
from ._generated_columns import list_generated_column_names
from ._prediction_columns import PredictionColumns, list_prediction_column_names
from ._settings import Settings

if TYPE_CHECKING:
    from ..cluster import MultilevelClustering
    from ..manifold import TSNE, LargeVis
    from ..neighbors import KnnGraph
    from ..tables import TableVectorizer

ROLE_TITLES = {
    "number": "numbers",
    "ordinal": "ordinals",
    "category": "categories",
    "set": "sets",
    "text": "text",
    "vector": "vectors",
}


def log_notes(dataset: Dataset, verbose: bool) -> None:
    """Report what the reader skipped or assumed: as progress if `verbose`, or else as warnings."""
    for note in dataset.table.notes:
        log_info(verbose, f"  {shorten_to_line(note, 200)}")
        if not verbose and note != NO_HEADER_NOTE:
            warnings.warn(f"{dataset.name}: {note}", stacklevel=3)


class Pipeline:
    def __init__(self, dataset: Dataset, settings: Settings) -> None:
        self.dataset, self.settings = dataset, settings
        self.metric = settings.metric or dataset.metric
        self._validate_input()
        # The values of `color`, if they are not a column of the table.
        self.color_table = self._load_color_table()

    def _validate_input(self) -> None:
        dataset, settings = self.dataset, self.settings
        source = dataset.path or f"the {dataset.name}"
        names = [
            *settings.text_names,
            *settings.ignored_names,
            *filter(None, [settings.vector_name]),
        ]
        if dataset.matrix is None:
            require_columns(names, dataset.table.cells, source)
        elif names:
            raise ValueError(
                f"{format_option('text')} and {format_option('ignore')} need a table with named "
                "columns"
            )
        elif settings.has_named_encoder:
            self._reject_text_options()
        if dataset.row_count < 2:
            raise ValueError(
                f"{source} needs at least two rows of data; it has {dataset.row_count}"
            )
        if dataset.is_network and (self.metric != "adjacency" or settings.perplexity != "auto"):
            raise ValueError(
                f"{format_option('metric')} and {format_option('perplexity')} do not apply to a "
                "network"
            )

    def _load_color_table(self) -> Table | None:
        color, dataset = self.settings.color, self.dataset
        if color is None:
            return None
        if isinstance(color, str) and (color in dataset.table.cells or not Path(color).is_file()):
            require_columns([color], dataset.table.cells, dataset.name)
            with prefix_errors(dataset.name):
                dataset.table.check_columns([color])
            return None
        if isinstance(color, str | os.PathLike):
            column = pd.Series(
                read_column_file(Path(color), dataset.row_count), name=Path(color).stem
            )
        elif np.shape(color) == (dataset.row_count,):
            column = pd.Series(color)
        else:
            raise ValueError(f"color must have a value for each of {dataset.row_count:,} rows")
        name = str(column.name or "color")
        while name in dataset.table.cells:
            name += "_"
        return parse_frame(column.to_frame(name))

    @property
    def color_name(self) -> str | None:
        """The name of the color column, in `color_table` or else in the data set."""
        name: str | None = self.settings.color
        return name if self.color_table is None else next(iter(self.color_table.raw_columns))

    @property
    def is_network(self) -> bool:
        return self.metric == "adjacency"

    def exclude_target(self, target: str) -> "Pipeline":
        """Return a pipeline whose features exclude `target`; this one, if they already do."""
        columns = vars(self).get("columns")
        if columns is not None and columns.roles.get(target) not in (*FEATURE_ROLES, *TEXT_ROLES):
            return self
        return Pipeline(self.dataset, replace(self.settings, label_name=target))

    def list_input_paths(self) -> list[FilePath]:
        sources = self.dataset.path, self.settings.color, self.settings.word_vectors
        return [source for source in sources if isinstance(source, str | os.PathLike)]

    def _find_excluded_columns(self) -> dict[str, str]:
        """Return the reason to exclude each column that must not be a feature."""
        cells, settings = self.dataset.table.cells, self.settings
        reasons = dict.fromkeys(list_prediction_column_names(cells), "from an earlier run")
        if text_names := [name for name in settings.text_names if name in reasons]:
            raise ValueError(
                f"{text_names[0]!r} records earlier predictions and cannot be the text"
            )
        reasons |= {
            name: "from an earlier run"
            for name in list_generated_column_names(self.dataset.table)
            if name not in settings.text_names
        }
        reasons |= dict.fromkeys(self.dataset.index_columns, "the index")
        reasons |= dict.fromkeys(settings.ignored_names, "ignored")
        for target in settings.list_target_names():  # even a user's column of such a name leaks it
            names = [name for name in PredictionColumns.from_target(target) if name in cells]
            reasons = dict.fromkeys(names, "the target") | reasons
        if self.color_table is None and self.color_name is not None:
            reasons[self.color_name] = "the color"
        return reasons

    @cached_property
    def columns(self) -> ColumnSelection:
        dataset, settings, table = self.dataset, self.settings, self.dataset.table
        if dataset.matrix is not None:
            roles = dict.fromkeys(dataset.text_columns, "covered by the vectors")
            return ColumnSelection(table.cells, roles, {}, settings.n_jobs, dataset.variables)
        excluded, text_names = (
            self._find_excluded_columns(),
            settings.text_names or dataset.text_columns,
        )
        with prefix_errors(dataset.name):
            if settings.vector_name is not None:
                table.check_columns([settings.vector_name])
            elif not text_names:
                remedy = f", or exclude the column with {format_option('ignore')}"
                table.check_columns(set(table.cells) - set(excluded), remedy)
        columns = select_columns(
            table.cells,
            text_names=text_names,
            vector_name=settings.vector_name,
            excluded=excluded,
            parsed_frame=table.values,
            n_jobs=settings.n_jobs,
        )
        self._log_roles(columns, excluded)
        if not columns.get_names("text"):
            self._reject_text_options()
        return columns

    def _reject_text_options(self) -> None:
        """Raise ValueError for an option that would have no effect without a text feature."""
        if self.settings.word_vectors is not None or self.settings.has_named_encoder:
            subject = (
                "an encoder applies" if self.settings.has_named_encoder else "word vectors apply"
            )
            raise ValueError(
                f"{subject} to text, but no column of text is used; name one with "
                f"{format_option('text')}"
            )

    def _log_roles(self, columns: ColumnSelection, excluded: dict[str, str]) -> None:
        titles = {role: ROLE_TITLES[role] for role in FEATURE_ROLES}
        groups: dict[str, list[str]] = {title: [] for title in titles.values()}
        for name, role in columns.roles.items():
            title = titles.get(role) or f"left out ({excluded.get(name, role)})"
            groups.setdefault(title, []).append(name)
        for title, names in groups.items():
            if names:
                log_info(self.settings.verbose, f"  {title}: {format_names(names)}")

    @cached_property
    def features(self) -> DataMatrix:
        return self._vectorized[1]

    @property
    def vectorizer(self) -> "TableVectorizer | None":
        """The fitted vectorizer, or None if the input is a matrix."""
        return self._vectorized[0]

    @cached_property
    def _vectorized(self) -> "tuple[TableVectorizer | None, DataMatrix]":
        if self.dataset.matrix is not None:
            return None, self.dataset.matrix
        columns, settings = self.columns, self.settings
        from ..tables import TableVectorizer
        from ..text import TextEmbedder

        embedder = TextEmbedder(
            vectors=settings.word_vectors, verbose=settings.verbose, **settings.run_options
        )
        # Word vectors are the user's choice of pretrained model, which "auto" must not outweigh.
        uses_encoder = settings.word_vectors is None or settings.has_named_encoder
        vectorizer = TableVectorizer(
            embedder=embedder,
            encoder=settings.encoder if uses_encoder else None,
            # A target may depend on a column that is unrelated to the text.
            weighting="fixed" if settings.list_target_names() else "auto",
            n_jobs=settings.n_jobs,
            verbose=settings.verbose,
        )
        return vectorizer, vectorizer.fit_transform(columns)

    @cached_property
    def embedder(self) -> "TSNE | LargeVis":
        from ..manifold import TSNE, LargeVis

        settings = self.settings
        return (TSNE if settings.method == "tsne" else LargeVis)(
            settings.n_components,
            perplexity=settings.perplexity,
            metric=self.metric,
            verbose=settings.verbose,
            **settings.run_options,
        )

    @cached_property
    def graph(self) -> "KnnGraph | DataMatrix":
        """The graph that the embedding needs. The other steps use its nearest neighbors."""
        features = self.features
        return features if self.is_network else self.embedder._build_graph(features)

    @cached_property
    def embedding(self) -> Float32Array:
        graph = self.graph
        return self.embedder.fit(graph).embedding_

    @cached_property
    def clusters(self) -> "MultilevelClustering":
        return fit_clusters(self.graph, self.settings)

    @cached_property
    def named_clusters(self) -> NamedClusters:
        return NamedClusters.from_model(self.clusters, self.columns, self.features)

    def format_content(self, row_index: int) -> str:
        """Return the text of a row, or else its cells that are not ignored."""
        cells = self.dataset.table.cells.iloc[row_index]
        if text_names := self.columns.get_names(*TEXT_ROLES):
            return " ".join(str(cells[name]) for name in text_names)
        return ", ".join(
            f"{name} {cell}"
            for name, cell in cells.items()
            if isinstance(cell, str) and cell and name not in self.settings.ignored_names
        )

    def format_row(self, row_index: int) -> str:
        """Return the number and content of a row as one line that is safe for a terminal."""
        content = shorten_to_line(self.format_content(row_index), 100)
        return f"row {self.dataset.table.row_numbers[row_index]}: {content}".rstrip(": ")
