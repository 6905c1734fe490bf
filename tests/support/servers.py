"""PostgreSQL, NATS and S3 on loopback: in containers where a named engine has the images, or else local programs."""

import os
import re
import subprocess
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pytest

from tests.support.cluster import free_port, process
from tests.support.postgres import PROGRAMS, Databases, local_postgres
from tests.support.s3 import s3_server

IMAGES = {"postgres": "postgres:17", "nats": "nats:2.11-alpine", "s3": "chrislusf/seaweedfs:4.18"}


@dataclass
class Servers:
    database: Callable
    """Gives the URL of a new database."""
    bucket: Callable
    nats: Callable
    """Given a folder, a context manager that runs a broker and yields its URL. One broker serves one cluster."""


@contextmanager
def servers(program):
    """ISAES_TEST_ENGINE names a Docker engine on this machine, as DOCKER_HOST would."""
    engine = os.environ.get("ISAES_TEST_ENGINE")
    if engine and _has_images(engine):
        with in_containers(engine, IMAGES) as found:
            yield found
        return
    initdb, weed = program("initdb", "postgresql", PROGRAMS), program("weed", "seaweedfs from conda-forge")
    with local_postgres(initdb) as postgres, s3_server(weed) as bucket:
        yield Servers(
            Databases(postgres.url), bucket, partial(nats_server, process, program("nats-server", "nats-server"))
        )


@contextmanager
def in_containers(engine, images):
    port = free_port()
    start = "initdb --no-sync -U isaes -A trust -E UTF8 --locale=C /tmp/data && exec postgres -D /tmp/data -F -k ''"
    with tempfile.TemporaryDirectory(prefix="postgres-") as scratch, ExitStack() as stack:
        command = ["sh", "-c", f"{start} -h 127.0.0.1 -p {port}"]
        stack.enter_context(_container(engine, images["postgres"], command, Path(scratch, "log"), user="postgres"))
        bucket = stack.enter_context(s3_server("weed", partial(_container, engine, images["s3"])))
        nats = partial(nats_server, partial(_container, engine, images["nats"]), "nats-server")
        yield Servers(Databases(f"postgresql://isaes@127.0.0.1:{port}"), bucket, nats)


def import_local_programs(engine, programs, name):
    """One image that stands in for all three where none can be pulled."""
    import docker

    postgres = Path(programs[0]).resolve().parents[1]
    linked = ["ldd", "/bin/sh", *programs, postgres / "bin/postgres", *postgres.glob("lib/[dp][il][cp][tg]*.so")]
    libraries = set(re.findall(r"(/\S+) \(0x", subprocess.run(linked, capture_output=True, text=True).stdout))
    paths = [postgres / "bin", *postgres.glob("lib/*.so"), "/usr/share/postgresql", "/usr/share/zoneinfo"]
    paths += [*libraries, "/bin/sh", "/etc/passwd", "/etc/group"]
    archive = ["tar", "-ch", "--hard-dereference", *paths]
    archive += [part for each in map(Path, programs[1:]) for part in ("-C", each.parent, each.name)]
    archive += ["-C", "/", "--no-recursion", "tmp"]
    with (
        closing(docker.APIClient(engine, timeout=300)) as client,
        subprocess.Popen(archive, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as tar,
    ):
        chunks = iter(lambda: tar.stdout.read(1 << 20), b"")
        client.import_image_from_data(chunks, repository=name, changes=[f"ENV PATH={postgres}/bin:/bin:/"])
    return dict.fromkeys(IMAGES, name)


@contextmanager
def nats_server(launch, program, folder):
    port = free_port()
    with launch([program, "-js", "-a", "127.0.0.1", "-p", str(port), "-sd", str(folder / "nats")], folder / "nats.log"):
        yield f"nats://127.0.0.1:{port}"


@contextmanager
def _container(engine, image, command, log, user=None):
    """Like `process`: it shares this machine's loopback, and the folder of its log."""
    from testcontainers.core.config import testcontainers_config
    from testcontainers.core.container import DockerContainer

    testcontainers_config.ryuk_disabled = True  # Its image may not be there, and this removes the container itself.
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DOCKER_HOST", engine)
        container = DockerContainer(image, network_mode="host", entrypoint=command, user=user or os.getuid())
    with container.with_volume_mapping(log.parent, str(log.parent), "rw"):
        yield _Running(container.get_wrapped_container(), log)


class _Running:
    def __init__(self, container, log):
        self._container, self._log = container, log
        self.kill = container.kill

    def poll(self):
        self._container.reload()
        self._log.write_bytes(self._container.logs())
        return None if self._container.status == "running" else 1


def _has_images(engine):
    import docker

    with closing(docker.APIClient(engine)) as client:
        return all(client.images(image) for image in IMAGES.values())
