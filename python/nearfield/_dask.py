"""Block-wise processing of Dask collections. Dask is imported only if an input is one."""

import sys
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

import numpy as np

Method = TypeVar("Method", bound=Callable[..., Any])


def is_dask(X: object) -> bool:
    return "dask" in sys.modules and type(X).__module__.startswith("dask")


def split_row_blocks(X: Any) -> tuple[list[Any], tuple[int, ...]]:
    """Return the non-empty row blocks of `X` as delayed objects, and their row counts."""
    if hasattr(X, "map_partitions"):
        blocks, lengths = X.to_delayed(), X.map_partitions(len).compute()
    else:
        if np.isnan(X.shape).any():
            X = X.copy().compute_chunk_sizes()  # compute_chunk_sizes mutates its array
        X = X.rechunk(dict.fromkeys(range(1, X.ndim), -1))
        blocks, lengths = X.to_delayed().ravel(), X.chunks[0]
    nonempty = [
        (block, int(length)) for block, length in zip(blocks, lengths, strict=True) if length
    ]
    if not nonempty:
        raise ValueError("X has no rows")
    return [block for block, _ in nonempty], tuple(length for _, length in nonempty)


def _call_method(
    model: object, name: str, rows: object, args: tuple[object, ...], kwargs: dict[str, object]
) -> Any:
    return getattr(model, name)(rows, *args, **kwargs)


def _get_first_row(block: Any) -> Any:
    return block[:1]


def support_dask(method: Method) -> Method:
    """Decorate a fitted model's method to map a Dask collection to lazy Dask arrays."""

    @wraps(method)
    def dispatch(self: Any, *args: Any, **kwargs: Any) -> Any:
        if not args or not is_dask(args[0]):
            return method(self, *args, **kwargs)
        from copy import copy

        from dask import array, delayed

        blocks, lengths = split_row_blocks(args[0])
        # A call on one row determines the shapes and dtypes, and builds any lazy index once.
        probe = method(self, delayed(_get_first_row)(blocks[0]).compute(), *args[1:], **kwargs)
        # Copy the model, so that refitting it cannot change a result that is not yet computed.
        model = delayed(copy(self), traverse=False)
        results = [
            delayed(_call_method)(model, method.__name__, block, args[1:], kwargs)
            for block in blocks
        ]

        def concatenate_blocks(parts: list[Any], template: object) -> Any:
            if not isinstance(template, np.ndarray):
                raise TypeError(
                    f"{method.__name__} must return an ndarray to support Dask input; "
                    f"got {type(template).__name__}"
                )
            shapes = ((length, *template.shape[1:]) for length in lengths)
            pairs = zip(parts, shapes, strict=True)
            return array.concatenate([array.from_delayed(*pair, template.dtype) for pair in pairs])

        if not isinstance(probe, tuple):
            return concatenate_blocks(results, probe)
        outputs = [
            concatenate_blocks([result[index] for result in results], template)
            for index, template in enumerate(probe)
        ]
        return getattr(probe, "_make", tuple)(outputs)

    return cast(Method, dispatch)
