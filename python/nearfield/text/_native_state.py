"""Nested dicts, lists and arrays in the native format."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._native_format import Content

State = dict[str, Any]

DTYPES = ("|b1", "|i1", "|u1", "<i2", "<u2", "<i4", "<u4", "<i8", "<u8", "<f2", "<f4", "<f8")


def pack_state(state: State) -> Content:
    """Return `state` with each array replaced by {"$array": name, "dtype": ..., "shape": ...}.

    Arrays are stored as bytes, since their types and infinite values are not those of text models.
    User-defined names must be values, never keys.
    """
    arrays: dict[str, NDArray[Any]] = {}

    def pack(value: object) -> object:
        if isinstance(value, np.ndarray):
            array = np.asarray(value, value.dtype.newbyteorder("<"), order="C")
            if array.dtype.str not in DTYPES:
                raise ValueError(f"an array of dtype {array.dtype} cannot be saved")
            name = str(len(arrays))
            arrays[name] = array.reshape(-1).view(np.uint8)
            return {"$array": name, "dtype": array.dtype.str, "shape": array.shape}
        if isinstance(value, dict):
            return {key: pack(item) for key, item in value.items()}
        return list(map(pack, value)) if isinstance(value, list | tuple) else value

    return Content({key: pack(value) for key, value in state.items()}, arrays)


def unpack_state(content: Content) -> State:
    def unpack(value: object) -> object:
        if not isinstance(value, dict):
            return list(map(unpack, value)) if isinstance(value, list) else value
        if "$array" not in value:
            return {key: unpack(item) for key, item in value.items()}
        if value["dtype"] not in DTYPES:
            raise ValueError(f"an array has the unsupported dtype {value['dtype']!r}")
        data = content.get_array(value["$array"], np.uint8, None)
        return data.view(value["dtype"]).reshape(value["shape"])

    return {key: unpack(value) for key, value in content.fields.items()}


def get_array(state: State, name: str, kinds: str, *shape: int | None) -> NDArray[Any]:
    """Return the finite array `name`, whose dtype is of one of `kinds`. None matches any length."""
    array = state[name]
    if not (
        isinstance(array, np.ndarray)
        and array.dtype.kind in kinds
        and array.ndim == len(shape)
        and all(length in (None, actual) for length, actual in zip(shape, array.shape, strict=True))
    ):
        raise ValueError(f"the entry {name!r} must be an array of kind {kinds!r} and shape {shape}")
    if array.size and not np.isfinite([array.min(), array.max()]).all():
        raise ValueError(f"the entry {name!r} contains NaN or infinity")
    return array
