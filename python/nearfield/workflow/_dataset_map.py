"""`DatasetMap`: the interface to the workflow."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import pandas as pd
from numpy.typing import ArrayLike

from .._extras import require_extra
from .._files import FilePath, check_output_path
from .._logging import log_info
from .._option_names import format_option
from .._runtime import RandomState, draw_seed
from .._types import DataMatrix, Float32Array, IndexArray
from .._validation import check_integer, check_number
from ..io._dataset import load_dataset
from ..io._read import ReadOptions
from ..tables._column_selection import ColumnNames, convert_to_names
from ._audit import export_audit, find_duplicates, find_label_errors
from ._clustering import ClusterDescription, check_names
from ._export import export_features, export_files
from ._labeling import LabelingRound, run_labeling_round
from ._pipeline import Pipeline, log_notes
from ._settings import Settings
from ._suggestions import export_suggestions, suggest_rows

if TYPE_CHECKING:
    from ..cluster import MultilevelClustering
    from ..neighbors import KnnGraph
    from ..semi_supervised import FilledLabels
    from ..text import WordVectors
    from ..text._encoder_selection import EncoderParameter
    from ._map_model import MapModel
    from ._widget import MapWidget


class DatasetMap:
    """Map, cluster and label the rows of a table, as the commands do.

    `fit` only loads the table. Each later step is computed when something first needs it, and all
    of them share one set of features and one neighbor graph.

    Parameters
    ----------
    text : str or list of str, default=None
        Compare rows by the text of these columns alone. By default, all useful columns are used.
    vector : str, default=None
        Compare rows by this column of vectors alone. Text still names the clusters.
    ignore : str or list of str, default=None
        Columns to exclude from the features and from the page.
    encoder : "auto", str, path-like, object with encode(texts) or None, default="auto"
        A pretrained model for the text, whose vectors are joined with those learned from the text
        itself. A name or a directory means a `SentenceEncoder`. "auto" chooses an English or a
        multilingual model, and downloads it once. It uses none for over a million tokens, with
        `word_vectors`, or offline; the variable NEARFIELD_ENCODER replaces its choice.
    target : str, default=None
        The column that `fill_labels` fills. It is not a feature.
    color : str, path-like or array-like of shape (n_samples,), default=None
        A column, a file with one value per row, or those values. They color the page and pictures,
        and are not features. By default, clusters do.
    word_vectors : WordVectors or path-like, default=None
        Word vectors for the text. By default, they are trained on it.
    metric : {"euclidean", "manhattan", "cosine", "correlation", "adjacency"}, default=None
        By default "euclidean", or "cosine" for a file of word vectors. With "adjacency", the input
        is the adjacency matrix of a network.
    method : {"tsne", "largevis"}, default="tsne"
        The embedding algorithm.
    n_components : int, default=2
        The dimension of the embedding: up to 3 for t-SNE, and 16 for LargeVis.
    perplexity : float or "auto", default="auto"
        The effective number of neighbors.
    n_clusters : int, default=None
        By default, the data determines the number of clusters.
    level : int, default=None
        The index of the level of clusters to use, from coarse to fine. By default, the best one.
    random_state : int, RandomState, Generator or None, default=0
        An integer fixes the results; for text, at each number of threads.
    n_jobs : int or None, default=-1
        The number of threads; -1 uses every CPU.
    verbose : bool, default=False
        Whether to report the columns used and the progress on standard error.

    Attributes
    ----------
    table_ : DataFrame
        The parsed table, as `tables.read` returns it.
    roles_ : dict
        Each column's role, as in `TableVectorizer`.
    features_ : ndarray or sparse array of shape (n_samples, n_features)
        The vectors of the rows. Those of a matrix are the matrix itself.
    graph_ : KnnGraph
        The neighbor graph of `features_`; for a network, its adjacency matrix.
    embedding_ : ndarray of shape (n_samples, n_components)
        The coordinates of the rows.
    clusters_ : MultilevelClustering
        The nested clusters of `graph_`.
    cluster_names_ : list of list of str
        For each of `clusters_.levels_`, the name of each cluster. Assign to an item to rename a
        cluster in all later output.

    Examples
    --------
    >>> pets = pd.DataFrame({"kg": [3.5, 4, 4.2, 28, 31, 25] * 5, "kind": None})
    >>> pets.loc[[0, 1, 2, 3, 4, 5], "kind"] = ["cat"] * 3 + ["dog"] * 3
    >>> dataset_map = DatasetMap(target="kind", n_clusters=2).fit(pets)
    >>> dataset_map.embedding_.shape, sorted(dataset_map.cluster_names_[0])
    ((30, 2), ['high kg', 'low kg'])
    >>> dataset_map.fill_labels().labels[-4:].tolist()
    ['cat', 'dog', 'dog', 'dog']
    """

    def __init__(
        self,
        text: ColumnNames = None,
        vector: str | None = None,
        ignore: ColumnNames = None,
        encoder: "EncoderParameter" = "auto",
        *,
        target: str | None = None,
        color: FilePath | ArrayLike | None = None,
        word_vectors: "WordVectors | FilePath | None" = None,
        metric: str | None = None,
        method: str = "tsne",
        n_components: int = 2,
        perplexity: float | str = "auto",
        n_clusters: int | None = None,
        level: int | None = None,
        random_state: RandomState = 0,
        n_jobs: int | None = -1,
        verbose: bool = False,
    ) -> None:
        self.text = text
        self.vector = vector
        self.ignore = ignore
        self.encoder = encoder
        self.target = target
        self.color = color
        self.word_vectors = word_vectors
        self.metric = metric
        self.method = method
        self.n_components = n_components
        self.perplexity = perplexity
        self.n_clusters = n_clusters
        self.level = level
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose
        self._fitted_pipeline: Pipeline | None = None
        self._labeling_round: LabelingRound | None = None
        self._loaded_model: MapModel | None = None
        self._cached_model: tuple[Pipeline, LabelingRound | None, MapModel] | None = None

    def fit(
        self,
        table: Any,
        *,
        format: str | None = None,
        encoding: str | None = None,
        delimiter: str | None = None,
        header: bool | None = None,
        decimal: str | None = None,
        sheet: str | None = None,
    ) -> Self:
        """Load `table`, and discard the results of any earlier one.

        Parameters
        ----------
        table : path-like, DataFrame, Arrow table, array, sparse matrix, or list of str or dict
            A DataFrame may be from pandas or polars. The named levels of its index become columns
            that are not features. A matrix is not rescaled.
        format : str, default=None
            As for `tables.read`, or "vectors" or "edges" for the text formats of LargeVis.
        encoding : str, default=None
            The encoding of a text file. By default, detected.
        delimiter : str, default=None
            The character between the cells of a text file. By default, detected.
        header : bool, default=None
            Whether the first row of a file names the columns. By default, detected.
        decimal : {".", ","}, default=None
            The decimal mark of numbers that are stored as text. By default, detected.
        sheet : str, default=None
            The name of a worksheet. By default, the visible one with the most filled cells.

        Returns
        -------
        DatasetMap
            This instance.
        """
        settings = Settings(
            text_names=convert_to_names(self.text),
            vector_name=self.vector,
            ignored_names=convert_to_names(self.ignore),
            encoder=self.encoder,
            target=self.target,
            color=self.color,
            word_vectors=self.word_vectors,
            metric=self.metric,
            method=self.method,
            n_components=self.n_components,
            perplexity=self.perplexity,
            n_clusters=self.n_clusters,
            level=self.level,
            seed=draw_seed(self.random_state),
            n_jobs=self.n_jobs,
            verbose=bool(self.verbose),
        )
        names = settings.list_column_names()
        options = ReadOptions(format, encoding, header, decimal, sheet, delimiter, names)
        dataset = load_dataset(table, options)
        self._fitted_pipeline, self._labeling_round = Pipeline(dataset, settings), None
        self._loaded_model = self._cached_model = None
        log_info(self.verbose, f"{dataset.name}: {dataset.describe_size()}")
        log_notes(dataset, bool(self.verbose))
        return self

    @property
    def _pipeline(self) -> Pipeline:
        if self._loaded_model is not None:
            raise ValueError(
                "a loaded DatasetMap has no table: it offers predict, save, features_, embedding_ "
                "and cluster_names_; call fit for anything else"
            )
        if self._fitted_pipeline is None:
            from sklearn.exceptions import NotFittedError

            raise NotFittedError("this DatasetMap is not fitted; call fit first")
        return self._fitted_pipeline

    @property
    def _model(self) -> "MapModel":
        """The model of the current map and labels. It is cached, since it builds an index."""
        from ._map_model import MapModel

        if self._loaded_model is not None:
            model = self._loaded_model
        else:
            pipeline, labeling, cached = self._pipeline, self._labeling_round, self._cached_model
            if cached is None or cached[0] is not pipeline or cached[1] is not labeling:
                cached = pipeline, labeling, MapModel.from_pipeline(pipeline, labeling)
            self._cached_model, model = cached, cached[2]
        check_names(model.cluster_names, model.levels)
        return model

    @property
    def table_(self) -> pd.DataFrame:
        return self._pipeline.dataset.table.values

    @property
    def roles_(self) -> dict[str, str]:
        return self._pipeline.columns.roles

    @property
    def features_(self) -> DataMatrix:
        return (self._loaded_model or self._pipeline).features

    @property
    def graph_(self) -> "KnnGraph | DataMatrix":
        return self._pipeline.graph

    @property
    def embedding_(self) -> Float32Array:
        return (self._loaded_model or self._pipeline).embedding

    @property
    def clusters_(self) -> "MultilevelClustering":
        return self._pipeline.clusters

    @property
    def cluster_names_(self) -> list[list[str]]:
        model = self._loaded_model
        return self._pipeline.named_clusters.names if model is None else model.cluster_names

    def name_clusters(
        self, namer: Callable[[ClusterDescription], str | None], level: int | None = None
    ) -> Self:
        """Replace cluster names by those of a function, such as one that calls a language model.

        Parameters
        ----------
        namer : callable
            Takes a `ClusterDescription`, and returns the new name, or None to keep the current one.
            Parents are named before their children.
        level : int, default=None
            The index of the only level to rename. By default, all are renamed.

        Returns
        -------
        DatasetMap
            This instance.
        """
        pipeline, level_count = self._pipeline, len(self.clusters_.levels_)
        indices = range(level_count)
        for index in indices if level is None else [check_integer("level", level, 0, indices[-1])]:
            pipeline.named_clusters.rename(namer, index, pipeline.format_content)
        return self

    def fill_labels(
        self,
        labels: str | ArrayLike | None = None,
        *,
        page_labels: FilePath | None = None,
        min_confidence: float = 0,
    ) -> "FilledLabels":
        """Predict the missing labels, and estimate the accuracy of the predictions.

        Earlier predictions that the table records are predicted again, and not learned from.

        Parameters
        ----------
        labels : str or array-like of shape (n_samples,), default=None
            A column name, or one value per row with None for an unlabeled row. By default `target`,
            or else a new column "label". If the column was a feature, all steps are recomputed
            without it. Values are matched to rows by position, and each distinct one is a class.
            In a column, or a Series with a column's name, case is ignored and markers such as "NA"
            are missing labels. Continuous numbers are regressed.
        page_labels : path-like, default=None
            A labels file that the page exported, or a completed sheet of `export_suggestions`. Its
            labels are added to `labels`.
        min_confidence : float, default=0
            A row whose prediction has a lower confidence stays unlabeled.

        Returns
        -------
        FilledLabels
            The labels of a column are its cells as strings.
        """
        self._fitted_pipeline, self._labeling_round = run_labeling_round(
            self._pipeline, labels, _to_path(page_labels), min_confidence
        )
        return self._labeling_round.result

    def suggest_rows(
        self,
        count: int,
        labels: str | ArrayLike | None = None,
        *,
        page_labels: FilePath | None = None,
        random: bool = False,
    ) -> IndexArray:
        """Choose the rows to label next: by coverage at first, and then also by uncertainty.

        Parameters
        ----------
        count : int
            The number of rows, or all unlabeled rows if there are fewer.
        labels : str or array-like of shape (n_samples,), default=None
            The labels so far, as for `fill_labels`. By default `target`, or else none.
        page_labels : path-like, default=None
            As for `fill_labels`.
        random : bool, default=False
            Whether to draw a random sample instead, whose labels measure the accuracy.

        Returns
        -------
        ndarray of int
            The indices of distinct unlabeled rows.
        """
        self._fitted_pipeline, rows = suggest_rows(
            self._pipeline, count, labels, _to_path(page_labels), random
        )
        return rows

    def export_suggestions(
        self,
        path: FilePath,
        count: int,
        labels: str | ArrayLike | None = None,
        *,
        page_labels: FilePath | None = None,
        random: bool = False,
    ) -> None:
        """Write the rows of `suggest_rows` as a sheet to complete, as `nearfield suggest` does.

        Parameters
        ----------
        path : str or path-like
            A .csv, .parquet or .xlsx file, which `fill_labels` reads as `page_labels`.
        count, labels, page_labels, random
            As for `suggest_rows`.
        """
        self._fitted_pipeline = export_suggestions(
            self._pipeline, Path(path), count, labels, _to_path(page_labels), random
        )

    def annotate(
        self,
        path: FilePath,
        labels: str | ArrayLike | None = None,
        *,
        port: int = 0,
        open_browser: bool = True,
        show: ColumnNames = None,
    ) -> "FilledLabels | None":
        """Label rows in a browser with live predictions, as `nearfield annotate` does.

        This prints the page's URL, and blocks the main thread until Ctrl-C or SIGTERM. Each label
        is stored at once in a file beside `path`, from which a later call resumes.

        Parameters
        ----------
        path : str or path-like
            The table with the given and the predicted labels (.csv, .parquet, .xlsx). It is
            written when the page requests it, and before this method returns.
        labels : str or array-like of shape (n_samples,), default=None
            The labels so far, as for `fill_labels`. The column may be new, but not continuous.
        port : int, default=0
            The port on 127.0.0.1; 0 selects a free one.
        open_browser : bool, default=True
            Whether to open the page in the default browser.
        show : str or list of str, default=None
            As for `export`.

        Returns
        -------
        FilledLabels or None
            As from `fill_labels`, or None if the labels do not suffice for predictions.
        """
        with require_extra("app"):
            from ._annotation._run import run_annotation

        self._fitted_pipeline, self._labeling_round = run_annotation(
            self._pipeline, Path(path), labels, convert_to_names(show), port, open_browser
        )
        return None if self._labeling_round is None else self._labeling_round.result

    def show(
        self, labels: str | ArrayLike | None = None, *, show: ColumnNames = None, height: int = 720
    ) -> "MapWidget":
        """Return the explorer as a notebook widget. It needs the extra `notebook`.

        Parameters
        ----------
        labels : str or array-like of shape (n_samples,), default=None
            The widget's initial labels, as for `fill_labels`. By default, those given to the last
            call of that method, or else `target`.
        show : str or list of str, default=None
            As for `export`.
        height : int, default=720
            The height in pixels.

        Returns
        -------
        MapWidget
            Its `selection` and `labels` follow the user's actions, as does `cluster_names_`.
        """
        with require_extra("notebook"):
            from ._widget import create_widget

        self._fitted_pipeline, widget = create_widget(
            self._pipeline, self._labeling_round, labels, convert_to_names(show), height
        )
        return widget

    def find_duplicates(self) -> pd.DataFrame:
        """Find the rows that repeat an earlier row, exactly or nearly.

        Returns
        -------
        DataFrame
            The index of each such `row`, the row that it is a `duplicate_of`, and their `distance`.
        """
        return find_duplicates(self._pipeline)

    def find_label_errors(self, labels: str | ArrayLike | None = None) -> pd.DataFrame:
        """Rank the labels that the other labeled rows contradict.

        Parameters
        ----------
        labels : str or array-like of shape (n_samples,), default=None
            As for `fill_labels`.

        Returns
        -------
        DataFrame
            The index of each `row`, its `label`, a `suggested_label` and a `score`, with the
            likeliest errors first.
        """
        self._fitted_pipeline, errors = find_label_errors(self._pipeline, labels)
        return errors

    def export_audit(self, *paths: FilePath) -> str:
        """Write the table with its duplicates and label errors, as `nearfield audit` does.

        Parameters
        ----------
        *paths : str or path-like
            Files that end in .csv, .parquet or .xlsx.

        Returns
        -------
        str
            The report of the findings.
        """
        return export_audit(self._pipeline, list(map(Path, paths)))

    def describe_labels(self) -> str:
        """Return the report of `nearfield label` on the last call of `fill_labels`.

        Returns
        -------
        str
            The counts of labels, the estimated scores, and the rows to check next.
        """
        if self._labeling_round is None:
            raise ValueError("there are no labels to describe; call fill_labels first")
        return self._labeling_round.describe(self._pipeline)

    def describe_clusters(self) -> str:
        """Return the report of `nearfield cluster`.

        Returns
        -------
        str
            The name, size and typical rows of each cluster.
        """
        return self._pipeline.named_clusters.describe(self._pipeline.format_row)

    def export(
        self, *paths: FilePath, add: str | Sequence[str] | None = None, show: ColumnNames = None
    ) -> None:
        """Write the map to each path, in the format of its suffix.

        All paths are validated before anything is computed, and an input is never overwritten.

        Parameters
        ----------
        *paths : str or path-like
            A page (.html), a picture (.png, .svg), the table (.csv, .parquet, .xlsx), the
            coordinates (.npy, .txt) or the weighted graph (.edges).
        add : {"coordinates", "clusters", "labels"} or list of them, default=None
            The columns to add to a table. By default, the labels after `fill_labels`, and otherwise
            the coordinates. In .parquet and .xlsx, coordinates come with the clusters.
        show : str or list of str, default=None
            Columns that the page must contain, even if they are ignored or beyond its limit.
        """
        additions = [add] if isinstance(add, str) else add
        export_files(
            self._pipeline,
            self._labeling_round,
            list(map(Path, paths)),
            additions,
            convert_to_names(show),
        )

    def export_features(self, *paths: FilePath) -> None:
        """Write `features_` to each path, as `nearfield embed` does.

        Parameters
        ----------
        *paths : str or path-like
            The matrix (.npy), or the table with a column "vector" (.csv, .parquet, .xlsx).
        """
        export_features(self._pipeline, list(map(Path, paths)))

    def save(self, path: FilePath) -> None:
        """Write all that `predict` needs to one file, without pickle, raw text or unused columns.

        Parameters
        ----------
        path : str or path-like
            The file, by convention with the suffix .nf. An input is never overwritten.
        """
        from ._model_file import write_model

        inputs = [] if self._loaded_model else self._pipeline.list_input_paths()
        labeling = self._labeling_round
        check_output_path(Path(path), [*inputs, labeling.page_labels_path if labeling else None])
        write_model(Path(path), self._model)
        log_info(self.verbose, f"wrote {path}")

    @classmethod
    def load(
        cls,
        path: FilePath,
        *,
        encoder: "EncoderParameter" = None,
        n_jobs: int | None = -1,
        verbose: bool = False,
    ) -> Self:
        """Read a file that `save` wrote. A corrupt one raises ValueError.

        Parameters
        ----------
        path : str or path-like
            The saved model.
        encoder : str, path-like or object with encode(texts), default=None
            The encoder that the model was fitted with, if it was your own object or has moved. By
            default, the saved name and revision, which are downloaded if necessary.
        n_jobs : int or None, default=-1
            The number of threads; -1 uses every CPU.
        verbose : bool, default=False
            Whether `export_predictions` reports its progress.

        Returns
        -------
        DatasetMap
            A map that predicts as the saved one did. It does not have the fitted table.
        """
        from ._model_file import read_model

        dataset_map = cls(n_jobs=n_jobs, verbose=verbose)
        dataset_map._loaded_model = read_model(Path(path), encoder, n_jobs)
        return dataset_map

    def predict(self, table: Any, *, min_confidence: float | None = None, **options: Any) -> Any:
        """Map, cluster and label new rows. A row's result does not depend on the other rows.

        Parameters
        ----------
        table : any input of `fit`, or Dask DataFrame
            Rows with the columns that are features, in any order.
        min_confidence : float, default=None
            A label with a lower confidence is missing. By default, that of `fill_labels`.
        **options : dict
            The reading options of `fit`.

        Returns
        -------
        DataFrame
            Of the library of `table`, or else of pandas. It has `x`, `y`, `cluster` (a label of
            `clusters_`), `cluster_name`, `cluster_level_0` and so on if there are several levels,
            `label` and `confidence` after `fill_labels`, and `novelty`: the fraction of the fitted
            rows that are nearer to their neighbors than this row is to its own.
        """
        from ._prediction import predict_table

        return predict_table(self._model, table, *self._resolve_options(min_confidence, options))

    def export_predictions(
        self, table: Any, *paths: FilePath, min_confidence: float | None = None, **options: Any
    ) -> str:
        """Write new rows with their predictions, as `nearfield predict` does.

        Parameters
        ----------
        table : any input of `fit`
            The new rows. A file is read in batches, so it may exceed memory.
        *paths : str or path-like
            Files that end in .csv, .parquet or .xlsx.
        min_confidence : float, default=None
            As for `predict`.
        **options : dict
            The reading options of `fit`.

        Returns
        -------
        str
            A report of the rows that are novel or were left without a label.
        """
        from ._prediction import export_predictions

        arguments = self._resolve_options(min_confidence, options)
        return export_predictions(
            self._model, table, list(map(Path, paths)), *arguments, bool(self.verbose)
        )

    def _resolve_options(
        self, min_confidence: float | None, options: dict[str, Any]
    ) -> tuple[ReadOptions, float]:
        model = self._model
        if min_confidence and model.label_model is None:
            raise ValueError(f"{format_option('min_confidence')} needs a model with labels")
        threshold = model.min_confidence if min_confidence is None else min_confidence
        read_options = ReadOptions(**options, expected_names=model.list_column_names())
        return read_options, check_number("min_confidence", threshold, 0, 1)


def _to_path(path: FilePath | None) -> Path | None:
    return None if path is None else Path(path)
