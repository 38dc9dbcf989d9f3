"""What `make setup` installs for the tests: Hermes, browsers and the embedding model.

Tests reach these only through this module, so `make check` can leave out exactly those that need them.
"""

import pytest

from scripts import prepare_model, prepare_tests

quick = False
"""Set by `pytest --quick`."""


def hermes_folder(version):
    _require("Hermes")
    return prepare_tests.RELEASES_FOLDER / version


def browser():
    _require("a browser")
    return prepare_tests.system_browser()


def firefox():
    _require("a browser")
    return prepare_tests.system_firefox()


def published_model():
    _require("the embedding model")
    return prepare_model.PUBLISHED


def lend_model(data_root):
    _require("the embedding model")
    prepare_model.lend_to(data_root)


def _require(name):
    if quick:
        pytest.skip(f"Needs {name}, so `make test` runs it.")
