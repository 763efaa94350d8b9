import pytest

from support.lockers import locker_runs


@pytest.fixture(scope="session")
def lockers(tmp_path_factory):
    return locker_runs(tmp_path_factory.mktemp("lockers"))
