"""Finding an encoder's files in a directory, in the Hugging Face cache or on the hub."""

import os
import re
from pathlib import Path

from .._extras import require_extra
from .._files import FilePath
from .._logging import log_info, shorten_to_line
from ._encoder_config import check_architecture, read_json

REQUIRED_FILES = ("config.json", "tokenizer.json", "model.safetensors")
# No pickle and no code is ever downloaded.
DOWNLOADED_FILES = [
    *REQUIRED_FILES,
    "modules.json",
    "1_Pooling/config.json",
    "sentence_bert_config.json",
    "config_sentence_transformers.json",
    "tokenizer_config.json",
]
MODEL_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?", re.ASCII)
CONNECTION_TIMEOUT_SECONDS = 5


class EncoderUnavailableError(OSError):
    """The model is not cached, and cannot be downloaded."""


def locate_encoder(model: FilePath, revision: str | None) -> tuple[Path, str | None]:
    """Return the directory of `model` and, for a model of the hub, its commit hash.

    A cached model is used without a network request.
    """
    if not isinstance(model, str | os.PathLike):
        raise TypeError(f"model must be a name or a directory; got {model!r:.60}")
    if model != "" and (directory := Path(model).expanduser()).is_dir():
        return directory.resolve(), None
    if not isinstance(model, str) or not MODEL_NAME.fullmatch(model):
        raise FileNotFoundError(
            f"encoder {str(model)!r} is neither a directory nor the name of a Hugging Face model"
        )
    name = model if "/" in model else f"sentence-transformers/{model}"
    directory = _find_cached_model(name, revision) or _download_model(name, revision)
    return directory, directory.name


def _find_cached_model(name: str, revision: str | None) -> Path | None:
    with require_extra("app"):
        from huggingface_hub import try_to_load_from_cache

    # modules.json is downloaded last, and other libraries may have cached the weights without it.
    paths = [
        try_to_load_from_cache(name, file_name, revision=revision)
        for file_name in (*REQUIRED_FILES, "modules.json")
    ]
    is_complete = all(isinstance(path, str) for path in paths)
    return Path(paths[0]).parent if is_complete and isinstance(paths[0], str) else None


def _download_model(name: str, revision: str | None) -> Path:
    from huggingface_hub import constants, hf_hub_download, model_info

    try:
        # Unlike a download, this request is not retried, so it fails quickly without a network.
        info = model_info(
            name, revision=revision, timeout=CONNECTION_TIMEOUT_SECONDS, files_metadata=True
        )
        sizes = {file.rfilename: file.size or 0 for file in info.siblings or []}
        for file_name in (*REQUIRED_FILES, "modules.json"):
            if file_name not in sizes:
                raise ValueError(f"it has no {file_name}, as sentence-transformers models do")
        check_architecture(read_json(Path(hf_hub_download(name, "config.json", revision=revision))))
        file_names = [file_name for file_name in DOWNLOADED_FILES if file_name in sizes]
        megabytes = sum(map(sizes.__getitem__, file_names)) / 1e6
        log_info(
            True,
            f"downloading {name} ({megabytes:,.0f} MB) from {constants.ENDPOINT} to "
            f"{constants.HF_HUB_CACHE}; no text is sent",
        )
        for file_name in sorted(file_names, key="modules.json".__eq__):
            path = Path(hf_hub_download(name, file_name, revision=revision))
    except Exception as error:  # the types of network errors depend on the hub's HTTP library
        if type(error) is ValueError:
            raise ValueError(f"cannot load encoder {name}: {error}") from None
        cause = shorten_to_line(str(error) or type(error).__name__, 160)
        raise EncoderUnavailableError(
            f"encoder {name} is not cached, and cannot be downloaded ({cause})"
        ) from error
    return path.parent
