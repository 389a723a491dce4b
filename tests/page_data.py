"""Decoding the data in a page, for tests that do not start a browser."""

import base64
import gzip
import json
import re

import numpy as np


def decode_page(html):
    """Return the manifest with its blocks as lists, and hexadecimal hashes under "rowHashes"."""
    pattern = r'<script id="([\w-]+)" type="application/octet-stream">(.*?)<'
    blocks = {name: base64.b64decode(text) for name, text in re.findall(pattern, html)}

    def resolve_blocks(item):
        if item.keys() == {"id", "width"}:
            digits = np.frombuffer(blocks[item["id"]], np.uint8).reshape(-1, item["width"])
            return (digits @ 256 ** np.arange(item["width"])).tolist()
        if "entries" in item:
            item["entries"] = gzip.decompress(blocks[item["entries"]]).decode().split("\0")[:-1]
        return item

    manifest = json.loads(gzip.decompress(blocks["manifest"]), object_hook=resolve_blocks)
    return manifest | {"rowHashes": blocks["row-hashes"].hex(" ", 8).split()}
