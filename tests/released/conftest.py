import shutil
from pathlib import Path

import pytest

from support.datasets import unpack


@pytest.fixture(scope="module")
def archive():
    """The tests of a later format override this."""
    return Path(__file__).with_name("format-1.tar.xz")


@pytest.fixture(scope="module")
def stored(archive, tmp_path_factory):
    """The corpus, for tests that only read it."""
    folder = tmp_path_factory.mktemp("released")
    unpack(archive, folder)
    return folder


@pytest.fixture
def corpus(stored, tmp_path, monkeypatch):
    """A copy to work in, which is also the working folder."""
    monkeypatch.chdir(shutil.copytree(stored, tmp_path / "corpus"))
    return Path()
