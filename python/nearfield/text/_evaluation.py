"""Word similarity and analogy benchmarks for word vectors. Both are case-insensitive."""

import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

import numpy as np

from .._files import FilePath, open_text_input
from .._types import Float32Array
from ._search import compute_inverse_norms, find_most_similar_rows, normalize_rows

CANDIDATE_COUNT = 8  # enough to skip the question's three input words in all their case variants
RATING_COLUMN_PATTERN = re.compile(
    r"sim|score|rating|relat|human|mean|avg|average|gold|value|label|judg", re.I
)


class SimilarityScore(NamedTuple):
    """The correlation of cosine similarities with the ratings of word pairs.

    Attributes
    ----------
    spearman : float
        Spearman's rank correlation coefficient.
    pearson : float
        Pearson's correlation coefficient.
    pairs : int
        The number of evaluated pairs.
    skipped : int
        The number of pairs that were skipped because of unknown words.
    """

    spearman: float
    pearson: float
    pairs: int
    skipped: int


class AnalogyScore(NamedTuple):
    """The accuracy of word vectors on analogy questions.

    Attributes
    ----------
    accuracy : float
        The fraction of evaluated questions that were answered correctly.
    questions : int
        The number of evaluated questions.
    skipped : int
        The number of questions that were skipped because of unknown words.
    sections : dict of str to float
        The accuracy of each section.
    """

    accuracy: float
    questions: int
    skipped: int
    sections: dict[str, float]


def _read_data_lines(path: FilePath) -> Iterator[tuple[int, str]]:
    """Yield each line with its line number, skipping comments and blank lines."""
    with open_text_input(Path(path)) as file:
        for line_number, line in enumerate(map(str.strip, file), 1):
            if line and not line.startswith("#"):
                yield line_number, line


def _split_pair_fields(line: str) -> list[str]:
    """Split `line` at tabs if it has any, else at commas if it has two, else at white space."""
    separator = "\t" if "\t" in line else "," if line.count(",") == 2 else None
    return [field.strip() for field in line.split(separator)]


def _is_header(fields: list[str]) -> bool:
    """Return whether `fields` are column names. A pair rated "n/a" must not be skipped as one."""
    if len(fields) != 3 or not fields[2][:1].isalpha():
        return False
    has_numbered_columns = (fields[0][-1:], fields[1][-1:]) == ("1", "2")
    return bool(RATING_COLUMN_PATTERN.match(fields[2])) or has_numbered_columns


def _fold_case(word: str) -> str:
    return normalize("NFC", word.casefold())


def is_analogy_file(path: FilePath) -> bool:
    """Return whether the first line is an analogy section or question, not a pair or header."""
    for _, line in _read_data_lines(path):
        return line.startswith(":") or (
            len(line.split()) == 4 and len(_split_pair_fields(line)) != 3
        )
    raise ValueError(f"{path} is empty")


def _build_word_index(words: list[str]) -> dict[str, int]:
    """Map each case-folded word to the index of its first occurrence."""
    return {_fold_case(words[index]): index for index in reversed(range(len(words)))}


def score_similarity(words: list[str], matrix: Float32Array, path: FilePath) -> SimilarityScore:
    from scipy.stats import pearsonr, spearmanr

    word_indices = _build_word_index(words)
    pairs, ratings = [], []
    for record_index, (line_number, line) in enumerate(_read_data_lines(path)):
        fields = _split_pair_fields(line)
        try:
            first, second, rating = fields
            if not math.isfinite(value := float(rating)):
                raise ValueError
        except ValueError:
            if record_index == 0 and _is_header(fields):
                continue
            hint = "; if it is a header, start it with #" if record_index == 0 else ""
            raise ValueError(
                f"line {line_number} of {path} must contain two words and a rating{hint}"
            ) from None
        pairs.append([word_indices.get(_fold_case(word), -1) for word in (first, second)])
        ratings.append(value)
    indices = np.array(pairs, int).reshape(-1, 2)
    is_known = (indices >= 0).all(axis=1)
    known_ratings = np.array(ratings)[is_known]
    if len(set(known_ratings)) < 2:
        raise ValueError(f"too few of the {len(pairs):,} pairs in {path} have known words")
    left, right = (normalize_rows(matrix[column]) for column in indices[is_known].T)
    cosines = np.einsum("ij,ij->i", left, right)
    spearman, pearson = (
        float(correlate(cosines, known_ratings)[0]) for correlate in (spearmanr, pearsonr)
    )
    return SimilarityScore(spearman, pearson, len(known_ratings), int((~is_known).sum()))


def score_analogies(words: list[str], matrix: Float32Array, path: FilePath) -> AnalogyScore:
    word_indices = _build_word_index(words)
    questions, sections, section, skipped_count = [], [], "", 0
    for line_number, line in _read_data_lines(path):
        if line.startswith(":"):
            section = line[1:].strip()
        elif len(fields := _fold_case(line).split()) != 4:
            raise ValueError(f"line {line_number} of {path} must be four words or ': section'")
        elif all(field in word_indices for field in fields):
            questions.append([word_indices[field] for field in fields])
            sections.append(section)
        else:
            skipped_count += 1
    if not questions:
        raise ValueError(f"none of the {skipped_count:,} questions in {path} has four known words")

    question_indices = np.array(questions)
    a, b, c = (normalize_rows(matrix[column]) for column in question_indices.T[:3])
    candidates, _ = find_most_similar_rows(
        matrix, compute_inverse_norms(matrix), b - a + c, min(CANDIDATE_COUNT, len(words))
    )
    candidates = np.array([word_indices[_fold_case(word)] for word in words])[candidates]
    is_allowed = (candidates[:, :, None] != question_indices[:, None, :3]).all(axis=2)
    predictions = candidates[np.arange(len(candidates)), is_allowed.argmax(axis=1)]
    is_correct = predictions == question_indices[:, 3]
    section_names = np.array(sections)
    section_accuracies = {
        name: float(is_correct[section_names == name].mean()) for name in dict.fromkeys(sections)
    }
    return AnalogyScore(
        float(is_correct.mean()), len(is_correct), skipped_count, section_accuracies
    )
