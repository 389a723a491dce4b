"""The binary blocks of a page, which its script decodes on demand. payload.js is the reader."""

import base64
import gzip
import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike

COMPRESSION_LEVEL = 3
# V8 cannot create a string of 2^29 characters, and a notebook holds a page as one string.
MAX_PAGE_BYTES = 500_000_000


def join_strings(strings: pa.LargeStringArray) -> memoryview:
    """Return `strings` in UTF-8, each followed by a null byte."""
    empty, terminator = (pa.scalar(text, pa.large_string()) for text in ("", "\0"))
    terminated = pc.binary_join_element_wise(strings, empty, terminator)
    return memoryview(terminated.buffers()[2])[: pc.sum(pc.binary_length(terminated)).as_py()]


class Payload:
    """Blocks in base64, in which no cell can close the enclosing script element.

    Text is compressed. Arrays are not: in their narrowest width, they have little redundancy.
    """

    def __init__(self) -> None:
        self._elements: list[str] = []
        self._byte_count = 0

    def add_bytes(self, content: bytes, name: str | None = None) -> str:
        """Add a block, and return the id of its element."""
        self._byte_count += len(content) * 4 // 3
        if self._byte_count > MAX_PAGE_BYTES:
            raise ValueError(
                f"the page would exceed {MAX_PAGE_BYTES // 10**6} MB, which a browser cannot "
                "open; use fewer rows or columns"
            )
        name, encoded = name or f"block-{len(self._elements)}", base64.b64encode(content).decode()
        self._elements.append(
            f'<script id="{name}" type="application/octet-stream">{encoded}</script>'
        )
        return name

    def add_integers(self, values: ArrayLike) -> dict[str, Any]:
        """Add non-negative integers below 2^32, and return their id and width in bytes."""
        array = np.asarray(values).astype("<u4", order="C").reshape(-1, 1)
        width = max(1, (int(array.max(initial=0)).bit_length() + 7) // 8)
        return {"id": self.add_bytes(array.view(np.uint8)[:, :width].tobytes()), "width": width}

    def add_strings(self, strings: pa.LargeStringArray) -> str:
        return self.add_bytes(gzip.compress(join_strings(strings), COMPRESSION_LEVEL, mtime=0))

    def format_elements(self, manifest: Mapping[str, Any]) -> str:
        """Add `manifest`, which refers to the other blocks, and return all of them as HTML."""
        serialized = json.dumps(manifest, separators=(",", ":")).encode()
        self.add_bytes(gzip.compress(serialized, COMPRESSION_LEVEL, mtime=0), "manifest")
        return "\n".join(self._elements)
