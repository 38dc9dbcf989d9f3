"""Finding the parts of a package by their file names, so that adding one touches no list."""

from importlib import import_module
from importlib.util import find_spec
from pkgutil import iter_modules
from typing import Any


def module_names(package: str) -> list[str]:
    """In alphabetical order. None of them is imported."""
    spec = find_spec(package)
    return sorted(module.name for module in iter_modules((spec and spec.submodule_search_locations) or []))


def collect(package: str, attribute: str, suffix: str = "") -> list[Any]:
    """The attribute of each module whose name ends in `suffix`."""
    names = (name for name in module_names(package) if name.endswith(suffix))
    return [getattr(import_module(f"{package}.{name}"), attribute) for name in names]
