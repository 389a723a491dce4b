"""The Huffman tree and Huffman coding."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._types import Float64Array, Int32Array
from .._validation import as_weights
from ._binary_tree import BinaryTree
from ._container import convert_to_1d_array, convert_to_items

SINGLE_THREAD_CONTEXT = _core.ExecutionContext(1)
MAX_LOOKUP_SIZE = 2**21  # integers below this, such as code points, are looked up in a table


class HuffmanTree:
    """A prefix code of minimum weighted path length, and an immutable collection of its symbols.

    The two subtrees of lowest weight are merged until one remains. Ties select the earliest
    internal node first, then the last symbol. The second selected node gets bit 1. The code of a
    single symbol is "0".

    Parameters
    ----------
    weights : mapping or array-like of shape (n_symbols,)
        A mapping from symbols to non-negative weights, or the weights of the symbols 0, 1, 2, ...

    Attributes
    ----------
    codes : dict
        The code of each symbol, as a string of "0" and "1".
    code_lengths : ndarray of shape (n_symbols,)
        The length of each code in bits, in iteration order.
    weighted_path_length : float
        The sum of each symbol's weight times its code length.

    Examples
    --------
    >>> tree = HuffmanTree.from_data("abracadabra")
    >>> tree.code("a"), tree.weighted_path_length
    ('0', 23.0)
    >>> tree.decode(tree.encode("cab"))
    'cab'
    """

    def __init__(self, weights: Mapping[Any, float] | ArrayLike) -> None:
        if isinstance(weights, Mapping):
            weight_array = as_weights(list(weights.values()))
            self._build(convert_to_1d_array(list(weights), "symbols"), weight_array, list)
        else:
            weight_array = as_weights(weights)
            self._build(np.arange(len(weight_array)), weight_array, np.ndarray)

    @classmethod
    def from_data(cls, data: bytes | str | NDArray[Any] | Iterable[Hashable]) -> Self:
        """Build a tree from the symbol frequencies in `data`.

        Parameters
        ----------
        data : bytes, str, ndarray or iterable of hashable
            The symbols to count. Its type determines the return type of `decode`.

        Returns
        -------
        HuffmanTree
            The tree whose weights are the symbol counts.
        """
        numbers = _convert_to_numeric_array(data)
        if numbers is None:
            return cls(Counter(data))
        if _fits_lookup_table(numbers):
            counts = np.bincount(numbers.astype(np.intp))
            symbols, counts = np.flatnonzero(counts).astype(numbers.dtype), counts[counts > 0]
        else:
            symbols, counts = np.unique(numbers, return_counts=True)
        tree = cls.__new__(cls)
        output_type = (
            np.ndarray if hasattr(data, "__array__") else str if isinstance(data, str) else bytes
        )
        tree._build(symbols, as_weights(counts, "the symbol counts of data"), output_type)
        return tree

    def _build(self, symbols: NDArray[Any], weights: Float64Array, output_type: type) -> None:
        if symbols.dtype.kind == "f" and np.isnan(symbols).any():
            raise ValueError("symbols must not contain NaN")
        self._symbols, self._weights, self._output_type = symbols, weights.copy(), output_type
        self._coder = _core.HuffmanCoder(weights)

    def code(self, symbol: Hashable) -> str:
        """Return the code of a symbol.

        Parameters
        ----------
        symbol : hashable
            A symbol of the tree.

        Returns
        -------
        str
            The bits from the root to the leaf, as "0" and "1".
        """
        return self._coder.get_path(self._symbol_indices[symbol])[1]

    def path(self, symbol: Hashable) -> list[int]:
        """Return the internal nodes on the path from the root to a symbol.

        Parameters
        ----------
        symbol : hashable
            A symbol of the tree.

        Returns
        -------
        list of int
            The node indices, root first. Internal nodes are numbered in creation order.
        """
        return self._coder.get_path(self._symbol_indices[symbol])[0]

    @property
    def codes(self) -> dict[Any, str]:
        """The code of each symbol, as a string of "0" and "1"."""
        return {symbol: self.code(symbol) for symbol in self}

    @property
    def code_lengths(self) -> Int32Array:
        """The length of each code in bits, in iteration order."""
        return self._coder.get_code_lengths()

    @property
    def weighted_path_length(self) -> float:
        """The sum of each symbol's weight times its code length."""
        return float((self._weights * self.code_lengths).sum())

    def encode(self, data: bytes | str | NDArray[Any] | Iterable[Hashable]) -> bytes:
        """Encode a sequence of symbols.

        Parameters
        ----------
        data : bytes, str, ndarray or iterable of hashable
            The symbols to encode.

        Returns
        -------
        bytes
            The concatenated codes, followed by a 1 bit and zero padding.

        Raises
        ------
        KeyError
            If a symbol is not in the tree.
        """
        numbers = (
            _convert_to_numeric_array(data)
            if isinstance(data, str) == (self._output_type is str)
            else None
        )
        if numbers is None or self._symbols.dtype.kind not in "iuf":
            indices = np.fromiter(map(self._symbol_indices.__getitem__, data), np.int32)
        else:
            indices = self._find_indices(numbers)
            if len(indices) and indices.min() < 0:
                raise KeyError(self._convert_symbols(numbers[[indices.argmin()]])[0])
        return self._coder.encode(SINGLE_THREAD_CONTEXT, indices).tobytes()

    def decode(self, message: bytes) -> Any:
        """Decode a message.

        Parameters
        ----------
        message : bytes
            A result of `encode`.

        Returns
        -------
        bytes, str, ndarray or list
            The symbols: bytes, str or an array if the tree was built from that type, and otherwise
            a list.

        Raises
        ------
        ValueError
            If `message` is not a sequence of complete codes followed by the terminator.
        """
        symbols = self._symbols.take(
            self._coder.decode(SINGLE_THREAD_CONTEXT, np.frombuffer(message, np.uint8))
        )
        if self._output_type is str:
            return symbols.tobytes().decode("utf-32-le", "surrogatepass")
        if self._output_type is bytes:
            return symbols.tobytes()
        return convert_to_items(symbols) if self._output_type is list else symbols

    def to_binary_tree(self) -> BinaryTree[Any]:
        """Return a copy as a `BinaryTree`.

        Returns
        -------
        BinaryTree
            A leaf's value is (symbol, weight), and an internal node's value is its weight.
        """
        weights = self._weights.tolist()
        nodes: list[BinaryTree[Any]] = [
            BinaryTree(leaf) for leaf in zip(self, weights, strict=True)
        ]
        for pair in self._coder.get_children().tolist():
            children = [child for child in pair if child >= 0]
            weights.append(sum(weights[child] for child in children))
            nodes.append(BinaryTree(weights[-1], *(nodes[child] for child in children)))
        return nodes[-1]

    def __len__(self) -> int:
        return len(self._symbols)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._convert_symbols(self._symbols))

    def __contains__(self, symbol: object) -> bool:
        return symbol in self._symbol_indices

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, HuffmanTree):
            return NotImplemented
        return list(self) == list(other) and np.array_equal(self._weights, other._weights)

    def __str__(self) -> str:
        return str(self.to_binary_tree())

    def __repr__(self) -> str:
        return f"HuffmanTree({dict(zip(self, self._weights.tolist(), strict=True))!r})"

    def __getstate__(self) -> tuple[NDArray[Any], Float64Array, type]:
        return self._symbols, self._weights, self._output_type

    def __setstate__(self, state: tuple[NDArray[Any], Float64Array, type]) -> None:
        self._build(state[0], as_weights(state[1]), state[2])

    def _convert_symbols(self, symbols: NDArray[Any]) -> list[Any]:
        """Return `symbols` as Python objects, with code points as characters in a text tree."""
        return (
            list(map(chr, symbols.tolist()))
            if self._output_type is str
            else convert_to_items(symbols)
        )

    @cached_property
    def _symbol_indices(self) -> dict[Any, int]:
        return {symbol: index for index, symbol in enumerate(self)}

    def _find_indices(self, data: NDArray[Any]) -> Int32Array:
        """Return the symbol index of each item of `data`, or -1 for an unknown symbol."""
        if _fits_lookup_table(data) and _fits_lookup_table(self._symbols):
            table = np.full(int(self._symbols.max()) + 2, -1, np.int32)
            table[self._symbols] = np.arange(len(self))
            return table.take(data.astype(np.intp), mode="clip")
        unique_values, inverse = np.unique(data, return_inverse=True)
        indices = [
            self._symbol_indices.get(symbol, -1) for symbol in self._convert_symbols(unique_values)
        ]
        return np.array(indices, np.int32)[inverse]


def _convert_to_numeric_array(data: Iterable[Hashable]) -> NDArray[Any] | None:
    """Return the bytes, code points or numeric array of `data`, or None for other types."""
    if isinstance(data, str):
        return np.frombuffer(data.encode("utf-32-le", "surrogatepass"), "<u4")
    if isinstance(data, bytes | bytearray):
        return np.frombuffer(data, np.uint8)
    array = convert_to_1d_array(data, "data") if hasattr(data, "__array__") else None
    return array if array is not None and array.dtype.kind in "iuf" else None


def _fits_lookup_table(numbers: NDArray[Any]) -> bool:
    return numbers.dtype.kind in "iu" and bool(
        numbers.min(initial=0) >= 0 and int(numbers.max(initial=0)) < MAX_LOOKUP_SIZE
    )
