"""Docker: each worker is a container that the engine removes when it ends."""

import asyncio
import contextlib
import os
import secrets
import socket
import struct
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from isaes.sdk.errors import NoSandbox
from isaes.sdk.sandbox import ENVIRONMENT, Isolation, Profile

T = TypeVar("T")

LABEL = "org.isaes.worker"
DEFAULT_SOCKET = Path("/var/run/docker.sock")
NEVER_STARTED_SECONDS = 300
STDOUT = 1
ENFORCEMENT = {
    "memory": "the container's memory cgroup, with no swap",
    "processes": "the container's pids cgroup",
    "disk": "the size of a tmpfs",
}


class Docker:
    def __init__(self) -> None:
        self._client: Any = None
        self._images: dict[str, str] = {}

    async def inspect(self, image: str) -> Isolation:
        # Importing the SDK is slow, and most machines without an engine can be told at a glance.
        if "DOCKER_HOST" not in os.environ and not DEFAULT_SOCKET.exists():  # noqa: ASYNC240
            raise NoSandbox("No Docker engine is running.")
        if image not in self._images:
            self._images[image] = await _ask(lambda: self._find(image))
        return Isolation(sandbox="docker", image_sha256=self._images[image].partition(":")[2], enforcement=ENFORCEMENT)

    async def start(self, profile: Profile, arguments: Sequence[str]) -> "Container":
        name, connection = await _ask(lambda: self._run(profile, arguments))
        return Container(self._client, name, *await asyncio.open_connection(sock=connection, limit=1 << 20))

    async def aclose(self) -> None:
        if self._client:
            self._client.close()

    def _find(self, image: str) -> str:
        import docker

        if self._client is None:
            client = docker.from_env().api
            if not client.base_url.startswith("http+docker://localhost"):
                raise NoSandbox("DOCKER_HOST must be a unix:// socket.")
            if not all(client.info().get(feature) for feature in ("MemoryLimit", "PidsLimit")):
                raise NoSandbox("The Docker engine cannot limit memory and processes; enable those cgroups.")
            # A running orphan ends by itself when its input closes. One that never ran has to be removed.
            for left in client.containers(all=True, filters={"label": LABEL, "status": ["created", "exited", "dead"]}):
                if left["Created"] < time.time() - NEVER_STARTED_SECONDS:
                    _remove(client, left["Id"])
            self._client = client
        try:
            return str(self._client.inspect_image(image)["Id"])
        except docker.errors.ImageNotFound:
            raise NoSandbox(f"Docker has no image {image}; `make worker-image` builds the standard one.") from None

    def _run(self, profile: Profile, arguments: Sequence[str]) -> tuple[str, socket.socket]:
        # Limits on processes count by user across the host, so each worker is given its own.
        client, user = self._client, 40_000 + secrets.randbelow(20_000)
        limits = client.create_host_config(
            auto_remove=True,
            network_mode="none",
            read_only=True,
            tmpfs={"/tmp": f"rw,exec,nosuid,nodev,uid={user},gid={user},size={profile.disk_bytes}"},
            cap_drop=["ALL"],
            security_opt=["no-new-privileges"],
            mem_limit=profile.memory_bytes,
            memswap_limit=profile.memory_bytes,
            pids_limit=profile.processes,
            log_config={"type": "none"},
        )
        name = client.create_container(
            self._images[profile.image],
            entrypoint=["python3"],
            command=list(arguments),
            user=f"{user}:{user}",
            hostname="worker",
            working_dir="/tmp",
            environment=dict(ENVIRONMENT),
            use_config_proxy=False,
            stdin_open=True,
            labels={LABEL: ""},
            host_config=limits,
        )["Id"]
        try:
            with client.attach_socket(name, {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1}) as attached:
                connection = socket.socket(fileno=os.dup(attached.fileno()))
                attached._response.close()
            client.start(name)
        except BaseException:
            _remove(client, name)
            raise
        return name, connection


class Container:
    def __init__(self, client: Any, name: str, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._client, self._name, self._reader, self._writer = client, name, reader, writer
        self._stderr = b""

    async def send(self, data: bytes) -> None:
        self._writer.write(data)
        await self._writer.drain()

    async def receive(self) -> bytes:
        """The engine sends both output streams over one connection, in frames."""
        with contextlib.suppress(asyncio.IncompleteReadError):
            while True:
                stream, size = struct.unpack(">BxxxL", await self._reader.readexactly(8))
                data = await self._reader.readexactly(size)
                if stream == STDOUT and data:
                    return data
                self._stderr = (self._stderr + data)[-4096:]
        return b""

    async def complaint(self) -> str:
        return self._stderr.decode(errors="replace")

    async def destroy(self) -> None:
        self._writer.transport.abort()
        await _ask(lambda: _remove(self._client, self._name))


def _remove(client: Any, name: str) -> None:
    from docker.errors import APIError, NotFound

    with contextlib.suppress(NotFound):
        try:
            client.remove_container(name, force=True, v=True)
        except APIError as error:
            if error.status_code != 409:  # The engine is removing it already.
                raise
            client.wait(name, condition="removed", timeout=60)


async def _ask(engine: Callable[[], T]) -> T:
    def call() -> T:
        from docker.errors import DockerException

        try:
            return engine()
        except (DockerException, OSError) as error:
            raise NoSandbox(
                f"The Docker engine failed: {str(getattr(error, 'explanation', error)).rstrip('.')}."
            ) from error

    return await asyncio.to_thread(call)
