"""Training examples for relation extraction, from a table of known facts (Mintz et al. 2009)."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import permutations
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from ..text._corpus import as_texts
from ..text._tokens import FIRST_WORD_TOKENIZER, tokenize

if TYPE_CHECKING:
    import pandas as pd

EntityName = tuple[str, ...]  # an entity's tokens

HEAD_MASK, TAIL_MASK = "__head__", "__tail__"
MAX_MENTIONS = 32  # a sentence with more entities is an enumeration, with uninformative pairs


class DistantLabels(NamedTuple):
    """The result of `distant_labels`, as parallel lists with one element per example.

    `texts` and `labels` can be passed to `TextClassifier.fit`.

    Attributes
    ----------
    texts : list of str
        The sentence's tokens, with the two entities replaced by "__head__" and "__tail__".
    labels : list
        The relation, or `negative_label`.
    sentences : list of int
        The index of the sentence in the input.
    pairs : list of (str, str)
        The head and tail entities, as spelled in `facts`.
    """

    texts: list[str]
    labels: list[Any]
    sentences: list[int]
    pairs: list[tuple[str, str]]


def distant_labels(
    facts: "pd.DataFrame | Iterable[Sequence[object]]",
    sentences: Iterable[str],
    *,
    negative_label: object = "none",
) -> DistantLabels:
    """Label each sentence that mentions both entities of a known fact with that fact's relation.

    Entity names match whole words, ignoring case and punctuation, and the longest match is used.
    They are masked in the result, so that a classifier learns the context rather than the names.
    The labels are noisy: a sentence may mention both entities without expressing the relation.

    Parameters
    ----------
    facts : DataFrame or iterable of (head, tail, relation)
        A DataFrame has columns with those names, or exactly three columns in that order. A pair
        with several relations yields one example per relation.
    sentences : iterable of str
        The sentences to label. A sentence that mentions more than 32 entities is skipped.
    negative_label : object, default="none"
        The label for two known entities that no fact relates. None omits such examples.

    Returns
    -------
    DistantLabels
        The training examples.

    Examples
    --------
    >>> facts = [("Paris", "France", "capital_of")]
    >>> distant_labels(facts, ["France's capital is Paris."])[:2]
    (['__tail__ s capital is __head__'], ['capital_of'])
    """
    spellings, relations = _parse_facts(facts)
    name_lengths: dict[str, list[int]] = defaultdict(list)  # descending, by first token
    for first_token, length in sorted({(name[0], len(name)) for name in spellings}, reverse=True):
        name_lengths[first_token].append(length)

    examples: list[tuple[str, object, int, tuple[str, str]]] = []
    for index, sentence in enumerate(as_texts(sentences, "sentences")):
        if not isinstance(sentence, str):
            raise TypeError(f"sentences[{index}] must be a string; got {sentence!r}")
        segments = _segment_entities(_split_tokens(sentence), spellings, name_lengths)
        mentioned = list(
            dict.fromkeys(segment for segment in segments if isinstance(segment, tuple))
        )
        for head, tail in permutations(mentioned if len(mentioned) <= MAX_MENTIONS else (), 2):
            labels = relations.get((head, tail), [])
            is_unrelated = not labels and (tail, head) not in relations
            if (
                is_unrelated
                and negative_label is not None
                and mentioned.index(head) < mentioned.index(tail)
            ):
                labels = [negative_label]
            for label in labels:
                masks = {head: HEAD_MASK, tail: TAIL_MASK}
                words = (
                    segment if isinstance(segment, str) else masks.get(segment) or " ".join(segment)
                    for segment in segments
                )
                examples.append((" ".join(words), label, index, (spellings[head], spellings[tail])))
    return DistantLabels._make([example[field] for example in examples] for field in range(4))


def _split_tokens(text: str) -> list[str]:
    # A segmenter can split a name differently in a sentence than alone, and so miss the mention.
    return tokenize(text, FIRST_WORD_TOKENIZER)


def _parse_facts(
    facts: "pd.DataFrame | Iterable[Sequence[object]]",
) -> tuple[dict[EntityName, str], dict[tuple[EntityName, EntityName], list[object]]]:
    if hasattr(facts, "itertuples"):
        frame: pd.DataFrame = facts
        columns = ["head", "tail", "relation"]
        frame = frame[columns] if set(columns) <= set(frame.columns) else frame
        facts = frame.itertuples(index=False)
    spellings: dict[EntityName, str] = {}
    relations: dict[tuple[EntityName, EntityName], list[object]] = {}
    for index, fact in enumerate(facts):
        if isinstance(fact, str) or len(fact) != 3:
            raise ValueError(f"facts[{index}] must be (head, tail, relation); got {fact!r}")
        *entities, relation = fact
        head, tail = (
            tuple(_split_tokens(entity)) if isinstance(entity, str) else () for entity in entities
        )
        if not head or not tail or relation is None or str(relation) in ("nan", "<NA>"):
            raise ValueError(
                f"facts[{index}] lacks an entity name or a relation; got {tuple(fact)!r}"
            )
        for name, spelling in zip((head, tail), entities, strict=True):
            spellings.setdefault(name, cast(str, spelling))
        if relation not in relations.setdefault((head, tail), []):
            relations[head, tail].append(relation)
    return spellings, relations


def _segment_entities(
    tokens: list[str], names: dict[EntityName, str], name_lengths: dict[str, list[int]]
) -> list[str | EntityName]:
    """Return `tokens`, with the tokens of each entity name grouped into one tuple."""
    segments: list[str | EntityName] = []
    offset = 0
    while offset < len(tokens):
        ngrams = (
            tuple(tokens[offset : offset + length])
            for length in name_lengths.get(tokens[offset], ())
        )
        name = next((ngram for ngram in ngrams if ngram in names), None)
        segments.append(name or tokens[offset])
        offset += len(name) if name else 1
    return segments
