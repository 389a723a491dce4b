"""Readers and writers of tables, arrays and edge lists."""

from typing import TYPE_CHECKING

from .._lazy import make_lazy_getattr

if TYPE_CHECKING:
    from ._read import read

__all__ = ["read"]

# This imports pandas and PyArrow.
__getattr__ = make_lazy_getattr(__name__, {"._read": ["read"]})


def __dir__() -> list[str]:
    return __all__
