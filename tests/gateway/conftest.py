import pytest

from tests.support.server import UNTHROTTLED, furnish, serve


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with serve(tmp_path_factory.mktemp("served"), PF_ISAES_UPLOAD_MIB="100", **UNTHROTTLED) as running:
        yield running


@pytest.fixture(scope="session")
def owner(server):
    with server.client() as client:
        yield client


@pytest.fixture(scope="session")
def records(owner):
    return furnish(owner, "furnished")
