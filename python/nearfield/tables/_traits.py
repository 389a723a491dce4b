"""The column values in which each cluster differs most from the other rows."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
from scipy import sparse

from .._types import Float64Array, IndexArray
from ._abbreviation import abbreviate_names
from ._categories import SKIP_MARKERS
from ._column_selection import ColumnSelection
from ._option_sets import encode_options, find_options
from ._ordinal import fit_scores, score_categories

MAX_TRAIT_COUNT = 8
MAX_DESCRIPTION_LENGTH = 70
NAME_LENGTHS = (64, 56, 48, 40, 32, 24)  # a description uses the longest abbreviation that fits
FREQUENCY_EFFECT_SCALE = 2.5  # the effect size of an answer that exactly identifies a cluster
MIN_ROWS_TO_WINSORIZE = 10
CELLS_PER_BATCH = 2**20


class ClusterRows:
    """Computes statistics of each cluster relative to the other rows."""

    def __init__(self, labels: IndexArray) -> None:
        self.labels = np.asarray(labels, np.intp)
        self.sizes = np.bincount(self.labels)
        self.complement_sizes = np.maximum(len(labels) - self.sizes, 1)
        self.order = np.argsort(labels, kind="stable")

    def compute_effects(self, columns: Sequence[Float64Array]) -> Float64Array:
        """Return the standardized mean difference for each column and cluster.

        A cluster's mean omits its minimum and maximum, so that no single row names it.
        """
        scores = _standardize_columns(np.array([column.take(self.order) for column in columns]))
        present = np.flatnonzero(self.sizes)
        sizes, starts = self.sizes[present], (np.cumsum(self.sizes) - self.sizes)[present]
        sums = np.add.reduceat(scores, starts, axis=1)
        extremes = np.maximum.reduceat(scores, starts, axis=1)
        extremes += np.minimum.reduceat(scores, starts, axis=1)
        means = np.where(sizes > 2, (sums - extremes) / np.maximum(sizes - 2, 1), sums / sizes)
        effects = np.zeros((len(columns), len(self.sizes)))
        effects[:, present] = means + sums / self.complement_sizes[present]  # the total is 0
        return effects * (len(present) > 1)

    def count_codes(self, codes: IndexArray, code_count: int) -> Float64Array:
        """Return the number of rows per cluster and code. The last column counts the code -1."""
        cells = self.labels * (code_count + 1) + codes % (code_count + 1)
        counts = np.bincount(cells, minlength=len(self.sizes) * (code_count + 1))
        return counts.reshape(len(self.sizes), -1).astype(np.float64)

    def compare_frequencies(self, counts: Float64Array) -> Float64Array:
        """Return the frequencies in each cluster minus those in the other rows."""
        inside = counts / np.maximum(self.sizes, 1)[:, None]
        outside = (counts.sum(axis=0) - counts) / self.complement_sizes[:, None]
        return np.asarray((inside - outside) * (self.sizes < len(self.labels))[:, None])


def _standardize_columns(columns: Float64Array) -> Float64Array:
    """Return z-scores along axis 1, with each extreme clipped to the next value and 0 for NaN."""
    is_missing = np.isnan(columns)
    counts = columns.shape[1] - is_missing.sum(axis=1)
    indices = np.flatnonzero(counts >= MIN_ROWS_TO_WINSORIZE)
    for sign, find_index, reduce in (1, np.argmax, np.fmax), (-1, np.argmin, np.fmin):
        filled = np.where(is_missing, -sign * np.inf, columns) if is_missing.any() else columns
        extremes = indices, find_index(filled, axis=1)[indices]
        columns[extremes] = np.nan
        columns[extremes] = reduce.reduce(columns, axis=1)[indices]
    columns[is_missing] = 0
    magnitudes = np.abs(columns).max(axis=1, keepdims=True)
    columns /= np.where(magnitudes > 0, magnitudes, 1)  # keeps the squares finite
    columns -= (columns.sum(axis=1) / np.maximum(counts, 1))[:, None]
    columns[is_missing] = 0
    stds = np.sqrt(np.einsum("ij,ij->i", columns, columns) / np.maximum(counts - 1, 1))
    columns /= np.where(stds > 0, stds, 1)[:, None]
    return columns


def _compare_answers(
    columns: ColumnSelection, name: str, clusters: ClusterRows
) -> tuple[Float64Array, IndexArray, list[str]]:
    """Return each cluster's effect size and index of its most distinctive answer, and answers."""
    column, role = columns.encode_column(name), columns.roles[name]
    if role == "set" and (option_set := find_options(column)):
        selections = sparse.csr_array(encode_options(column, option_set), dtype=np.float64)
        rows = np.arange(len(column.codes))
        membership = sparse.csr_array((np.ones(len(rows)), (clusters.labels, rows)))
        counts = (membership @ selections[column.codes % selections.shape[0]]).toarray()
        differences, answers = clusters.compare_frequencies(counts), option_set["options"]
    else:
        counts = clusters.count_codes(column.codes, len(column.keys))
        differences, answers = clusters.compare_frequencies(counts), [*column.spellings, ""]
        differences[:, [*(key in SKIP_MARKERS for key in column.keys), True]] = -np.inf
    if role != "ordinal":
        effects = FREQUENCY_EFFECT_SCALE * differences.max(axis=1)
        return effects, differences.argmax(axis=1), answers
    scores = score_categories(column, fit_scores(columns.get_values(name), column))
    effects = clusters.compare_frequencies(counts) @ np.nan_to_num(scores)
    # The answer must lie on the side of the overall mean toward which the cluster deviates.
    differences[~(effects[:, None] * scores > 0) | (counts == 0)] = -np.inf
    effects = np.where(np.isfinite(differences.max(axis=1)), np.abs(effects), 0)
    return effects, differences.argmax(axis=1), answers


def _make_formatter(names: Sequence[str]) -> Callable[[str, str, str], str]:
    """Return a function that joins a prefix, one of `names` and a suffix. Only the name shrinks."""

    @cache
    def get_abbreviations(max_length: int) -> dict[str, str]:
        return abbreviate_names(names, max_length)

    def format_description(prefix: str, name: str, suffix: str) -> str:
        capacity = MAX_DESCRIPTION_LENGTH - len(prefix) - len(suffix)
        if len(name) > capacity or not name.isprintable():
            length = next((size for size in NAME_LENGTHS if size <= capacity), NAME_LENGTHS[-1])
            name = get_abbreviations(length)[name]
        return prefix + name + suffix

    return format_description


def rank_traits(columns: ColumnSelection, labels: IndexArray) -> Sequence[list[tuple[float, str]]]:
    """Return each cluster's largest (effect size, description) pairs, in descending order.

    A column contributes at most one trait. For numbers and ordinals, the effect size is the
    difference to the mean of the other rows in standard deviations. For categories and options,
    it is FREQUENCY_EFFECT_SCALE times the difference in frequency.
    """
    clusters = ClusterRows(labels)
    number_names = columns.get_names("number")
    names = number_names + columns.get_names("ordinal", "category", "set")
    effects = np.zeros((len(names), len(clusters.sizes)))
    batch_size = 1 + CELLS_PER_BATCH // len(labels)
    for start in range(0, len(number_names), batch_size):
        batch = number_names[start : start + batch_size]
        effects[start : start + len(batch)] = clusters.compute_effects(
            [np.asarray(columns.get_values(name), np.float64) for name in batch]
        )
    answers = {}
    for index, name in enumerate(names[len(number_names) :], len(number_names)):
        column_effects, answer_indices, spellings = _compare_answers(columns, name, clusters)
        effects[index], answers[name] = column_effects.clip(0), (answer_indices, spellings)
    format_description = _make_formatter(list(columns.roles))

    def describe_trait(index: int, label: int) -> tuple[float, str]:
        name, effect = names[index], float(effects[index, label])
        if name not in answers:
            return abs(effect), format_description("high " if effect > 0 else "low ", name, "")
        answer_indices, spellings = answers[name]
        relation = "includes" if columns.roles[name] == "set" else "="
        answer = " ".join(spellings[answer_indices[label]].split())
        return effect, format_description("", name, f" {relation} {answer}")

    rankings = np.argsort(-np.abs(effects.T), axis=1, kind="stable")[:, :MAX_TRAIT_COUNT]
    return [
        [describe_trait(index, label) for index in ranking if effects[index, label]]
        for label, ranking in enumerate(rankings.tolist())
    ]
