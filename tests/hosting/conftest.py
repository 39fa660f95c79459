import pytest

from tests.support.hosted import host


@pytest.fixture(scope="module")
def running(folder):
    """A server for the repository that a module's own `folder` fixture writes."""
    with host(folder) as server:
        yield server
