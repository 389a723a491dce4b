"""Lazy import of the modules that define public names."""

from collections.abc import Callable
from importlib import import_module


def make_lazy_getattr(
    package: str, names_by_module: dict[str, list[str]]
) -> Callable[[str], object]:
    """Return a `__getattr__` for `package` that imports a name's module on first access."""

    def resolve_name(name: str) -> object:
        for module, names in names_by_module.items():
            if name in names:
                return getattr(import_module(module, package), name)
        raise AttributeError(f"module {package!r} has no attribute {name!r}")

    return resolve_name
