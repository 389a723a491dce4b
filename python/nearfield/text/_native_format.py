"""The native format of text models: a JSON header and raw arrays. See docs/formats.md."""

import json
import math
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._files import is_compressed, open_input, open_output
from ._binary_reader import read_array, read_values, validate_finite

MAGIC = b"\x89NFIELD\n"
VERSION = 1
PREAMBLE_FORMAT = "<8sIII"  # the magic, the version, and the header's length and CRC-32
ALIGNMENT = 64
DTYPES = ("<f4", "<i4", "<i8", "|u1")


class Content(NamedTuple):
    """A serialized model as plain data. Native files and pickles both store it."""

    fields: dict[str, Any]
    arrays: dict[str, NDArray[Any]]

    def get_array(self, name: str, dtype: type, *shape: int | None) -> NDArray[Any]:
        """Return the array `name` after checking its dtype and shape. None matches any length."""
        array = self.arrays[name]
        if array.dtype != dtype or array.ndim != len(shape):
            raise ValueError(
                f"the array {name!r} must be {len(shape)}-dimensional {np.dtype(dtype)}; "
                f"got {array.ndim}-dimensional {array.dtype}"
            )
        if any(
            expected not in (None, size) for expected, size in zip(shape, array.shape, strict=True)
        ):
            raise ValueError(f"the array {name!r} must have shape {shape}; got {array.shape}")
        return array


def check_version(version: int) -> None:
    if version != VERSION:
        raise ValueError(
            f"the model has format version {version}, but only {VERSION} is supported; "
            "upgrade nearfield"
        )


@contextmanager
def translate_load_errors(path: Path) -> Iterator[None]:
    """Translate any error caused by invalid file content to a ValueError that names `path`."""
    try:
        yield
    except (ValueError, TypeError, LookupError, OverflowError, RecursionError) as error:
        if str(error).startswith(str(path)):
            raise
        reason = f"the entry {error} is missing" if isinstance(error, KeyError) else error
        raise ValueError(f"{path} cannot be loaded: {reason}") from None


def read_magic(path: Path) -> bytes:
    with open_input(path) as file:
        return file.read(len(MAGIC))


def write_native(path: Path, content: Content) -> None:
    arrays = {name: np.ascontiguousarray(array) for name, array in content.arrays.items()}
    entries = [
        {
            "name": name,
            "dtype": array.dtype.str,
            "shape": array.shape,
            "crc32": _compute_crc32(array),
        }
        for name, array in arrays.items()
    ]
    header = json.dumps(
        {"fields": content.fields, "arrays": entries}, default=_convert_to_json
    ).encode()
    with open_output(path) as file:
        position = file.write(
            struct.pack(PREAMBLE_FORMAT, MAGIC, VERSION, len(header), zlib.crc32(header))
        )
        position += file.write(header)
        for array in arrays.values():
            position += file.write(bytes(-position % ALIGNMENT)) + file.write(_view_bytes(array))


def _view_bytes(array: NDArray[Any]) -> memoryview:
    return array.reshape(-1).view(np.uint8).data


def _compute_crc32(array: NDArray[Any]) -> int:
    return zlib.crc32(_view_bytes(array))


def _convert_to_json(value: object) -> object:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    raise ValueError(f"{value!r} cannot be saved; labels must be strings or numbers")


def read_text_model(path: Path, *, mmap: bool = False) -> Content:
    """Return `read_native(path)`, or raise ValueError if the file is a saved map."""
    content = read_native(path, mmap=mmap)
    if content.fields.get("kind") == "map":
        raise ValueError("the file is a saved map; use `nearfield predict` or DatasetMap.load")
    return content


def read_native(path: Path, *, mmap: bool = False) -> Content:
    """Read a native file. Call within `translate_load_errors`.

    Memory-mapped arrays are not read, and therefore not validated.
    """
    if mmap and is_compressed(path):
        raise ValueError("a compressed file cannot be memory-mapped")
    with open_input(path) as file:
        magic, version, header_length, checksum = read_values(file, PREAMBLE_FORMAT)
        if magic != MAGIC:
            raise ValueError("the file is not a nearfield model")
        check_version(version)
        header = json.loads(
            _verify_checksum(read_array(file, np.uint8, header_length), checksum).tobytes()
        )
        arrays = {entry["name"]: _read_entry(file, entry, mmap) for entry in header["arrays"]}
        if file.read(1):
            raise ValueError("the file has trailing data after its last array")
    return Content(dict(header["fields"]), arrays)


def _read_entry(file: IO[bytes], entry: dict[str, Any], mmap: bool) -> NDArray[Any]:
    dtype, shape = entry["dtype"], tuple(entry["shape"])
    if dtype not in DTYPES or not all(type(size) is int and size >= 0 for size in shape):
        raise ValueError(f"the header is corrupt: an array has dtype {dtype!r} and shape {shape}")
    if read_array(file, np.uint8, -file.tell() % ALIGNMENT).any():
        raise ValueError("the file is corrupt: the padding before an array is not zero")
    is_mapped = mmap and dtype == "<f4"
    array = read_array(file, dtype, math.prod(shape), mmap=is_mapped).reshape(shape)
    return array if is_mapped else validate_finite(_verify_checksum(array, entry["crc32"]))


def _verify_checksum(array: NDArray[Any], checksum: int) -> NDArray[Any]:
    if (actual := _compute_crc32(array)) != checksum:
        raise ValueError(f"the file is corrupt: a CRC-32 checksum is {actual}; expected {checksum}")
    return array
