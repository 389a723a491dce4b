"""Composition of distinct names, from keywords and traits, for the clusters of a hierarchy."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, count, islice

import numpy as np

from .._types import IndexArray
from ..text._keywords import Keyword, KeywordExtractor
from ._column_selection import ColumnSelection
from ._marker_variables import rank_markers
from ._traits import rank_traits
from ._typical_rows import group_rows

MIN_EFFECT_SIZE = 0.5  # in standard deviations
MIN_EFFECT_SIZE_WITH_KEYWORDS = 1.5  # such a trait nearly separates the cluster from the rest
MIN_TIEBREAKER_EFFECT_SIZE = 0.2
MAX_TERMS = 3
MAX_NAME_LENGTH = 60  # in characters; the first term and tiebreakers can exceed it
MAX_TIEBREAKERS = 2
TIEBREAKER_CANDIDATE_COUNT = 8
SEPARATOR = ", "
WHOLE_TABLE_NAME = "all rows"

Traits = list[tuple[float, str]]


@dataclass
class _Name:
    terms: list[str]
    tiebreakers: Iterator[str] = field(default_factory=lambda: iter(()))
    is_inherited: bool = False


def name_levels(columns: ColumnSelection, levels: Sequence[IndexArray]) -> list[list[str]]:
    """Return the names of nested `levels`, coarse to fine. A label without rows has no name."""
    texts = columns.texts
    extractor = None if texts is None else KeywordExtractor(texts, levels[-1], columns.n_jobs)
    level_names: list[list[_Name]] = []
    parent_labels = np.zeros_like(levels[0])
    level_traits = (
        (rank_traits(columns, labels) for labels in levels)
        if columns.variables is None
        else rank_markers(columns.variables, levels)
    )
    for labels, ranked_traits in zip(levels, level_traits, strict=True):
        groups, parent_sizes = group_rows(labels), np.bincount(parent_labels)
        parents = np.array([parent_labels[rows[0]] if len(rows) else 0 for rows in groups])
        keywords = extractor.rank_keywords(labels, parents) if extractor else None
        traits = _demote_common_traits(ranked_traits, parents)
        names: dict[int, _Name] = {}
        for label, rows in enumerate(groups):
            if level_names and len(rows) == parent_sizes[parents[label]]:
                names[label] = _Name(level_names[-1][parents[label]].terms, is_inherited=True)
            elif len(rows):
                cluster_keywords = keywords[label] if keywords else iter(())
                if len(rows) == len(labels):
                    terms = _compose_name(cluster_keywords, [], iter(())).terms
                    names[label] = _Name(terms or [WHOLE_TABLE_NAME])
                else:
                    medians = _describe_medians(columns, rows, traits[label])
                    names[label] = _compose_name(cluster_keywords, traits[label], medians)
        _make_distinct(list(names.values()))
        level_names.append([names.get(label, _Name([])) for label in range(len(groups))])
        parent_labels = labels
    return [[SEPARATOR.join(name.terms) for name in names] for names in level_names]


def _demote_common_traits(traits: Sequence[Traits], parents: IndexArray) -> list[Traits]:
    """Move the traits that all siblings have after the other strong traits, except the first."""
    sibling_counts = np.bincount(parents)
    trait_counts = Counter(
        (parent, text)
        for parent, cluster_traits in zip(parents.tolist(), traits, strict=True)
        for effect_size, text in cluster_traits
        if effect_size >= MIN_EFFECT_SIZE
    )
    reordered = []
    for parent, cluster_traits in zip(parents.tolist(), traits, strict=True):
        is_demoted = {
            text: effect_size < MIN_EFFECT_SIZE
            or trait_counts[parent, text] == sibling_counts[parent]
            for effect_size, text in cluster_traits
        }
        later_traits = sorted(cluster_traits[1:], key=lambda trait: is_demoted[trait[1]])
        reordered.append(cluster_traits[:1] + later_traits)
    return reordered


def _describe_medians(columns: ColumnSelection, rows: IndexArray, traits: Traits) -> Iterator[str]:
    """Yield the median in `rows` of the number columns, starting with those of strong traits."""
    descriptions = [text for _, text in traits]

    def get_trait_rank(name: str) -> int:
        ranks = (rank for rank, text in enumerate(descriptions) if name in text)
        return next(ranks, len(descriptions))

    for name in sorted(columns.get_names("number"), key=get_trait_rank):
        if np.isfinite(median := columns.values[name].iloc[rows].dropna().quantile()):
            digit_count = max(3, len(f"{abs(median):.0f}"))
            yield f"{name} around {median:.{digit_count}g}"


def _compose_name(keywords: Iterator[Keyword], traits: Traits, medians: Iterator[str]) -> _Name:
    top_keywords = list(islice(keywords, MAX_TERMS))
    words = [keyword.text for keyword in top_keywords if keyword.is_strong]
    min_effect_size = MIN_EFFECT_SIZE_WITH_KEYWORDS if words else MIN_EFFECT_SIZE
    strong_traits = [text for effect_size, text in traits if effect_size >= min_effect_size]
    terms = _limit_length(words) + strong_traits[:1] if words else _limit_length(strong_traits)
    other_terms = chain(
        (keyword.text for keyword in chain(top_keywords, keywords)),
        (text for effect_size, text in traits if effect_size >= MIN_TIEBREAKER_EFFECT_SIZE),
    )
    unused_terms = (term for term in other_terms if term not in terms)
    tiebreakers = chain(
        islice(unused_terms, TIEBREAKER_CANDIDATE_COUNT),
        islice(medians, TIEBREAKER_CANDIDATE_COUNT),
    )
    return _Name(terms or list(islice(tiebreakers, 1)), tiebreakers)


def _limit_length(terms: list[str]) -> list[str]:
    terms = terms[:MAX_TERMS]
    while len(terms) > 1 and len(SEPARATOR.join(terms)) > MAX_NAME_LENGTH:
        terms.pop()
    return terms


def _make_distinct(names: list[_Name]) -> None:
    """Extend the names that have the same terms in any order. Inherited names do not change."""
    for _ in range(MAX_TIEBREAKERS):
        equal_names = defaultdict(list)
        for name in names:
            equal_names[frozenset(name.terms)].append(name)
        for group in equal_names.values():
            if len(group) > 1:
                _append_tiebreakers(group)
    used_names: set[str] = set()
    numbered_terms = (f"group {number}" for number in count(1))
    name_counts = Counter(SEPARATOR.join(name.terms) for name in names)
    for name in names:
        text = SEPARATOR.join(name.terms)
        if not name.is_inherited and (not text or name_counts[text] > 1):
            while not text or text in name_counts or text in used_names:
                terms = [*name.terms, next(numbered_terms)]
                text = SEPARATOR.join(terms)
            name.terms = terms
            used_names.add(text)


def _append_tiebreakers(equal_names: list[_Name]) -> None:
    """Append to each name its first tiebreaker that another of `equal_names` lacks."""
    candidates = [list(dict.fromkeys(name.tiebreakers)) for name in equal_names]
    term_counts = Counter(chain.from_iterable(candidates))
    for name, terms in zip(equal_names, candidates, strict=True):
        distinctive_terms = [term for term in terms if term_counts[term] < len(equal_names)]
        name.terms = name.terms + distinctive_terms[:1]
        name.tiebreakers = iter(distinctive_terms[1:])
