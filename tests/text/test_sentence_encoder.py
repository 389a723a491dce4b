import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from safetensors.numpy import load_file, save_file
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from encoder_models import (
    END_TOKEN,
    START_TOKEN,
    ReferenceBert,
    compute_cosines,
    tokenize_characters,
    update_json,
    write_json,
    write_tiny_model,
)
from helpers import assert_interruptible, make_topic_texts
from nearfield.text import SentenceEncoder, _sentence_encoder

TEXTS = ["", "a", "top up failed", "where is my card", "z9 " * 8, "the quick brown fox " * 2]


@pytest.fixture
def directory(tmp_path):
    return write_tiny_model(tmp_path / "model")


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    return SentenceEncoder(write_tiny_model(tmp_path_factory.mktemp("model"))).fit()


def compute_states(directory, text):
    return ReferenceBert(directory).compute_states(
        [START_TOKEN, *tokenize_characters(text), END_TOKEN]
    )


def assert_close(actual, expected):
    """Assert a relative error of at most 6%, which is a cosine of 0.998."""
    assert np.linalg.norm(actual - expected) < 0.06 * np.linalg.norm(expected)


@pytest.mark.kernels
@pytest.mark.parametrize(
    ("head_count", "head_size", "intermediate_size"), [(2, 32, 96), (3, 26, 50), (4, 64, 300)]
)
def test_vectors_match_numpy_reference(tmp_path, head_count, head_size, intermediate_size):
    write_tiny_model(tmp_path, head_count, head_size, intermediate_size, is_normalized=False)
    vectors = SentenceEncoder(tmp_path, normalize=False).transform(TEXTS)
    assert vectors.dtype == np.float32
    for text, vector in zip(TEXTS, vectors, strict=True):
        assert_close(vector, compute_states(tmp_path, text).mean(axis=0))


@pytest.mark.kernels
def test_equal_features_and_weights_do_not_overflow_16_bit_sums(directory):
    """After the rotation, every code of both operands has the same sign and magnitude."""
    write_tiny_model(directory, head_count=4, intermediate_size=128)
    tensors, pattern = load_file(directory / "model.safetensors"), np.arange(128) < 16
    tensors["embeddings.LayerNorm.weight"] *= 0.01
    tensors["embeddings.LayerNorm.bias"][:] = pattern
    tensors["encoder.layer.0.attention.self.value.weight"][:] = pattern
    save_file(tensors, directory / "model.safetensors")
    actual = SentenceEncoder(directory).transform(["abc"])[0]
    assert compute_cosines(actual, compute_states(directory, "abc").mean(axis=0)) > 0.999


@pytest.mark.parametrize(
    ("config", "pool"),
    [
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, lambda x: x[0]),
        ({"pooling_mode": "cls"}, lambda x: x[0]),
        ({"pooling_mode_max_tokens": True}, lambda x: x.max(axis=0)),
    ],
)
def test_pooling_follows_model_config(directory, config, pool):
    write_json(directory / "1_Pooling/config.json", config)
    expected = pool(compute_states(directory, "top up"))
    assert_close(SentenceEncoder(directory).encode("top up"), expected / np.linalg.norm(expected))


@pytest.mark.parametrize("is_normalized", [False, True])
@pytest.mark.parametrize("normalize", [False, True])
def test_rows_have_unit_length_if_parameter_or_model_asks(tmp_path, is_normalized, normalize):
    write_tiny_model(tmp_path, is_normalized=is_normalized)
    norms = np.linalg.norm(SentenceEncoder(tmp_path, normalize=normalize).transform(TEXTS), axis=1)
    assert np.allclose(norms, 1) == (is_normalized or normalize)


def test_prompt_is_prepended_and_pooled_as_configured(directory):
    expected = SentenceEncoder(directory).transform(["query top up"])
    assert np.array_equal(
        SentenceEncoder(directory, prompt="query ").transform(["top up"]), expected
    )
    config_path = directory / "config_sentence_transformers.json"
    write_json(config_path, {"prompts": {"query": "query ", "document": ""}})
    assert np.array_equal(
        SentenceEncoder(directory).encode(["top up"], prompt_name="query"), expected
    )
    with pytest.raises(ValueError, match="prompt_name must be one of 'query', 'document'"):
        SentenceEncoder(directory, prompt_name="title").transform(["top up"])
    update_json(config_path, default_prompt_name="query")
    assert np.array_equal(SentenceEncoder(directory).transform(["top up"]), expected)
    update_json(directory / "1_Pooling/config.json", include_prompt=False)
    unprompted = compute_states(directory, "query top up")[6:].mean(axis=0)
    assert_close(
        SentenceEncoder(directory).encode("top up"), unprompted / np.linalg.norm(unprompted)
    )
    with pytest.raises(ValueError, match="prompt has 38 tokens"):
        SentenceEncoder(directory, prompt="a" * 38).transform(["top up"])


def test_long_text_is_mean_of_prompted_chunks_up_to_max_tokens(directory):
    chunks = ["abcde " * 6, "fghij " * 6, "klmno " * 6]
    means = [compute_states(directory, "q " + chunk).mean(axis=0) for chunk in chunks]
    for chunk_count in 2, 3:
        encoder = SentenceEncoder(directory, prompt="q ", max_tokens=30 * chunk_count)
        vectors = encoder.transform(["a", "".join(chunks) + "z" * 10**7, "b"])
        assert compute_cosines(vectors[1], np.mean(means[:chunk_count], axis=0)) > 0.9995
        assert np.array_equal(vectors[[0, 2]], encoder.transform(["a", "b"]))


def test_model_that_lowercases_and_has_float16_weights(directory):
    expected = SentenceEncoder(directory).encode("top up")
    update_json(directory / "sentence_bert_config.json", do_lower_case=True)
    tensors = load_file(directory / "model.safetensors")
    save_file(
        {k: v.astype(np.float16) for k, v in tensors.items()}, directory / "model.safetensors"
    )
    assert_close(SentenceEncoder(directory).encode("TOP UP"), expected)


@pytest.mark.kernels
@given(st.lists(st.text("abc 1é\ud83d", max_size=130), min_size=1, max_size=12), st.integers(1, 3))
def test_vector_has_same_bits_in_any_batch_at_any_thread_count(encoder, texts, n_jobs):
    expected = [encoder.set_params(n_jobs=1).encode(text) for text in texts]
    assert np.array_equal(encoder.set_params(n_jobs=n_jobs).transform(texts), expected)


def test_equal_texts_are_encoded_once_across_blocks(encoder, monkeypatch, capfd):
    expected, encoded, encode_block = encoder.transform(TEXTS), [], SentenceEncoder._encode_block

    def record_block(self, model, texts, *arguments):
        encoded.append(texts)
        return encode_block(self, model, texts, *arguments)

    monkeypatch.setattr(_sentence_encoder, "CHARACTERS_PER_BLOCK", 30)
    monkeypatch.setattr(SentenceEncoder, "_encode_block", record_block)
    assert capfd.readouterr().err == ""
    vectors = encoder.encode(TEXTS * 3, show_progress_bar=True, batch_size=8)
    assert np.array_equal(vectors, np.tile(expected, (3, 1)))
    assert len(encoded) > 2
    assert [text for block in encoded for text in block] == TEXTS
    assert "encoding       100%" in capfd.readouterr().err


def test_input_types(encoder):
    expected = encoder.transform(TEXTS)
    for texts in iter(TEXTS), np.array(TEXTS), pd.Series(TEXTS), pd.DataFrame({"text": TEXTS}):
        assert np.array_equal(encoder.transform(texts), expected)
    assert encoder.transform([]).shape == (0, 64)
    with pytest.raises(TypeError, match="text 1 is None"):
        encoder.transform(["a", None])
    with pytest.raises(TypeError, match=r"pass \[text\]"):
        encoder.transform("a")
    with pytest.raises(TypeError, match="unsupported option 'device'"):
        encoder.encode(TEXTS, device="cuda")


def test_pipeline_pickles_without_the_weights(encoder):
    texts, labels = make_topic_texts(60, topic_count=2, length=6)
    pipeline = make_pipeline(encoder, LogisticRegression(C=100)).fit(texts, labels)
    assert len(pickle.dumps(encoder)) < 1000
    assert pickle.loads(pickle.dumps(pipeline)).score(texts, labels) > 0.9


def test_dask_series_is_encoded_lazily_on_a_cluster(encoder):
    dataframe = pytest.importorskip("dask.dataframe")
    distributed = pytest.importorskip("distributed")
    texts = make_topic_texts(50)[0]
    with distributed.Client(processes=False, dashboard_address=None):
        vectors = encoder.transform(dataframe.from_pandas(pd.Series(texts), npartitions=3))
        assert vectors.numblocks == (3, 1)
        assert np.array_equal(vectors.compute(), encoder.transform(texts))


def test_sigint_interrupts_encoding(tmp_path):
    encoder = SentenceEncoder(write_tiny_model(tmp_path, max_length=4000), max_tokens=10**6).fit()
    texts = [f"{index} " + "abcdefghi " * 20_000 for index in range(100)]
    assert_interruptible(lambda: encoder.transform(texts))


@pytest.mark.parametrize(
    ("file_name", "changes", "message"),
    [
        ("config.json", {"model_type": "mpnet"}, "model_type is 'mpnet'.*encode"),
        ("config.json", {"hidden_act": "relu"}, "hidden_act is 'relu'"),
        ("config.json", {"position_embedding_type": "alibi"}, "position_embedding_type"),
        ("config.json", {"num_hidden_layers": 10**9}, "lacks the tensor encoder.layer.2"),
        ("config.json", {"hidden_size": 128}, r"has shape \(78, 64\)"),
        ("config.json", {"hidden_size": "64"}, "hidden_size must be an integer"),
        ("config.json", {"num_attention_heads": 5}, "head_count divides"),
        ("1_Pooling/config.json", {"pooling_mode": "lasttoken"}, "pooling mode is lasttoken"),
        ("1_Pooling/config.json", {"pooling_mode_max_tokens": True}, "mean and max"),
        ("tokenizer.json", {"post_processor": None}, "adds 0 special tokens"),
    ],
)
def test_unsupported_model_error_names_the_cause(directory, file_name, changes, message):
    update_json(directory / file_name, **changes)
    with pytest.raises(ValueError, match=f"cannot load encoder .*{message}"):
        SentenceEncoder(directory).transform(TEXTS)


def test_dense_module_is_rejected(directory):
    write_json(directory / "modules.json", [{"type": "models.Dense", "path": "2_Dense"}])
    with pytest.raises(ValueError, match="unsupported architecture: it has the module 2_Dense"):
        SentenceEncoder(directory).fit()


@pytest.mark.parametrize("file_name", ["config.json", "tokenizer.json", "model.safetensors"])
def test_truncated_or_missing_file_is_named(directory, file_name):
    path = directory / file_name
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(ValueError, match=f"{file_name} is corrupt"):
        SentenceEncoder(directory).fit()
    path.unlink()
    with pytest.raises(ValueError, match=f"has no {file_name}"):
        SentenceEncoder(directory).fit()


@pytest.mark.parametrize(("value", "message"), [(np.nan, "contains NaN"), (3e38, "overflows")])
def test_extreme_weight_raises_instead_of_returning_nan(directory, value, message):
    tensors = load_file(directory / "model.safetensors")
    tensors["encoder.layer.0.output.dense.weight"][3] = value
    save_file(tensors, directory / "model.safetensors")
    with pytest.raises(ValueError, match=message):
        SentenceEncoder(directory).transform(TEXTS)


def test_missing_directory_is_not_looked_up_on_the_hub(tmp_path):
    for model in tmp_path / "absent", "./absent", "":
        with pytest.raises(FileNotFoundError, match="neither a directory nor the name"):
            SentenceEncoder(model).fit()
