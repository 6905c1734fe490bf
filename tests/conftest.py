import json
import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")

ROOT = Path(__file__).parent.parent


def pytest_addoption(parser):
    parser.addoption("--servers", action="store_true", help="Keep each test's state in PostgreSQL and S3.")


def pytest_collection_modifyitems(config, items):
    if config.getoption("--servers"):
        items[:] = [item for item in items if not item.get_closest_marker("embedded")]


@pytest.fixture(scope="session")
def shared():
    """Real solver output and recorded traffic, kept beside the checkout."""
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("no reference data in ../shared")
    return folder


@pytest.fixture(scope="session")
def program():
    """Finds a system program. Without it the test skips, unless ISAES_TEST_NO_SKIPS is set."""

    def find(name, package, folders="/usr/sbin"):
        path = shutil.which(name) or shutil.which(name, path=folders)
        if path is None:
            stop = pytest.fail if os.environ.get("ISAES_TEST_NO_SKIPS") else pytest.skip
            stop(f"needs {name}: install {package}")
        return path

    return find


@pytest.fixture(scope="session")
def plugins():
    from isaes.sdk.plugins import Plugins

    return Plugins()


@pytest.fixture(autouse=True)
def _own_settings(request, monkeypatch, tmp_path_factory):
    """No test sees the developer's provider or home."""
    for name in [name for name in os.environ if name.startswith(("PF_AI_", "PF_ISAES_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PF_ISAES_HOME", str(tmp_path_factory.mktemp("home")))
    if request.config.getoption("--servers"):
        servers = request.getfixturevalue("servers")
        monkeypatch.setenv("PF_ISAES_DATABASE_URL", servers.database())
        monkeypatch.setenv("PF_ISAES_BUCKET", json.dumps(servers.bucket()))
        monkeypatch.setenv("PF_ISAES_TOKEN", "the-token-of-the-tests")


@pytest.fixture(scope="session")
def servers(program):
    from tests.support.servers import servers

    with servers(program) as running:
        yield running


@pytest.fixture
def nats_url(request, program, tmp_path):
    """A broker of the test's own."""
    from tests.support.cluster import process
    from tests.support.servers import nats_server

    if request.config.getoption("--servers"):
        broker = request.getfixturevalue("servers").nats(tmp_path)
    else:
        broker = nats_server(process, program("nats-server", "nats-server"), tmp_path)
    with broker as url:
        yield url


@pytest.fixture(scope="session")
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="session")
def docker_host(program):
    from tests.support.engine import docker_engine

    dockerd = program("dockerd", "docker.io")
    if os.getuid():
        pytest.skip("starting a Docker engine needs root")
    with docker_engine(dockerd) as host:
        yield host


@pytest.fixture
def bubblewrap(program, monkeypatch):
    program("bwrap", "bubblewrap")
    monkeypatch.setenv("PF_ISAES_SANDBOX", "bubblewrap")


@pytest.fixture
def docker_sandbox(docker_host, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", docker_host)
    monkeypatch.setenv("PF_ISAES_SANDBOX", "docker")
    monkeypatch.setenv("PF_AI_DOCKER_IMAGE", "isaes-test-worker")


@pytest.fixture(params=["bubblewrap", pytest.param("docker_sandbox", marks=pytest.mark.xdist_group("docker"))])
def each_sandbox(request):
    request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def s3_bucket(program):
    """Gives the settings of a new, empty place on a real S3 server. Mark its tests with xdist_group("s3")."""
    from tests.support.s3 import s3_server

    with s3_server(program("weed", "seaweedfs from conda-forge, as .ci/run does")) as bucket:
        yield bucket
