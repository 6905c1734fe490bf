import os
import subprocess
from pathlib import Path

import pytest

from tests.deploy.story import ADDRESS


@pytest.fixture(scope="session")
def apart():
    """Furnishes the namespaces that the Makefile made, and gives the folder of `tests/deploy/images`."""
    shared_mounts = "shared:" in Path("/proc/self/mountinfo").read_text()
    routed = len(Path("/proc/self/net/route").read_text().splitlines()) > 1
    if "ISAES_TEST_ENGINE" not in os.environ or shared_mounts or routed:
        pytest.fail("Run this by `make test-compose` or `make test-kubernetes`.")
    for command in ("ip link set lo up", f"ip address add {ADDRESS}/32 dev lo", "mount -t tmpfs none /run"):
        subprocess.run(command.split(), check=True)
    return Path(os.environ["ISAES_TEST_ENGINE"])
