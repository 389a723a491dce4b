"""Python's container protocols and array conversions for the C++ containers."""

import copy
from collections.abc import Iterable
from reprlib import recursive_repr
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._migration import make_global_resolver
from .._types import Float64Array

__getattr__ = make_global_resolver(__name__)

T = TypeVar("T")


def create_empty_instance(cls: type[T]) -> T:
    """Create an instance of `cls` without calling `__init__`. Pickles refer to this by name."""
    return cls.__new__(cls)


class Container:
    """A mixin for repr, equality, copy and pickle, based on `_initialize(items, **options)`."""

    def __init_subclass__(cls: Any, **options: Any) -> None:
        super().__init_subclass__(**options)
        if hasattr(cls, "_copy_inherited_methods"):
            cls._copy_inherited_methods()

    def _get_items(self: Any) -> list[Any]:
        return list(self)

    def _get_options(self) -> dict[str, Any]:
        """Return the constructor's keyword arguments. Pickles store their names."""
        return {}

    def _initialize(self: Any, items: list[Any], /, **options: Any) -> None:
        self.extend(items)

    def copy(self) -> Self:
        """Return a shallow copy.

        Returns
        -------
        Self
            A container of the same class with the same items.
        """
        return copy.copy(self)

    @recursive_repr()
    def __repr__(self) -> str:
        options = "".join(f", {name}={value!r}" for name, value in self._get_options().items())
        return f"{type(self).__name__}({self._get_items()!r}{options})"

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, type(self)):
            return NotImplemented
        return self is other or self._get_items() == other._get_items()

    # The items are restored as state, after the object exists, so that they may refer to it.
    def __reduce__(self) -> tuple[Any, ...]:
        return (
            create_empty_instance,
            (type(self),),
            (self._get_items(), self._get_options(), vars(self)),
        )

    def __setstate__(self, state: tuple[list[Any], dict[str, Any], dict[str, Any]]) -> None:
        items, options, attributes = state
        vars(self).update(attributes)
        self._initialize(items, **options)


def convert_to_1d_array(values: ArrayLike | Iterable[object], name: str) -> NDArray[Any]:
    """Return `values` as a 1-D array, without coercing items of mixed types to one type."""
    if not hasattr(values, "__array__"):
        items: list[Any] = list(values)  # type: ignore[arg-type]
        item_types = set(map(type, items))
        if item_types == {float} or (item_types == {int} and max(map(abs, items)) < 2**63):
            return np.array(items)
        return np.fromiter(items, object, len(items))
    if (array := np.asarray(values)).ndim != 1:
        raise ValueError(f"{name} must be 1-D; got shape {array.shape}")
    return array


def convert_to_exact_floats(array: NDArray[Any]) -> tuple[Float64Array, bool] | None:
    """Return `array` as float64 and whether its dtype is integer, or None if that is lossy."""
    if array.dtype.kind == "f" and array.dtype.itemsize <= 8:
        if (is_nan := np.isnan(array)).any():
            raise ValueError(f"keys must not be NaN; got NaN at index {is_nan.argmax()}")
    elif array.dtype.kind not in "iu" or not (
        int(array.min(initial=0)) >= -(2**53) and int(array.max(initial=0)) <= 2**53
    ):
        return None
    return np.require(array, np.float64, ["C", "A"]), array.dtype.kind != "f"


def convert_to_items(array: NDArray[Any]) -> list[Any]:
    """Return Python scalars, except for dates and durations, which `tolist` may convert to int."""
    return list(array if array.dtype.kind in "mM" else array.tolist())
