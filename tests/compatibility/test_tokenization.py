"""Text models that were saved without a segmenter keep their tokenization."""

import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest

from nearfield.text import TextClassifier, Word2Vec, WordVectors

ARCHIVE = Path(__file__).parent / "fixtures" / "tokenization-v1.zip"
TEXTS = ["快递包裹物流", "コーヒーと牛乳をください", "배송이 택배를", "อาหารอร่อย 🇹🇭"]

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    """The models, which were fitted to TEXTS, and their results on TEXTS at that time."""
    directory = tmp_path_factory.mktemp("models")
    with zipfile.ZipFile(ARCHIVE) as archive:
        archive.extractall(directory)
    return directory


@pytest.mark.parametrize(
    ("name", "method"),
    [("embedder", "transform"), ("topics", "transform"), ("classifier", "predict_proba")],
)
def test_pickle_reproduces_saved_result(directory, name, method):
    model = pickle.loads((directory / f"{name}.pickle").read_bytes())
    for copy in model, pickle.loads(pickle.dumps(model)):
        actual = getattr(copy, method)(TEXTS)
        np.testing.assert_allclose(actual, np.load(directory / f"{name}.npy"), atol=1e-4)


def test_native_classifier_reproduces_saved_result_after_resaving(directory, tmp_path):
    TextClassifier.load(directory / "classifier.nf").save(tmp_path / "copy.nf")
    actual = TextClassifier.load(tmp_path / "copy.nf").predict_proba(TEXTS)
    np.testing.assert_allclose(actual, np.load(directory / "classifier.npy"), atol=1e-4)


def test_word2vec_continues_training_with_saved_tokenizer(directory, tmp_path):
    Word2Vec.load(directory / "word2vec.nf").save(tmp_path / "copy.nf")
    model = Word2Vec.load(tmp_path / "copy.nf")
    words = model.vectors_.words
    assert "快" in words
    assert model.partial_fit(TEXTS).vectors_.words == words
    assert WordVectors.load(directory / "word2vec.nf").tokenizer == "words_v1"
