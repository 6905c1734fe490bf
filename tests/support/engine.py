"""A real Docker engine of the tests' own, with a worker image made from the Python that runs them."""

import os
import re
import subprocess
import sys
import sysconfig
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import docker

from tests.support.cluster import process

IMAGE = "isaes-test-worker"
LIBRARIES = (
    "numpy scipy matplotlib mpl_toolkits PIL pillow contourpy cycler fontTools kiwisolver packaging pyparsing dateutil"
    " lxml pypdfium2 pluggy polars _polars pydantic annotated_types typing_extensions typing_inspection h5py"
    " pint flexcache flexparser platformdirs python_calamine"
)


@contextmanager
def docker_engine(dockerd):
    """Yields its DOCKER_HOST. It has no bridge and touches no firewall rule."""
    with tempfile.TemporaryDirectory(prefix="engine-", ignore_cleanup_errors=True) as scratch:
        folder, host = Path(scratch), f"unix://{scratch}/sock"
        command = [dockerd, "-H", host, "--data-root", f"{scratch}/data", "--exec-root", f"{scratch}/exec"]
        command += [
            "--pidfile",
            f"{scratch}/pid",
            "--bridge=none",
            "--iptables=false",
            "--shutdown-timeout=1",
            "--ip-forward=false",
            "--ip-masq=false",
        ]
        with process(command, folder / "log", PATH=f"{os.environ['PATH']}:/usr/sbin:/sbin") as engine:
            while not (client := _connect(host)):
                assert engine.poll() is None, (folder / "log").read_text()
                time.sleep(0.2)
            _import_image(client)
            client.close()
            yield host
        # The engine leaves this one mount behind.
        subprocess.run(["umount", folder / "exec/netns/default"], capture_output=True)


def _connect(host):
    try:
        return docker.APIClient(host, timeout=300)
    except docker.errors.DockerException:
        return None


def _import_image(client):
    packages, python = Path(sysconfig.get_path("purelib")), Path(sys.executable)
    standard = Path(sysconfig.get_path("stdlib"))
    paths = [path for name in LIBRARIES.split() for path in packages.glob(f"{name}*") if "stubs" not in path.name]
    paths += [path for path in standard.iterdir() if not re.match("site-packages|test|config-|idlelib", path.name)]
    programs = [python, *standard.glob("lib-dynload/*.so"), *packages.glob("numpy/_core/*.so"), Path("/bin/sh")]
    linked = subprocess.run(["ldd", *programs], capture_output=True, text=True).stdout
    paths += [
        Path(os.path.normpath(path))
        for path in set(re.findall(r"(/\S+) \(0x", linked))
        if not path.startswith(str(packages))
    ]
    paths += [
        path for name in ("libdl.so.2", "libpthread.so.0", "librt.so.1") for path in Path("/lib").glob(f"*/{name}")
    ]
    paths += [python.with_name("python3"), python.with_name("python"), Path(sys.prefix, "pyvenv.cfg"), Path("/bin/sh")]
    # Folders are left out, and so get default permissions even where Python lies in a private home.
    archive = ["tar", "-ch", "--hard-dereference", "--exclude=tests", "--exclude=*.opt-?.pyc", *set(map(str, paths))]
    # The environment moves, since a checkout may lie under /tmp, which a worker has afresh.
    archive.append(f"--transform=s|^{sys.prefix.lstrip('/')}/|opt/venv/|")
    with subprocess.Popen(archive, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as tar:
        chunks = iter(lambda: tar.stdout.read(1 << 20), b"")
        client.import_image_from_data(chunks, repository=IMAGE, changes=["ENV PATH=/opt/venv/bin:/bin"])
