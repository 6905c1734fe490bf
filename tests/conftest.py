import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")

ROOT = Path(__file__).parent.parent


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

    def find(name, package):
        path = shutil.which(name) or shutil.which(name, path="/usr/sbin")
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
def _own_settings(monkeypatch, tmp_path_factory):
    """No test sees the developer's provider or home."""
    for name in [name for name in os.environ if name.startswith(("PF_AI_", "PF_ISAES_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PF_ISAES_HOME", str(tmp_path_factory.mktemp("home")))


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
