"""Pickles that a release wrote load through `pickle.load`, and give the results of that release."""

import inspect
import json
import pickle
import zipfile
from functools import cache
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

import nearfield
from pickle_cases import CASES, LARGE_X, flatten_result

ARCHIVES = sorted((Path(__file__).parent / "fixtures").glob("pickles-*.zip"))
UNRELEASED_CLASSES = {
    "ClusterDescription",
    "DatasetMap",
    "Leiden",
    "MultilevelClustering",
    "SentenceEncoder",
}

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@cache
def read_results(path):
    with zipfile.ZipFile(path) as archive:
        return json.loads(archive.read("results.json"))


def load_fixture(path, name):
    with zipfile.ZipFile(path) as archive, archive.open(f"{name}.pickle") as file:
        return pickle.load(file)


for_each_fixture = pytest.mark.parametrize(
    ("path", "name"),
    [
        pytest.param(path, name, id=f"{path.stem}-{name}")
        for path in ARCHIVES
        for name in read_results(path)
    ],
)


def split_result(values):
    numbers = [value for value in values if not isinstance(value, str)]
    return np.array(numbers, float), [value for value in values if isinstance(value, str)]


@for_each_fixture
def test_fixture_reproduces_the_released_result(path, name):
    instance, case = load_fixture(path, name), CASES[name]
    assert type(instance).__name__ == name.partition("-")[0]
    expected_numbers, expected_strings = split_result(read_results(path)[name])
    tolerance = case.tolerance * np.nanmax(np.abs(expected_numbers), initial=0)
    # The second instance shows that the migrated state can be pickled again.
    for copy in instance, pickle.loads(pickle.dumps(instance)):
        numbers, strings = split_result(flatten_result(case.use(copy)))
        assert strings == expected_strings
        np.testing.assert_allclose(numbers, expected_numbers, atol=tolerance)


def compare_attributes(loaded, fresh, location):
    """Yield each attribute that only one of the two object graphs has."""
    if isinstance(loaded, dict) and isinstance(fresh, dict):
        pairs = {key: (loaded[key], fresh[key]) for key in loaded.keys() & fresh.keys()}
    elif isinstance(loaded, list | tuple) and isinstance(fresh, list | tuple):
        pairs = dict(enumerate(zip(loaded, fresh, strict=False)))
    elif type(loaded).__module__.startswith("nearfield") and type(loaded) is type(fresh):
        old, new = getattr(loaded, "__dict__", {}), getattr(fresh, "__dict__", {})
        yield from (f"{location}.{name} is obsolete" for name in old.keys() - new.keys())
        yield from (f"{location}.{name} is missing" for name in new if not hasattr(loaded, name))
        pairs = {name: (old[name], new[name]) for name in old.keys() & new.keys()}
    else:
        return
    for key, pair in pairs.items():
        if pair[0] is not pair[1] and key not in ("parent", "_parent"):
            yield from compare_attributes(*pair, f"{location}.{key}")


@for_each_fixture
def test_fixture_has_the_attributes_of_a_new_instance(path, name):
    """A renamed attribute without a migration loads silently, and fails only when it is used."""
    fresh = pickle.loads(pickle.dumps(CASES[name].build()))
    assert list(compare_attributes(load_fixture(path, name), fresh, name)) == []


def test_index_fixture_has_links():
    """A small index is a plain scan, and would not exercise the saved graph."""
    assert len(pickle.dumps(load_fixture(ARCHIVES[0], "NearestNeighbors"))) > 3 * LARGE_X.nbytes


def test_every_public_class_has_a_case():
    topics = [
        import_module(f"nearfield.{name}")
        for name in dir(nearfield)
        if name.islower() and name not in ("__version__", "simd_level")
    ]
    classes = {
        name for topic in topics for name in topic.__all__ if inspect.isclass(getattr(topic, name))
    }
    assert classes - UNRELEASED_CLASSES == {name.partition("-")[0] for name in CASES}
