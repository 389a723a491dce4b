"""Decoding a text file of any size in blocks of complete records."""

import codecs
from collections.abc import Callable, Iterator

from .._files import get_codec_name
from ._input_file import (
    BYTE_ORDER_MARKS,
    InputFile,
    TextFile,
    count_lines,
    detect_encoding,
    make_decoding_error,
)

BLOCK_BYTES = 2**21


class TextStream:
    """The text of `file`.

    ASCII is no evidence of an encoding, so `encoding` stays None until a block has other bytes.
    """

    def __init__(self, file: InputFile, encoding: str | None) -> None:
        self._file, self.encoding = file, encoding
        self.has_byte_order_mark = self.is_legacy_encoding = False

    def iterate_blocks(
        self, min_line_count: int, is_incomplete: Callable[[bytes], bool] = lambda data: False
    ) -> Iterator[tuple[InputFile, bool]]:
        """Yield each block as a file, and whether it is the last.

        A block ends a line, and is extended while `is_incomplete`. The remainder of the file is
        appended to the last block, so that this has enough rows above any footer.
        """
        previous, pending, min_size = b"", bytearray(), BLOCK_BYTES
        for data in self._decode():
            pending += data
            if len(pending) < min_size:
                continue
            # A final CR may be half of a CRLF.
            block = bytes(pending[: max(pending.rfind(b"\n"), pending.rfind(b"\r", 0, -1)) + 1])
            if max(block.count(b"\n"), block.count(b"\r")) < min_line_count or not block.strip():
                min_size = len(pending) * 5 // 4
            elif (end := _find_record_end(block, is_incomplete)) is None:
                min_size = len(pending) * 2
            else:
                if previous:
                    yield self._wrap_block(previous), False
                previous, pending, min_size = block[:end], pending[end:], BLOCK_BYTES
        yield self._wrap_block(previous + pending), True

    def _wrap_block(self, data: bytes) -> InputFile:
        block = InputFile(self._file.path)
        block.text = TextFile(block.path, data, "utf-8")
        return block

    def _decode(self) -> Iterator[bytes]:
        """Yield the text as UTF-8."""
        decoder, byte_count, line_count = None, 0, 0
        with self._file.open() as stream:
            while True:
                data = stream.read(BLOCK_BYTES) + stream.readline(BLOCK_BYTES)
                self.has_byte_order_mark |= not byte_count and data.startswith(BYTE_ORDER_MARKS)
                byte_count += len(data)
                if self._file.is_compressed:
                    self._file.check_expansion(byte_count)
                # UTF-16 has NUL bytes, and ISO 2022 has escapes.
                is_ascii = data.isascii() and b"\0" not in data and b"\x1b" not in data
                if self.encoding is None and not is_ascii:
                    self.encoding = detect_encoding(self._file.path, data)
                if self.encoding is None:
                    text = data.decode()
                else:
                    codec = get_codec_name(self.encoding)
                    decoder = decoder or codecs.getincrementaldecoder(codec)()
                    self.is_legacy_encoding |= not codec.startswith("utf") and not data.isascii()
                    try:
                        text = decoder.decode(data, final=not data)
                    except UnicodeError as error:
                        prefix = data[: getattr(error, "start", 0)].decode(codec, "ignore")
                        raise make_decoding_error(
                            self._file.path, self.encoding, line_count + count_lines(prefix), error
                        ) from None
                line_count += count_lines(text)
                yield text.encode()
                if not data:
                    return


def _find_record_end(block: bytes, is_incomplete: Callable[[bytes], bool]) -> int | None:
    """Return an offset near the end of `block` that ends a record, or None."""
    end = len(block)
    while is_incomplete(block[:end]):
        # The open cell starts at or before the last quote.
        quote = block.rfind(b'"', 0, end)
        end = max(block.rfind(b"\n", 0, quote), block.rfind(b"\r", 0, quote)) + 1
        if 2 * end < len(block):
            return None
    return end
