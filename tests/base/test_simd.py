import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import nearfield
from base.subprocess_cases import print_knn_graph_error, print_simd_level
from helpers import format_call, run_python

TEST_DIRECTORY = Path(__file__).parents[1]
LEVELS = ["baseline", "avx2", "avx512"]
LOWER_LEVELS = LEVELS[: LEVELS.index(nearfield.simd_level())]


@pytest.mark.simd
@pytest.mark.parametrize("level", LOWER_LEVELS)
def test_kernel_tests_pass_at_each_lower_simd_level(level):
    assert run_python(format_call(print_simd_level), NEARFIELD_SIMD=level) == level
    # Collecting the other modules would take longer than most of these tests.
    paths = [
        path
        for path in sorted(TEST_DIRECTORY.glob("*/test_*.py"))
        if re.search(r"mark\.kernels", path.read_text("utf-8"))
    ]
    process = subprocess.run(
        [sys.executable, "-m", "pytest", "-qx", "-m", "kernels", "-p", "no:cacheprovider", *paths],
        cwd=TEST_DIRECTORY.parent,
        env={**os.environ, "NEARFIELD_SIMD": level},
        capture_output=True,
        text=True,
    )
    assert process.returncode == 0, process.stdout


def test_unknown_simd_level_error_lists_valid_levels():
    code = format_call(print_knn_graph_error)
    assert "baseline, avx2 or avx512" in run_python(code, NEARFIELD_SIMD="sse9")
