"""Replays the fuzzer's seeds and regression inputs."""

import pytest

from fuzzing.targets import REGRESSIONS, TARGETS, try_load_model
from nearfield.text import TextClassifier, WordVectors


@pytest.mark.parametrize("path", sorted(REGRESSIONS.glob("*/*")), ids=lambda path: path.name)
def test_fuzz_target_passes_on_regression_input(path):
    TARGETS[path.parent.name].check_input(path.read_bytes())


@pytest.mark.parametrize("name", TARGETS)
def test_fuzz_seeds_are_valid(name):
    for seed in TARGETS[name].make_seeds():
        TARGETS[name].check_input(seed)
        if model_class := {"vectors": WordVectors, "fasttext": TextClassifier}.get(name):
            assert try_load_model(model_class, seed) is not None
