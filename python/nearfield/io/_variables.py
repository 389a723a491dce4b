"""The named columns of a matrix that is read on demand."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from .._types import DataMatrix


class Variables(NamedTuple):
    names: list[str]
    iterate_blocks: Callable[[], Iterator[DataMatrix]]  # consecutive rows, dense or sparse
