"""MkDocs hooks that add the API reference and the repository's top-level pages to the site."""

from pathlib import Path

import griffe
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

ROOT = Path(__file__).parents[2]
SOURCE_DIRECTORY = ROOT / "python"
TOP_LEVEL_PAGES = {
    "index.md": "README.md",
    "CONTRIBUTING.md": "CONTRIBUTING.md",
    "CHANGELOG.md": "CHANGELOG.md",
}
# Public types that are not in `__all__`, because importing them requires an extra.
UNEXPORTED_OBJECTS = {"nearfield.workflow": ["nearfield.workflow._widget.MapWidget"]}


def list_packages() -> list[str]:
    paths = sorted(SOURCE_DIRECTORY.glob("nearfield/*/__init__.py"))
    return ["nearfield", *(f"nearfield.{path.parent.name}" for path in paths)]


def format_api_page(package_name: str) -> str:
    """Return Markdown with one mkdocstrings directive for each name in the package's `__all__`."""
    path = SOURCE_DIRECTORY.joinpath(*package_name.split("."), "__init__.py")
    package = griffe.visit(package_name, path, path.read_text("utf-8"))
    object_paths = [f"{package_name}.{name}" for name in package.exports]
    object_paths += UNEXPORTED_OBJECTS.get(package_name, [])
    subpackages = list_packages()
    directives = [f"::: {name}" for name in object_paths if name not in subpackages]
    return "\n\n".join([f"# {package_name}", package.docstring.value, *directives])


def on_config(config: MkDocsConfig) -> None:
    api_section = next(section for section in config.nav if "API" in section)
    api_section["API"] = [{name: f"api/{name}.md"} for name in list_packages()]


def on_files(files: Files, config: MkDocsConfig) -> None:
    pages = {f"api/{name}.md": format_api_page(name) for name in list_packages()}
    pages |= {uri: (ROOT / name).read_text("utf-8") for uri, name in TOP_LEVEL_PAGES.items()}
    for uri, content in pages.items():
        files.append(File.generated(config, uri, content=content))


def on_page_markdown(markdown: str, **_: object) -> str:
    """Rewrite the links between docs/ and the top-level pages, which the site puts together."""
    for uri, name in TOP_LEVEL_PAGES.items():
        markdown = markdown.replace(f"](../{name}", f"]({uri}").replace(f"]({name}", f"]({uri}")
    return markdown.replace("](docs/", "](")
