import numpy as np
import pytest

from nearfield.text import TextEmbedder
from nearfield.text._digits import find_frequent_numbers, fold_numbers

RNG = np.random.default_rng(0)
LOG_LINES = [
    f"10:{index // 60:02}:{index % 60:02} error {code} after {RNG.integers(10, 100)} ms"
    for index, code in enumerate([403, 404, 500] * 200)
]


def test_codes_are_preserved_and_times_and_quantities_are_folded():
    numbers = find_frequent_numbers(LOG_LINES)
    assert numbers == {"403", "404", "500"}
    assert fold_numbers(["9:41 E404 4040 1.500"], numbers) == ["0:00 E404 0000 0.000"]


@pytest.mark.parametrize(
    ("fold_digits", "folds_codes", "folds_quantities"),
    [("auto", False, True), (True, True, True), (False, False, False)],
)
def test_fold_digits_selects_the_numbers_to_fold(fold_digits, folds_codes, folds_quantities):
    model = TextEmbedder(8, method="lsa", fold_digits=fold_digits).fit(LOG_LINES)
    assert np.allclose(*model.transform(["error 403", "error 404"])) == folds_codes
    assert np.allclose(*model.transform(["after 21 ms", "after 37 ms"])) == folds_quantities
