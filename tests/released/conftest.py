import shutil
import tarfile
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def archive():
    return Path(__file__).with_name("format-1.tar.xz")


@pytest.fixture(scope="session")
def stored(archive, tmp_path_factory):
    """The corpus, for tests that only read it."""
    folder = tmp_path_factory.mktemp("format-1")
    with tarfile.open(archive) as packed:
        packed.extractall(folder, filter="data")
    return folder


@pytest.fixture
def corpus(stored, tmp_path, monkeypatch):
    """A copy to work in, which is also the working folder."""
    monkeypatch.chdir(shutil.copytree(stored, tmp_path / "corpus"))
    return Path()
