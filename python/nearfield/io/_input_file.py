"""The decompressed and decoded content of an input file, read at most once."""

import codecs
import io
import lzma
import zipfile
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import IO, TextIO

import chardet
import pyarrow as pa

from .._files import get_codec_name, get_content_suffix, is_compressed, open_input
from .._option_names import format_option

MAX_EXPANSION_RATIO = 200  # real tables compress by a factor of 3 to 50
MIN_EXPANSION_LIMIT = 2**28  # bytes
SAMPLE_LINE_COUNT = 200
BINARY_SAMPLE_BYTES = 2**14
ZSTD_SUFFIXES = (".zst", ".zstd")
DOCUMENTATION_NAMES = ("readme", "license", "licence")
# The web's encodings, and those of Excel's "CSV (Macintosh)" and "CSV (MS-DOS)". Each further
# candidate would compete with Windows-1252 for files that have few non-ASCII characters.
CANDIDATE_ENCODINGS = """
    ascii utf-8 utf-8-sig utf-16 utf-16-be utf-16-le utf-32 utf-32-be utf-32-le
    cp874 cp1250 cp1251 cp1252 cp1253 cp1254 cp1255 cp1256 cp1257 cp1258
    iso8859-1 iso8859-2 iso8859-15 koi8-r koi8-u tis-620 mac-roman cp850 cp852 cp866
    big5hkscs gb18030 cp932 shift_jis_2004 euc_jis_2004 cp949 euc_kr
    iso2022_jp_2 iso2022_jp_2004 iso2022_jp_ext
"""
MIN_ENCODING_CONFIDENCE = 0.03  # chardet reports less for UTF-8 that has an invalid byte
BYTE_ORDER_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)


class InputFile:
    """A file that may be compressed, or be the only data file in a zip archive."""

    def __init__(self, path: Path, encoding: str | None = None) -> None:
        self.path, self._encoding = path, encoding

    @cached_property
    def suffix(self) -> str:
        """The lowercase suffix of the content's name, such as ".csv" for "a.csv.gz"."""
        if self.path.suffix.lower() == ".zip":
            with self._open_zip_member() as member:
                return PurePosixPath(member.name).suffix.lower()
        if self.path.suffix.lower() in ZSTD_SUFFIXES:
            return self.path.with_suffix("").suffix.lower()
        return get_content_suffix(self.path)

    @property
    def is_compressed(self) -> bool:
        return is_compressed(self.path) or self.path.suffix.lower() in (".zip", *ZSTD_SUFFIXES)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """Open the decompressed content. Corrupt compressed data raises ValueError."""
        suffix = self.path.suffix.lower()
        with self._open_zip_member() if suffix == ".zip" else open_input(self.path) as file:
            if suffix not in ZSTD_SUFFIXES:
                yield file
                return
            try:
                yield io.BufferedReader(pa.CompressedInputStream(file, "zstd"))
            except OSError as error:
                raise ValueError(f"{self.path} is not a valid zstd file ({error})") from None

    def read_bytes(self) -> bytes:
        with self.open() as file:
            return self._read_limited(file) if self.is_compressed else file.read()

    @cached_property
    def text(self) -> "TextFile":
        return TextFile(self.path, self.read_bytes(), self._encoding)

    def check_expansion(self, expanded_size: int) -> None:
        """Reject a decompression bomb."""
        if expanded_size > max(MIN_EXPANSION_LIMIT, MAX_EXPANSION_RATIO * self.path.stat().st_size):
            raise ValueError(
                f"{self.path} expands to over {MIN_EXPANSION_LIMIT:,} bytes and over "
                f"{MAX_EXPANSION_RATIO} times its size; if that is intended, store it uncompressed"
            )

    def _read_limited(self, stream: IO[bytes]) -> bytes:
        content = io.BytesIO()
        while content.write(stream.read(2**22)):
            self.check_expansion(content.tell())
        return content.getvalue()

    @contextmanager
    def _open_zip_member(self) -> Iterator[IO[bytes]]:
        try:
            with zipfile.ZipFile(self.path) as archive:
                name = self._select_zip_member(archive.namelist())
                if archive.getinfo(name).flag_bits & 1:
                    raise ValueError(f"{self.path} is encrypted; extract it with its password")
                with archive.open(name) as member:
                    yield member
        except (zipfile.BadZipFile, NotImplementedError, EOFError, zlib.error, lzma.LZMAError) as e:
            raise ValueError(f"{self.path} is not a valid zip archive ({e})") from None

    def _select_zip_member(self, names: Collection[str]) -> str:
        # macOS adds a hidden "._NAME" for each file.
        files = [name for name in names if name.rpartition("/")[2][:1] not in ("", ".")]
        data_files = [
            name for name in files if PurePosixPath(name).stem.lower() not in DOCUMENTATION_NAMES
        ]
        if len(data_files) != 1:
            raise ValueError(
                f"{self.path} is a zip archive of {len(data_files)} data files {data_files[:5]}; "
                "extract the one to read"
            )
        return data_files[0]


class TextFile:
    """Decoded text.

    Attributes
    ----------
    data : bytes
        The text as valid UTF-8, without a byte order mark.
    encoding : str
        The encoding of the file.
    is_legacy_encoding : bool
        Whether the file has non-ASCII characters in an encoding other than UTF-8, -16 or -32.
    has_byte_order_mark : bool
        Whether the file starts with a byte order mark.
    """

    def __init__(self, path: Path, data: bytes, encoding: str | None = None) -> None:
        self.path, self.encoding = path, encoding or detect_encoding(path, data)
        codec = get_codec_name(self.encoding)
        self.has_byte_order_mark = data.startswith(BYTE_ORDER_MARKS)
        self.is_legacy_encoding = not codec.startswith("utf") and not data.isascii()
        if codec == "utf-8-sig" and _is_valid_utf8(data):
            self.data = data.removeprefix(codecs.BOM_UTF8)
            return
        try:
            self.data = data.decode(codec).encode()
        except UnicodeError as error:
            prefix = data[: getattr(error, "start", 0)].decode(codec, "ignore")
            raise make_decoding_error(path, self.encoding, count_lines(prefix), error) from None

    def open(self) -> TextIO:
        """Return a stream whose lines keep their endings."""
        return io.TextIOWrapper(io.BytesIO(self.data), "utf-8", newline="")

    @cached_property
    def sample_lines(self) -> list[str]:
        """The first lines that are not blank. Raises ValueError if there is none."""
        if not (lines := list(islice(filter(str.strip, self.open()), SAMPLE_LINE_COUNT))):
            raise ValueError(f"{self.path} is empty")
        return lines


def count_lines(text: str) -> int:
    return max(text.count("\n"), text.count("\r"))


def make_decoding_error(
    path: Path, encoding: str, line_index: int, error: UnicodeError
) -> ValueError:
    return ValueError(
        f"{path}: line {line_index + 1} is not {encoding} text "
        f"({getattr(error, 'reason', error)}); correct that line, or specify another "
        f"encoding, such as {format_option('encoding', 'cp1252')}"
    )


def _is_valid_utf8(data: bytes) -> bool:
    """Validate with Arrow, which is several times faster than decoding and makes no copy."""
    offsets = pa.array([0, len(data)], pa.int64()).buffers()[1]
    text = pa.Array.from_buffers(pa.large_string(), 1, [None, offsets, pa.py_buffer(data)])
    try:
        text.validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True


def detect_encoding(path: Path, data: bytes) -> str:
    # UTF-16 has NUL bytes, and ISO 2022 has escapes, and both can be valid UTF-8.
    is_utf8 = b"\0" not in data and b"\x1b" not in data and _is_valid_utf8(data)
    if is_utf8:  # a prefix suffices to recognize a binary format
        data = data[:BINARY_SAMPLE_BYTES].decode(errors="ignore").encode()
    result = chardet.detect(
        data,
        include_encodings=CANDIDATE_ENCODINGS.split(),
        max_bytes=len(data) + 1,
        prefer_superset=True,
    )
    if result["encoding"] is None:
        raise ValueError(f"{path} is not text; if it is, specify {format_option('encoding')}")
    is_detected = not is_utf8 and result["confidence"] >= MIN_ENCODING_CONFIDENCE
    return result["encoding"] if is_detected else "utf-8"


def copy_to_arrow_buffer(data: bytes) -> pa.Buffer:
    """Return a copy of `data` that Arrow owns. Arrow's threaded readers must get such a buffer.

    Their worker threads can release the input after the read returns. Releasing a Python object
    acquires the GIL, and if the interpreter is exiting by then, that aborts the process.
    """
    buffer = pa.allocate_buffer(len(data))
    memoryview(buffer).cast("B")[:] = data
    return buffer
