"""Dependencies between topics follow the layer order of docs/architecture.md."""

import ast
import re
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PACKAGE, CORE = ROOT / "python" / "nearfield", ROOT / "cpp"


def read_documented_layers():
    page = (ROOT / "docs" / "architecture.md").read_text()
    rows = re.findall(r"^\| (\d+) \| (.+?) \|", page, re.MULTILINE)
    return {topic: int(depth) for depth, cell in rows for topic in re.findall(r"`(\w+)`", cell)}


LAYERS = read_documented_layers()


def is_allowed_dependency(topic, dependency):
    return dependency == topic or (dependency in LAYERS and LAYERS[dependency] < LAYERS[topic])


def find_topics(directory):
    return {
        path.relative_to(directory).parts[0]
        for path in directory.glob("*/**/*.*")
        if is_source(path)
    }


def is_source(path):
    return path.suffix in (".py", ".cpp", ".hpp")


def find_imported_topics(source, package):
    """Yield the topic of each import at any depth. Top-level modules belong to `base`."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            names = [f"{module}.{alias.name}" for alias in node.names]
        else:
            continue
        for name in names:
            if match := re.match(r"nearfield\.(\w+)", name):
                yield match[1] if match[1] in LAYERS else "base"


def find_includes():
    """Yield each (file, included header), except in the bindings, which may include any topic."""
    for path in sorted(filter(is_source, CORE.rglob("*"))):
        if (file := path.relative_to(CORE)).parts[0] != "bindings":
            for header in re.findall(r'^\s*#\s*include\s*[<"](.+?)[>"]', path.read_text(), re.M):
                yield file, header


def test_documented_layers_list_every_topic():
    assert find_topics(PACKAGE) | find_topics(CORE) == {*LAYERS, "bindings"}


@pytest.mark.parametrize(
    "source",
    [
        "import nearfield.text._corpus",
        "from nearfield import text",
        "from .. import text",
        "def late():\n    from ..text._corpus import as_texts",
    ],
)
def test_find_imported_topics_detects_each_import_form(source):
    assert list(find_imported_topics(source, "nearfield.cluster")) == ["text"]


def test_python_imports_only_lower_layers():
    entry_points = {PACKAGE / "__init__.py", PACKAGE / "__main__.py"}
    violations = []
    for path in sorted(set(PACKAGE.rglob("*.py")) - entry_points):
        file = path.relative_to(PACKAGE)
        directories = file.parent.parts
        topic = directories[0] if directories else "base"
        dependencies = find_imported_topics(path.read_text(), ".".join(["nearfield", *directories]))
        violations += [
            f"{file} imports {dependency}"
            for dependency in dependencies
            if not is_allowed_dependency(topic, dependency)
        ]
    assert violations == []


def test_core_includes_only_lower_layers():
    directories = {*find_topics(CORE), ".."}  # a relative path could refer to any topic
    violations = [
        f"{file} includes {header}"
        for file, header in find_includes()
        if (dependency := header.split("/")[0]) in directories
        and not is_allowed_dependency(file.parts[0], dependency)
    ]
    assert violations == []


def test_only_bindings_include_python_headers():
    assert [
        str(file) for file, header in find_includes() if re.search(r"pybind11|Python\.h", header)
    ] == []
