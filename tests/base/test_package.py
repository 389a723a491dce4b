import ast
import doctest
import importlib
import os
import pkgutil
import re
from importlib.metadata import version
from pathlib import Path

import pytest

import nearfield
from base.subprocess_cases import print_imported_dependencies
from helpers import format_call, run_python
from nearfield import _core

MODULES = [
    module.name
    for module in pkgutil.walk_packages(nearfield.__path__, "nearfield.")
    if module.name not in ("nearfield.__main__", "nearfield._core")
]
PAGES = [Path(__file__).parents[2] / "README.md", *Path(__file__).parents[2].glob("docs/*.md")]


def filter_public_names(names):
    return {name for name in names if not name.startswith("_")}


def test_heavy_dependencies_are_imported_lazily():
    assert run_python(format_call(print_imported_dependencies)) == "[]"


def test_core_version_equals_package_version():
    assert nearfield.__version__ == version("nearfield")


def test_stubs_match_core_functions_and_arguments():
    stubs = ast.parse((Path(nearfield.__file__).parent / "_core.pyi").read_text()).body
    declared = {node.name: node for node in stubs if hasattr(node, "decorator_list")}
    assert filter_public_names(declared) == filter_public_names(dir(_core))
    for name, node in declared.items():
        if isinstance(node, ast.FunctionDef):
            signature = getattr(_core, name).__doc__.splitlines()[0]
            arguments = [argument.arg for argument in node.args.args + node.args.kwonlyargs]
            assert re.findall(r"(\w+): ", signature) == arguments


def test_examples_in_docstrings_pass():
    results = [doctest.testmod(importlib.import_module(name)) for name in MODULES]
    assert sum(result.attempted for result in results) > 0
    assert sum(result.failed for result in results) == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_manual_examples_run_and_links_resolve(page, tmp_path, monkeypatch):
    text = page.read_text()
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", text):
        assert (page.parent / target).exists()
    monkeypatch.chdir(tmp_path)
    exec("\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)), {})


@pytest.mark.skipif("NEARFIELD_SANITIZER" not in os.environ, reason="requires a sanitized build")
def test_sanitized_run_imports_the_instrumented_core():
    """An editable install must not shadow the copy of the package that PYTHONPATH names."""
    assert Path(_core.__file__).is_relative_to(os.environ["PYTHONPATH"])
