import numpy as np
import pytest

from nearfield._dask import split_row_blocks


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("dtype", [float, "U2"])
def test_unknown_chunks_are_split_without_modifying_input(axis, dtype):
    values, mask = np.arange(16).reshape(4, 4).astype(dtype), np.array([True, False, True, True])
    dask_array = pytest.importorskip("dask.array")
    array = dask_array.from_array(values, 2)[
        (slice(None),) * axis + (dask_array.from_array(mask, 2),)
    ]
    blocks, _ = split_row_blocks(array)
    actual = np.concatenate([block.compute() for block in blocks])
    np.testing.assert_array_equal(actual, values.compress(mask, axis))
    assert np.isnan(array.shape[axis])
