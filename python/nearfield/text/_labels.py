"""Parsing of classifier labels from the supported input formats."""

import warnings
from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass
from itertools import chain
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._files import FilePath
from .._types import BoolArray, DataMatrix, IndexArray, Int32Array, Int64Array
from .._validation import is_sparse
from ._corpus import read_text_blocks
from ._features import get_all_words

LABEL_PREFIX = "__label__"
COLLECTION_TYPES = (list, tuple, set, frozenset, np.ndarray)


def has_time_dtype(labels: object) -> bool:
    dtype = getattr(labels, "dtype", None)
    return isinstance(dtype, np.dtype) and dtype.kind in "mM"


def as_label_list(labels: Any) -> list[Any]:
    """Return `labels` as a list. Unlike `tolist`, do not convert nanosecond times to integers."""
    if has_time_dtype(labels):
        return list(np.asarray(labels))
    return labels.tolist() if hasattr(labels, "tolist") else list(labels)


@dataclass(frozen=True)
class Labels:
    """Labels in CSR layout.

    Text t has the distinct classes `classes[class_indices[offsets[t] : offsets[t + 1]]]`.
    """

    classes: NDArray[Any]  # sorted
    offsets: Int64Array
    class_indices: Int32Array
    form: str  # "single", "lists" or "indicator"

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def take(self, indices: IndexArray) -> Self:
        """Return the labels of the texts at `indices`, with the same `classes`."""
        counts = self.offsets[indices + 1] - self.offsets[indices]
        offsets = np.append(0, np.cumsum(counts))
        entries = np.arange(offsets[-1]) + np.repeat(self.offsets[indices] - offsets[:-1], counts)
        return type(self)(self.classes, offsets, self.class_indices[entries], self.form)

    def contains(self, y_pred: NDArray[Any]) -> BoolArray:
        """Return whether each label in `y_pred`, which has a row per text, is a true label."""
        class_to_index = {name: index for index, name in enumerate(as_label_list(self.classes))}
        names, inverse = np.unique(y_pred, return_inverse=True)
        predicted_indices = np.array(
            [class_to_index.get(name, -1) for name in as_label_list(names)]
        )[inverse]
        # Each text gets a disjoint range of keys.
        key_offsets = np.arange(len(self)) * (len(class_to_index) + 1)
        true_keys = np.repeat(key_offsets, np.diff(self.offsets)) + self.class_indices
        return np.isin(key_offsets[:, None] + predicted_indices.reshape(y_pred.shape), true_keys)

    @classmethod
    def from_input(cls, labels: Any) -> Self:
        """Parse one label per text, one collection of labels per text, or an indicator matrix."""
        if isinstance(labels, str | bytes | int | None):
            raise TypeError(f"labels must be a list with an item for each text; got {labels!r}")
        if isinstance(labels, Mapping | Set):  # iteration would yield keys, or an arbitrary order
            raise TypeError(f"labels must be ordered like texts; got a {type(labels).__name__}")
        if is_sparse(labels) or getattr(labels, "ndim", 1) == 2:
            if labels.shape[1] > 1 and (is_sparse(labels) or np.isin(labels, (0, 1)).all()):
                return cls._from_indicator(labels)
            labels = np.asarray(labels.toarray() if is_sparse(labels) else labels)
            labels = labels[:, 0] if labels.shape[1] == 1 else labels
            if labels.ndim == 2 and labels.dtype.kind in "iuf":  # such as counts, or -1 and 1
                row, column = np.argwhere(~np.isin(labels, (0, 1)))[0]
                raise ValueError(
                    f"a matrix of labels must contain only 0 and 1, but text {row} has "
                    f"{labels[row, column]}; to name each text's classes, pass a list of lists"
                )
        items = as_label_list(labels)
        if not any(issubclass(item_type, COLLECTION_TYPES) for item_type in set(map(type, items))):
            return cls._from_names(items, np.arange(len(items) + 1), "single")
        groups = [
            dict.fromkeys(item if isinstance(item, COLLECTION_TYPES) else [item]) for item in items
        ]
        if set().union(*groups) <= {0, 1} and _is_rectangular(items):
            return cls._from_indicator(np.array(items))
        return cls._from_names(list(chain(*groups)), np.cumsum([0, *map(len, groups)]), "lists")

    @classmethod
    def _from_indicator(cls, matrix: DataMatrix) -> Self:
        rows, columns = (matrix.tocsr() if is_sparse(matrix) else np.asarray(matrix)).nonzero()
        offsets = np.searchsorted(rows, np.arange(matrix.shape[0] + 1))
        return cls(np.arange(matrix.shape[1]), offsets, columns.astype(np.int32), "indicator")

    @classmethod
    def _from_names(cls, names: list[Any], offsets: Int64Array, form: str) -> Self:
        class_to_index = dict.fromkeys(names, 0)
        for name in class_to_index:
            if _is_invalid_label(name):
                position = next(index for index, other in enumerate(names) if other is name)
                text_index = np.searchsorted(offsets, position, "right") - 1
                raise ValueError(
                    f"the label of text {text_index} is {name!r}, which is not a valid class"
                )
        try:
            classes = sorted(class_to_index)
        except TypeError:
            type_names = ", ".join(sorted({type(name).__name__ for name in class_to_index}))
            raise TypeError(
                f"labels must be all strings or all numbers; got {type_names}"
            ) from None
        class_to_index.update(zip(classes, range(len(classes)), strict=True))
        class_indices = np.fromiter(map(class_to_index.__getitem__, names), np.int32, len(names))
        return cls(np.array(classes), offsets.astype(np.int64), class_indices, form)


def _is_invalid_label(label: Any) -> bool:
    """Return whether `label` is a missing value or a non-integer float."""
    if isinstance(label, float | np.floating):
        return not float(label).is_integer()
    if has_time_dtype(label):
        return bool(np.isnat(label))
    return label is None or type(label).__name__ in ("NAType", "NaTType")


def _is_rectangular(items: list[Any]) -> bool:
    return all(
        isinstance(item, list | tuple | np.ndarray) and len(item) == len(items[0]) > 1
        for item in items
    )


class LabeledFile:
    """A file in fastText's format. Iterate over its text blocks before calling `get_labels`."""

    def __init__(self, path: FilePath, encoding: str, prefix: str) -> None:
        self._path, self._encoding, self._prefix = path, encoding, prefix
        self._reader = _core.LabelReader(prefix)

    def __iter__(self) -> Iterator[str]:
        for block in read_text_blocks(self._path, self._encoding):
            if "\r" in block:  # in a file with mixed line endings, a label starts a new line
                block = block.replace(f"\r{self._prefix}", f"\n{self._prefix}")
            try:
                yield self._reader.extract_labels(block)
            except ValueError as error:
                raise ValueError(f"{self._path}: {error}") from None

    def iter_texts(self) -> Iterator[str]:
        return chain.from_iterable(block.split("\n")[:-1] for block in self)

    def get_labels(self) -> Labels:
        offsets, class_indices = self._reader.to_arrays()
        if not len(class_indices):
            raise ValueError(f"{self._path} is empty")
        classes, inverse = np.unique(get_all_words(self._reader.names), return_inverse=True)
        if spaced_names := [name for name in classes.tolist() if len(name.split()) > 1]:
            message = (
                f"{self._path} has the label {spaced_names[0]!r}; only a space or tab ends a label"
            )
            warnings.warn(message, stacklevel=2)
        form = "single" if len(class_indices) == len(offsets) - 1 else "lists"
        return Labels(classes, offsets, inverse.astype(np.int32)[class_indices], form)
