"""Opening files, with compression selected by the file name suffix."""

import codecs
import io
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import IO, TextIO, TypeAlias

from ._atomic_write import open_atomic
from ._option_names import format_option

FilePath: TypeAlias = str | os.PathLike[str]

COMPRESSION_MODULES = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}


def is_compressed(path: Path) -> bool:
    return path.suffix.lower() in COMPRESSION_MODULES


def get_content_suffix(path: Path) -> str:
    """Return the lowercase suffix of `path`, ignoring a compression suffix."""
    return (path.with_suffix("") if is_compressed(path) else path).suffix.lower()


@contextmanager
def open_input(path: Path) -> Iterator[IO[bytes]]:
    """Open `path` for reading, with decompression. Corrupt compressed data raises ValueError."""
    with path.open("rb") as file:
        if not is_compressed(path):
            yield file
            return
        import lzma
        import zlib

        module_name = COMPRESSION_MODULES[path.suffix.lower()]
        try:
            with import_module(module_name).open(file) as decompressed:
                yield decompressed
        except (EOFError, OSError, lzma.LZMAError, zlib.error) as error:
            if getattr(error, "errno", None):
                raise
            raise ValueError(f"{path} is not a valid {module_name} file ({error})") from None


def get_codec_name(encoding: str) -> str:
    """Return the codec for `encoding`. The UTF-8 codec skips a byte order mark."""
    try:
        codec = codecs.lookup(encoding).name
        "".encode(codec)  # rejects binary codecs such as base64
    except LookupError:
        raise ValueError(f"{encoding!r} is not an encoding that Python supports") from None
    return "utf-8-sig" if codec == "utf-8" else codec


@contextmanager
def open_text_input(
    path: Path, encoding: str = "utf-8", newline: str | None = None
) -> Iterator[TextIO]:
    """Like `open_input`, but decode the content. `newline` is as for `open`."""
    with open_input(path) as file:
        try:
            yield io.TextIOWrapper(file, get_codec_name(encoding), newline=newline)
        except UnicodeError as error:
            raise ValueError(
                f"{path} is not {encoding} text ({getattr(error, 'reason', error)}); specify its "
                f"encoding with {format_option('encoding')}"
            ) from None


@contextmanager
def open_output(path: Path) -> Iterator[IO[bytes]]:
    """Like `open_atomic`, with compression."""
    with open_atomic(path) as file:
        if not is_compressed(path):
            yield file
            return
        module = import_module(COMPRESSION_MODULES[path.suffix.lower()])
        # By default, the gzip header would store the name of the temporary file.
        is_gzip = module.__name__ == "gzip"
        with (
            module.GzipFile(path.stem, "wb", fileobj=file, mtime=0)
            if is_gzip
            else module.open(file, "wb")
        ) as compressed:
            yield compressed


def check_output_path(path: Path, input_paths: Iterable[FilePath | None]) -> None:
    """Raise ValueError if `path` is not writable or is an input, before any work is done."""
    if not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
        raise ValueError(f"cannot write {path}: {path.parent} is not a writable directory")
    if not path.exists():
        return
    if any(source and Path(source).exists() and path.samefile(source) for source in input_paths):
        raise ValueError(f"{path} is an input; choose another name for the output")
    if not path.is_file() or not os.access(path, os.W_OK):
        raise ValueError(f"cannot write {path}: it is a directory, a device or read-only")
