"""Converting a table's columns to vectors whose distances are meaningful."""

from collections.abc import Iterator, Mapping
from types import MappingProxyType
from typing import Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.utils.validation import check_is_fitted

from .._migration import MigratedState, make_global_resolver
from .._runtime import RandomState
from .._types import BoolArray, Float32Array, Float64Array, IndexArray
from .._validation import check_choice
from ..io._frames import convert_to_frame, stack_vectors
from ..text import TextEmbedder
from ..text._encoder_selection import (
    EncoderParameter,
    SupportsEncode,
    check_encoder,
    encode_texts,
    resolve_encoder,
)
from ..text._tfidf import normalize_rows
from ._categories import SKIP_MARKERS
from ._column_selection import ColumnNames, ColumnSelection, convert_to_names, select_columns
from ._imputation import Donors, impute_features, select_donors
from ._numeric_cells import convert_to_numbers
from ._option_sets import OptionSet, encode_options, find_options
from ._ordinal import MAX_SCALE_POINT, fit_scores, score_categories
from ._roles import FEATURE_ROLES, is_embedding, parse_column, require_columns
from ._scaling import RobustScaling
from ._weighting import compute_metadata_weights, is_text_secondary

__getattr__ = make_global_resolver(__name__)


class TableVectorizer(MigratedState, TransformerMixin, BaseEstimator):
    """Convert a DataFrame to float32 vectors for maps, clustering and neighbor search.

    Numbers, ordinals, categories and sets of options have equal weight, regardless of their units.
    Beside text or a column of embeddings, their weight depends on `weighting`. A vector of fewer
    than 8 values, such as a location, has the weight of that many numbers. Identifiers and dates
    are excluded. Skipped questions are imputed from similar training rows.

    Parameters
    ----------
    text : column name or list of column names, default=None
        Use only the text of these columns. If None, text columns are detected automatically.
    ignore : column name or list of column names, default=None
        The columns to exclude.
    embedder : TextEmbedder, default=None
        The embedder to clone and fit to the text. None uses a default `TextEmbedder`.
    encoder : "auto", str, path-like, object with encode(texts) or None, default=None
        A pretrained model, whose vectors are joined with the embedder's. A name or a directory
        means a `SentenceEncoder`, and "auto" is as for `DatasetMap`.
    weighting : {"auto", "fixed"}, default="auto"
        How the other columns are weighted beside text or embeddings. With "auto", a column counts
        to the extent that similar texts have similar values in it, except in a table such as a
        survey, where the text counts as one column. With "fixed", the text has twice the total
        weight of the other columns, which suits a classifier whose target may depend on any column.
    random_state : int, RandomState, Generator or None, default=0
        The seed of the default embedder.
    n_jobs : int or None, default=-1
        The number of threads; -1 uses every CPU available to the process.
    verbose : bool, default=False
        Whether the default embedder and a named encoder report progress.

    Attributes
    ----------
    roles_ : dict
        For each column, "number", "ordinal", "category", "set", "text" or "vector", or the reason
        for its exclusion.
    embedder_ : TextEmbedder
        The fitted embedder. Defined only if a column has the role "text".
    encoder_ : object or None
        The encoder in use. A `SentenceEncoder` is a copy that names the model's exact revision.

    Examples
    --------
    >>> frame = pd.DataFrame({"id": [7, 3, 9, 4], "kg": [60, 80, None, 70], "sex": list("fmmf")})
    >>> vectorizer = TableVectorizer().fit(frame)
    >>> vectorizer.roles_, vectorizer.transform(frame).shape
    ({'id': 'identifier', 'kg': 'number', 'sex': 'category'}, (4, 3))
    """

    _short_vectors: tuple[str, ...] = ()  # the vector columns that are not embeddings
    # The values for pickles that lack these attributes.
    encoder: EncoderParameter = None
    encoder_: SupportsEncode | None = None
    weighting: Literal["auto", "fixed"] = "fixed"
    _ordinal_scores: Mapping[str, dict[str, float]] = MappingProxyType({})
    _option_sets: Mapping[str, OptionSet] = MappingProxyType({})
    _option_scales: Mapping[str, float] = MappingProxyType({})
    _donors: Donors | None = None
    _feature_weights: Float32Array | None = None  # of the structured features; None means "fixed"

    def __init__(
        self,
        *,
        text: ColumnNames = None,
        ignore: ColumnNames = None,
        embedder: TextEmbedder | None = None,
        encoder: EncoderParameter = None,
        weighting: Literal["auto", "fixed"] = "auto",
        random_state: RandomState = 0,
        n_jobs: int | None = -1,
        verbose: bool = False,
    ) -> None:
        self.text = text
        self.ignore = ignore
        self.embedder = embedder
        self.encoder = encoder
        self.weighting = weighting
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def columns(self, role: str) -> list[str]:
        """Return the names of the fitted columns that have `role`.

        Parameters
        ----------
        role : str
            A value of `roles_`, such as "number".

        Returns
        -------
        list of str
            The column names, in table order.
        """
        return [name for name, column_role in self.roles_.items() if column_role == role]

    def choose_roles(self, X: pd.DataFrame | ArrayLike) -> dict[str, str]:
        """Infer the role of each column without fitting.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_columns)
            The table to inspect.

        Returns
        -------
        dict
            The value that `fit` would assign to `roles_`.
        """
        return self._select_columns(X).roles

    def _select_columns(self, X: pd.DataFrame | ArrayLike | ColumnSelection) -> ColumnSelection:
        if isinstance(X, ColumnSelection):
            return X
        return select_columns(
            convert_to_frame(X),
            text_names=convert_to_names(self.text),
            excluded=dict.fromkeys(convert_to_names(self.ignore), "ignored"),
            n_jobs=self.n_jobs,
        )

    def fit(self, X: pd.DataFrame | ArrayLike, y: object = None) -> Self:
        """Infer the role and the scale of each column.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_columns)
            The training table.
        y : None, default=None
            Ignored.

        Returns
        -------
        self : TableVectorizer
            The fitted vectorizer.
        """
        self.fit_transform(X)
        return self

    def fit_transform(self, X: pd.DataFrame | ArrayLike, y: object = None) -> Float32Array:
        """Fit to `X`, and return its feature vectors.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_columns)
            The training table.
        y : None, default=None
            Ignored.

        Returns
        -------
        ndarray of float32 of shape (n_samples, n_features)
            The feature vectors.
        """
        check_encoder(self.encoder)
        check_choice("weighting", self.weighting, ("auto", "fixed"))
        self.encoder_ = None
        selection = self._select_columns(X)
        values = selection.values
        self.roles_: dict[str, str] = selection.roles
        self._scalings: dict[str | None, RobustScaling] = {}
        self._categories = {
            name: selection.encode_column(name).get_frequent_keys()
            for name in self.columns("category")
        }
        self._ordinal_scores = {
            name: fit_scores(values[name], selection.encode_column(name))
            for name in self.columns("ordinal")
        }
        self._fit_option_sets(selection)
        self._short_vectors = tuple(
            name for name in self.columns("vector") if not is_embedding(values[name])
        )
        return self._build_features(selection, is_fitting=True)

    def _fit_option_sets(self, selection: ColumnSelection) -> None:
        option_sets, scales = {}, {}
        for name in self.columns("set"):
            column = selection.encode_column(name)
            if option_set := find_options(column):
                frequencies = column.counts @ encode_options(column, option_set)[:-1]
                frequencies = frequencies / column.counts.sum()
                # However many options a question has, its variance is at most that of a number.
                scales[name] = max(1.0, float((frequencies * (1 - frequencies)).sum())) ** -0.5
                option_sets[name] = option_set
        self._option_sets, self._option_scales = option_sets, scales

    def transform(self, X: pd.DataFrame | ArrayLike) -> Float32Array:
        """Return the feature vectors of the rows of `X`.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_columns)
            A table with the fitted feature columns, in any order.

        Returns
        -------
        ndarray of float32 of shape (n_samples, n_features)
            The feature vectors.
        """
        check_is_fitted(self)
        if isinstance(X, ColumnSelection):
            return self._build_features(X, is_fitting=False)
        frame = convert_to_frame(X)
        require_columns(
            [name for name, role in self.roles_.items() if role in FEATURE_ROLES], frame
        )
        names = [*self.columns("number"), *self.columns("vector")]
        values = {name: parse_column(frame[name]) for name in names}
        return self._build_features(
            ColumnSelection(frame, self.roles_, values, self.n_jobs), is_fitting=False
        )

    def _build_features(self, selection: ColumnSelection, is_fitting: bool) -> Float32Array:
        features, feature_columns = self._build_scalar_features(selection, is_fitting)
        blocks, embedding_indices = [features], []  # each embedding has a total variance near 1
        is_filled = np.zeros(len(features), bool)
        for name in self.columns("vector"):
            matrix = stack_vectors(name, selection.values[name])
            block = self._scale_block(name, matrix, is_fitting)
            if name not in self._short_vectors:
                block /= np.float32(block.shape[1] ** 0.5)
                embedding_indices.append(len(blocks))
                is_filled |= np.isfinite(matrix[:, :1]).any(axis=1)
            blocks.append(block)
        if self.columns("text"):
            embedding_indices.append(len(blocks))
            blocks.append(self._embed_texts(selection.texts or [], is_fitting))
        self._vector_block_widths = [block.shape[1] for block in blocks[1:]]
        if is_fitting:
            self._feature_weights = None
        if not embedding_indices:
            return np.ascontiguousarray(np.hstack(blocks)) if blocks[1:] else features
        embeddings = [blocks[index] for index in embedding_indices]
        structured = [block for index, block in enumerate(blocks) if index not in embedding_indices]
        widths = np.cumsum([block.shape[1] for block in structured])
        # Each value of a short vector counts as a column.
        column_count = len(self._list_scalar_names())
        feature_columns = np.append(
            feature_columns, column_count + np.arange(widths[-1] - widths[0])
        )
        column_count += int(widths[-1] - widths[0])
        if is_fitting and self.weighting == "auto" and len(feature_columns):
            self._feature_weights = self._fit_weights(
                selection, np.hstack(structured), feature_columns, embeddings, is_filled
            )
        if self._feature_weights is not None:
            weights = np.split(self._feature_weights, widths[:-1])
            for block, block_weights in zip(structured, weights, strict=True):
                block *= block_weights
        embedding_variance = 2 * column_count if self._feature_weights is None else 1
        for block in embeddings:
            block *= np.float32(np.sqrt(embedding_variance / len(embeddings)) or 1)
        return np.ascontiguousarray(np.hstack(blocks))

    def _fit_weights(
        self,
        selection: ColumnSelection,
        features: Float32Array,
        feature_columns: IndexArray,
        embeddings: list[Float32Array],
        has_vector: BoolArray,
    ) -> Float32Array:
        """Return a factor for each of the structured `features`, beside unscaled `embeddings`."""
        is_filled = has_vector
        if self.columns("text") and (texts := selection.texts):
            is_question = np.zeros(feature_columns[-1] + 1, bool)
            for index, name in enumerate(self._list_scalar_names()):
                is_question[index] = _is_question(selection, name)
            if is_text_secondary(texts, features, feature_columns, is_question):
                return np.ones(len(feature_columns), np.float32)
            is_filled = has_vector | np.array([bool(text.strip()) for text in texts])
        return compute_metadata_weights(
            features, feature_columns, embeddings, np.flatnonzero(is_filled), self.n_jobs
        )

    def _list_scalar_names(self) -> list[str]:
        """Return the columns that are neither text nor vectors, in the order of their features."""
        return [
            *self.columns("number"),
            *self._ordinal_scores,
            *self._categories,
            *self._option_sets,
        ]

    def _build_scalar_features(
        self, selection: ColumnSelection, is_fitting: bool
    ) -> tuple[Float32Array, IndexArray]:
        """Return the imputed features, and the index in `_list_scalar_names` of each."""
        row_count, names = len(selection.frame), self.columns("number")
        blocks, masks = [np.empty((row_count, 0), np.float32)], [np.empty((row_count, 0), bool)]
        widths = [1] * len(names)
        if names:
            numbers = np.array(
                [convert_to_numbers(name, selection.values[name]) for name in names]
            ).T
            blocks.append(self._scale_block(None, numbers, is_fitting))
            masks.append(np.isnan(numbers))
        for block, is_skipped in self._encode_answers(selection):
            blocks.append(block)
            masks.append(is_skipped[:, None])
            widths.append(block.shape[1])
        features, is_missing = np.ascontiguousarray(np.hstack(blocks)), np.hstack(masks)
        feature_columns = np.repeat(np.arange(len(widths)), widths)
        if is_fitting:
            self._donors = select_donors(features, is_missing, feature_columns)
        if self._donors is not None:
            impute_features(features, is_missing, feature_columns, self._donors)
        return features, feature_columns

    def _encode_answers(
        self, selection: ColumnSelection
    ) -> Iterator[tuple[Float32Array, BoolArray]]:
        """Yield the features and the mask of skipped rows of each ordinal, category and set."""
        for name, scores in self._ordinal_scores.items():
            column = selection.encode_column(name)
            values = score_categories(column, scores).astype(np.float32).take(column.codes)
            is_skipped = np.isnan(values)
            yield np.where(is_skipped, np.float32(0), values)[:, None], is_skipped
        for name, keys in self._categories.items():
            column = selection.encode_column(name)
            indicators = np.eye(len(keys) + 1, len(keys), dtype=np.float32)
            # Beside a single value, such as "Yes", an empty cell is the other answer.
            has_alternatives = sum(key not in SKIP_MARKERS for key in keys) > 1
            yield (
                indicators.take(column.find_indices(keys), 0),
                column.find_skipped_rows() & has_alternatives,
            )
        for name, option_set in self._option_sets.items():
            column = selection.encode_column(name)
            indicators = encode_options(column, option_set) * np.float32(self._option_scales[name])
            yield indicators.take(column.codes, 0), column.find_skipped_rows()

    def _scale_block(self, key: str | None, matrix: Float64Array, is_fitting: bool) -> Float32Array:
        """Standardize the vector column `key`, or the number columns if `key` is None."""
        if is_fitting:
            self._scalings[key] = RobustScaling(matrix, has_shared_scale=key is not None)
        column_count = len(self._scalings[key].center)
        if matrix.shape[1] not in (0, column_count):
            raise ValueError(
                f"column {key!r} must contain vectors of length {column_count}; "
                f"got {matrix.shape[1]}"
            )
        return self._scalings[key](
            matrix if matrix.size else np.full((len(matrix), column_count), np.nan)
        )

    def _embed_texts(self, texts: list[str], is_fitting: bool) -> Float32Array:
        if is_fitting:
            self.encoder_ = resolve_encoder(self.encoder, texts, self.n_jobs, self.verbose)
            default_embedder = TextEmbedder(
                random_state=self.random_state, n_jobs=self.n_jobs, verbose=self.verbose
            )
            self.embedder_ = default_embedder if self.embedder is None else clone(self.embedder)
        embed = self.embedder_.fit_transform if is_fitting else self.embedder_.transform
        learned: Float32Array = embed(texts)
        if self.encoder_ is None:
            return learned
        # Like the embedder's, these vectors are centered: some models put all texts within a
        # narrow cone, which would give their vectors little weight.
        encoded = normalize_rows(encode_texts(self.encoder_, texts))
        if is_fitting:
            self._encoder_mean = encoded.mean(axis=0, dtype=np.float64).astype(np.float32)
        encoded -= self._encoder_mean
        joined = np.hstack([normalize_rows(encoded), learned])
        joined /= np.float32(np.sqrt(2))
        return joined

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[np.object_]:
        """Return the names of the output features, such as "kg", "sex=f" and "text_0".

        Parameters
        ----------
        input_features : array-like of str, default=None
            Ignored.

        Returns
        -------
        ndarray of str of shape (n_features,)
            One name per column of the output of `transform`.
        """
        check_is_fitted(self)
        names = [*self.columns("number"), *self._ordinal_scores]
        names += [
            f"{name}={category}"
            for name, fitted_categories in self._categories.items()
            for category in fitted_categories
        ]
        names += [
            f"{name}={option}"
            for name, option_set in self._option_sets.items()
            for option in option_set["options"]
        ]
        for name, column_count in zip(
            [*self.columns("vector"), "text"], self._vector_block_widths, strict=False
        ):
            names += [f"{name}_{index}" for index in range(column_count)]
        return np.array(names, object)


def _is_question(selection: ColumnSelection, name: str) -> bool:
    """Return whether the role, the name or a range of small integers suggests a survey question."""
    if selection.roles[name] in ("ordinal", "set") or "?" in name:
        return True
    return selection.roles[name] == "number" and bool(
        selection.values[name].dropna().isin(range(MAX_SCALE_POINT)).all()
    )
