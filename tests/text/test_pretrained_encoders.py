"""Real models, which these tests download."""

import gzip

import numpy as np
import pytest
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier

from encoder_models import ReferenceBert, compute_cosines
from helpers import get_data_path
from nearfield.text import SentenceEncoder
from nearfield.workflow import DatasetMap

pytestmark = pytest.mark.pretrained


def load_texts(name, row_count):
    with gzip.open(get_data_path(f"texts/{name}.tsv.gz"), "rt", encoding="utf-8") as file:
        rows = [line.rstrip("\n").split("\t") for line in file][:row_count]
    return [text for _, text in rows], [label for label, _ in rows]


@pytest.mark.parametrize(
    ("model", "collection"),
    [
        ("all-MiniLM-L6-v2", "banking77"),
        ("all-MiniLM-L12-v2", "banking77"),
        ("paraphrase-multilingual-MiniLM-L12-v2", "thucnews"),
        ("intfloat/e5-small-v2", "banking77"),
    ],
)
def test_vectors_match_float32_model(model, collection):
    texts, encoder = load_texts(collection, 200)[0], SentenceEncoder(model)
    loaded, directory, _ = encoder._load_model()
    bert = ReferenceBert(directory)
    expected = [bert.compute_states(loaded.tokenizer.encode(text).ids).mean(0) for text in texts]
    cosines = compute_cosines(encoder.transform(texts), expected)
    assert cosines.mean() > 0.997
    assert cosines.min() > 0.99


def test_similarities_match_sentence_transformers_manual():
    """The quick start of sentence-transformers prints these values for all-MiniLM-L6-v2."""
    texts = ["The weather is lovely today.", "It's so sunny outside!", "He drove to the stadium."]
    vectors = SentenceEncoder().transform(texts)
    actual = (vectors @ vectors.T)[np.triu_indices(3, 1)]
    np.testing.assert_allclose(actual, [0.6660, 0.1046, 0.1411], atol=0.01)


@pytest.mark.parametrize(
    ("collection", "model"), [("banking77", "all-MiniLM-L6"), ("thucnews", "multilingual")]
)
def test_automatic_encoder_improves_neighbors(collection, model, monkeypatch, capsys):
    monkeypatch.delenv("NEARFIELD_ENCODER")
    texts, labels = load_texts(collection, 1500)
    scores = [
        cross_val_score(KNeighborsClassifier(10), dataset_map.fit(texts).features_, labels, cv=2)
        for dataset_map in (DatasetMap(encoder=None), DatasetMap(verbose=True))
    ]
    assert scores[1].mean() > scores[0].mean() + 0.05
    assert model in capsys.readouterr().err
