"""Text vectors from a pretrained sentence-transformers model."""

from array import array
from collections.abc import Callable, Iterable
from contextlib import closing
from functools import partial
from itertools import accumulate, pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, TransformerMixin, clone

from .. import _core
from .._dask import support_dask
from .._files import FilePath
from .._runtime import ProgressBars, get_thread_count
from .._types import Float32Array
from .._validation import check_choice, check_integer
from ._corpus import Texts
from ._encoder_download import locate_encoder
from ._encoder_model import EncoderModel, load_encoder_model
from ._tfidf import normalize_rows, validate_strings
from ._training import check_flag

if TYPE_CHECKING:
    from sklearn.utils import Tags

DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
DEFAULT_MAX_TOKENS = 2048
CHARACTERS_PER_TOKEN_LIMIT = 16  # bounds the time to tokenize a huge text
CHARACTERS_PER_BLOCK = 2**20  # bounds the temporary arrays


def encode_distinct_texts(
    texts: Iterable[str], encode: Callable[[list[str]], Float32Array]
) -> Float32Array:
    """Return a vector for each of `texts`. `encode` receives each distinct text once."""
    indices: dict[str, int] = {}
    inverse = [indices.setdefault(text, len(indices)) for text in texts]
    vectors = encode(list(indices))
    return vectors if len(indices) == len(inverse) else vectors[inverse]


class SentenceEncoder(TransformerMixin, BaseEstimator):
    """Transformer of texts to vectors, by a pretrained model that runs in 8 bits on the CPU.

    It runs sentence-transformers models of the BERT architecture, with their own pooling and
    maximum length. A longer text is encoded in chunks, whose vectors are averaged. A text's vector
    has the same bits in any batch and at any thread count. `fit` is not required.

    Parameters
    ----------
    model : str or path-like, default="sentence-transformers/all-MiniLM-L6-v2"
        A directory, or the name of a Hugging Face model, which is downloaded on first use.
    revision : str or None, default=None
        The branch, tag or commit of a named model. By default, the cached or the main one.
    prompt : str or None, default=None
        The prefix of every text, such as "query: " for e5. By default, the model's own, if any.
    prompt_name : str or None, default=None
        Selects one of the prompts in the model's configuration, if `prompt` is None.
    max_tokens : int, default=2048
        Only this many tokens of a text are used, from at most 16 times as many characters.
    normalize : bool, default=True
        Whether vectors have unit length. If False, they do only if the model normalizes them.
    n_jobs : int or None, default=-1
        The number of threads. -1 uses all available CPUs.
    verbose : bool, default=False
        Whether to show a progress bar. A download is always announced on standard error.

    Examples
    --------
    >>> texts = ["I lost my card", "Where is my parcel?", "My wallet was stolen"]
    >>> vectors = SentenceEncoder().transform(texts)  # doctest: +SKIP
    >>> (vectors @ vectors[0]).argsort()[::-1]  # doctest: +SKIP
    array([0, 2, 1])
    """

    def __init__(
        self,
        model: FilePath = DEFAULT_MODEL,
        *,
        revision: str | None = None,
        prompt: str | None = None,
        prompt_name: str | None = None,
        max_tokens: int = DEFAULT_MAX_TOKENS,
        normalize: bool = True,
        n_jobs: int | None = -1,
        verbose: bool = False,
    ) -> None:
        self.model = model
        self.revision = revision
        self.prompt = prompt
        self.prompt_name = prompt_name
        self.max_tokens = max_tokens
        self.normalize = normalize
        self.n_jobs = n_jobs
        self.verbose = verbose

    def __sklearn_tags__(self) -> "Tags":
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.string = False, True
        tags.requires_fit = False
        return tags

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in super().__getstate__().items() if key != "_loaded"}

    def _load_model(self) -> tuple[EncoderModel, Path, str | None]:
        """Return the model, its directory, and its commit hash if it is from the hub."""
        key = self.model, self.revision
        if vars(self).get("_loaded", [None])[0] != key:
            directory, commit = locate_encoder(*key)
            self._loaded = key, (load_encoder_model(directory, str(self.model)), directory, commit)
        return self._loaded[1]

    def _pin_model(self) -> None:
        """Load the model, and set the parameters so that they always identify the same one."""
        loaded = _, directory, commit = self._load_model()
        self.model, self.revision = (self.model, commit) if commit else (str(directory), None)
        self._loaded = (self.model, self.revision), loaded

    def fit(self, texts: Texts | None = None, y: object = None) -> Self:
        """Load the model. Nothing is learned.

        Parameters
        ----------
        texts : iterable of str or None, default=None
            Ignored.
        y : None, default=None
            Ignored.

        Returns
        -------
        self : SentenceEncoder
            This instance.
        """
        self._load_model()
        return self

    @support_dask
    def transform(self, texts: Texts) -> Float32Array:
        """Return the vectors of `texts`. Equal texts are encoded once.

        Parameters
        ----------
        texts : iterable of str, or Dask Series or array of str
            The texts to encode.

        Returns
        -------
        vectors : float32 ndarray of shape (n_texts, n_features_out)
            One vector per text. A lazy Dask array if `texts` is a Dask collection.
        """
        check_flag("normalize", self.normalize)
        check_flag("verbose", self.verbose)
        max_length = CHARACTERS_PER_TOKEN_LIMIT * check_integer("max_tokens", self.max_tokens, 1)
        thread_count = get_thread_count(self.n_jobs)
        strings = [text[:max_length] for text in validate_strings(texts)]
        model = self._load_model()[0]
        prompt = self._get_prompt(model)
        return encode_distinct_texts(
            strings, partial(self._encode_in_blocks, model, prompt, thread_count)
        )

    def _encode_in_blocks(
        self, model: EncoderModel, prompt: str, thread_count: int, texts: list[str]
    ) -> Float32Array:
        # An empty text has two tokens, so its cost is not 0.
        costs = np.array([0, *accumulate(len(text) + 10 for text in texts)])
        bounds = np.unique(
            np.searchsorted(costs, [*range(0, costs[-1], CHARACTERS_PER_BLOCK), costs[-1]])
        )
        vectors = np.empty((len(texts), model.config.hidden_size), np.float32)
        with closing(ProgressBars()) as bars:
            for start, stop in pairwise(bounds):

                def report_progress(stage: str, fraction: float, span: Any = (start, stop)) -> None:
                    bars(stage, np.interp(fraction, [0, 1], costs[[*span]]) / costs[-1])

                progress = report_progress if self.verbose else None
                vectors[start:stop] = self._encode_block(
                    model,
                    texts[start:stop],
                    prompt,
                    _core.ExecutionContext(thread_count, progress),
                )
        return vectors

    def encode(self, texts: Texts | str, **options: object) -> Float32Array:
        """Return `transform(texts)`, for libraries that expect a SentenceTransformer.

        Parameters
        ----------
        texts : iterable of str, or str
            The texts to encode, or a single one.
        **options : dict
            `prompt`, `prompt_name`, `show_progress_bar` and `normalize_embeddings` override the
            corresponding parameters. `batch_size` and `convert_to_numpy` have no effect.

        Returns
        -------
        vectors : float32 ndarray of shape (n_texts, n_features_out) or (n_features_out,)
            One vector per text.
        """
        names = {"show_progress_bar": "verbose", "normalize_embeddings": "normalize"}
        names |= {"prompt": "prompt", "prompt_name": "prompt_name"}
        if unknown := options.keys() - {*names, "batch_size", "convert_to_numpy"}:
            raise TypeError(f"encode got the unsupported option {min(unknown)!r}")
        self._load_model()
        encoder = clone(self)
        encoder._loaded = self._loaded
        for option, name in names.items():
            if options.get(option) is not None:
                setattr(encoder, name, options[option])
        vectors: Float32Array = encoder.transform([texts] if isinstance(texts, str) else texts)
        return vectors[0] if isinstance(texts, str) else vectors

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[np.object_]:
        """Return the names of the output features: "sentenceencoder0", "sentenceencoder1", ...

        Parameters
        ----------
        input_features : array-like of str, default=None
            Ignored.

        Returns
        -------
        ndarray of str of shape (n_features_out,)
            One name per column of the output of `transform`.
        """
        size = self._load_model()[0].config.hidden_size
        return np.array([f"sentenceencoder{index}" for index in range(size)], object)

    def _get_prompt(self, model: EncoderModel) -> str:
        if self.prompt is not None:
            if not isinstance(self.prompt, str):
                raise TypeError(f"prompt must be a string or None; got {self.prompt!r:.60}")
            return self.prompt
        if self.prompt_name is None:
            return model.config.default_prompt
        if not (prompts := model.config.prompts):
            raise ValueError(f"encoder {self.model} defines no prompts; pass the text as prompt")
        return prompts[check_choice("prompt_name", self.prompt_name, prompts)]

    def _encode_block(
        self, model: EncoderModel, texts: list[str], prompt: str, execution: _core.ExecutionContext
    ) -> Float32Array:
        config, prompt_length = model.config, len(model.tokenize(prompt))
        if (capacity := config.max_length - 2 - prompt_length) < 1:
            raise ValueError(
                f"prompt has {prompt_length} tokens, but the model takes {config.max_length} in all"
            )
        token_ids, offsets, first_chunks = array("i"), array("q", [0]), []
        for text in texts:
            ids = model.tokenize(_replace_surrogates(prompt + text))
            prefix = [model.start_token, *ids[:prompt_length]]
            body = ids[prompt_length : prompt_length + self.max_tokens]
            # Chunks of equal length have equal weight, and none is a fragment of a few tokens.
            chunk_count = max(1, -(-len(body) // capacity))
            first_chunks.append(len(offsets) - 1)
            for index in range(chunk_count):
                start, stop = (len(body) * bound // chunk_count for bound in (index, index + 1))
                token_ids.extend([*prefix, *body[start:stop], model.end_token])
                offsets.append(len(token_ids))
        skipped_count = 1 + prompt_length if prompt and not config.pools_prompt else 0
        vectors = model.bert.encode(
            execution, np.asarray(token_ids), np.asarray(offsets), config.pooling, skipped_count
        )
        if not np.isfinite(vectors).all():
            raise ValueError(f"encoder {self.model} overflows float32; its weights are corrupt")
        if len(vectors) > len(texts):
            chunk_counts = np.diff([*first_chunks, len(vectors)]).astype(np.float32)
            vectors = np.add.reduceat(vectors, first_chunks)
            vectors /= chunk_counts[:, None]
        return normalize_rows(vectors) if self.normalize or config.is_normalized else vectors


def _replace_surrogates(text: str) -> str:
    """Return `text` as valid Unicode. Half of an emoji is common in truncated posts."""
    return text if text.isascii() else text.encode(errors="replace").decode()
