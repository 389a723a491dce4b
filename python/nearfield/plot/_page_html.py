"""Assembling the page's template, style sheets, scripts and data into one document."""

import base64
import html
import re
from functools import cache
from hashlib import sha256
from importlib.resources import files
from typing import Literal

from ._text import sanitize_text

# Where the page runs, and so where it stores labels.
Host = Literal["file", "server", "widget"]
STYLE_SHEETS = ("theme", "layout", "map", "sidebar", "rows", "summary")
IMPORT_STATEMENT = re.compile(r'^import [^;]* from "\./([\w-]+\.js)";\n', re.MULTILINE)


def read_asset(path: str) -> str:
    return files(__package__).joinpath(f"page/{path}").read_text("utf-8")


@cache
def bundle_scripts() -> str:
    """Concatenate the modules in dependency order, since an inline module cannot import another.

    The modules then share one scope, so their top-level names must be distinct.
    """
    sources: dict[str, str] = {}

    def add_module(name: str) -> None:
        if name not in sources:
            source = read_asset(f"scripts/{name}")
            for dependency in IMPORT_STATEMENT.findall(source):
                add_module(dependency)
            sources[name] = IMPORT_STATEMENT.sub("", source)

    add_module("main.js")
    return "\n".join(sources.values())


def render_document(title: str, data_elements: str, host: Host) -> str:
    script = bundle_scripts()
    fields = {
        "title": html.escape(sanitize_text(title)),
        "host": host,
        "connect_source": "'self'" if host == "server" else "'none'",
        "script_hash": base64.b64encode(sha256(script.encode()).digest()).decode(),
        "style": "".join(read_asset(f"styles/{name}.css") for name in STYLE_SHEETS),
        "data": data_elements,
        "script": script,
    }
    return re.sub(r"\{\{(\w+)\}\}", lambda match: fields[match[1]], read_asset("page.html"))
