"""Kubernetes: each worker is a Job of one pod, in a namespace that denies all traffic."""

import asyncio
import contextlib
import os
import secrets
import time
from collections.abc import Sequence
from importlib.resources import files
from typing import Any

from websockets.asyncio.client import ClientConnection
from websockets.exceptions import ConnectionClosed

from isaes.sdk.errors import NoSandbox
from isaes.sdk.sandbox import ENVIRONMENT, Isolation, Profile
from isaes_plugins.sandboxes.kubernetes_api import Api

PYTHON = ["python3", "-I", "-B", "-c", (files(__package__) / "in_pod.py").read_text()]
CONFIRMED = b"no network\n"
STDIN, STDOUT, STDERR = 0, 1, 2
FRAME_BYTES = 256 << 10
WAIT_SECONDS = 100
SPARE_SECONDS = 24 * 3600
ENFORCEMENT = {
    "memory": "the container's memory limit",
    "processes": "RLIMIT_NPROC for an unprivileged user",
    "disk": "the size of an emptyDir in memory",
}


class Kubernetes:
    def __init__(self) -> None:
        self._api = Api(os.environ.get("PF_ISAES_KUBERNETES_NAMESPACE") or "isaes-workers")
        self._runtime_class = os.environ.get("PF_ISAES_KUBERNETES_RUNTIME_CLASS") or None
        self._digests: dict[str, str] = {}

    async def inspect(self, image: str) -> Isolation:
        _require_denial(await self._api.items("networkpolicies"), self._api.namespace)
        if image not in self._digests:
            # Only a node knows which bytes a name stands for.
            small = Profile(image=image, memory_bytes=64 << 20, processes=4, disk_bytes=1 << 20)
            name = await self._create(small)
            try:
                self._digests[image] = _digest(await self._running(name))
            finally:
                await self._api.delete_job(name)
        return Isolation(sandbox="kubernetes", image_sha256=self._digests[image], enforcement=ENFORCEMENT)

    async def start(self, profile: Profile, arguments: Sequence[str]) -> "Pod":
        expected = self._digests.get(profile.image)
        name = await self._create(profile)
        async with contextlib.AsyncExitStack() as undo:
            undo.push_async_callback(self._api.delete_job, name)
            pod = await self._running(name)
            if _digest(pod) != expected:
                self._digests.pop(profile.image, None)
                raise NoSandbox(f"The image {profile.image} is not the same in every pod; name it by its digest.")
            connection = await self._api.execute(pod["metadata"]["name"], "worker", [*PYTHON, *arguments])
            undo.callback(connection.transport.abort)
            worker = Pod(self._api, name, connection)
            await worker.confirm_no_network()
            undo.pop_all()
        return worker

    async def aclose(self) -> None:
        await self._api.aclose()

    async def _create(self, profile: Profile) -> str:
        return await self._api.create_job(job_for(profile, self._runtime_class))

    async def _running(self, name: str) -> Any:
        deadline = time.monotonic() + WAIT_SECONDS
        reason = f"Kubernetes made no pod; see the events of the namespace {self._api.namespace}"
        while time.monotonic() < deadline:
            for pod in await self._api.items("pods", labelSelector=f"job-name={name}"):
                status = pod["status"]
                state: Any = next((each["state"] for each in status.get("containerStatuses", ())), {})
                if "running" in state:
                    return pod
                said = [*state.values(), status, *status.get("conditions", ())]
                reason = next((each["message"] for each in said if each.get("message")), f"it is {status['phase']}")
                if status["phase"] != "Pending" or "Image" in state.get("waiting", {}).get("reason", ""):
                    raise NoSandbox(f"A worker's pod did not start: {reason.rstrip('.')}.")
            await asyncio.sleep(0.2)
        raise NoSandbox(f"A worker's pod did not start within {WAIT_SECONDS} s: {reason.rstrip('.')}.")


class Pod:
    """Each message of `pods/exec` begins with the number of its stream."""

    def __init__(self, api: Api, job: str, connection: ClientConnection) -> None:
        self._api, self._job, self._connection = api, job, connection
        self._unread = self._errors = b""
        self._stale_at = time.monotonic() + SPARE_SECONDS

    async def confirm_no_network(self) -> None:
        said = b""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(WAIT_SECONDS):
                while len(said) < len(CONFIRMED) and (piece := await self.receive()):
                    said += piece
        if not said.startswith(CONFIRMED):
            reason = (await self.complaint()).strip().rpartition("\n")[2] or "it gave no answer"
            raise NoSandbox(f"A worker's pod did not confirm that it has no network: {reason}.")
        self._unread = said.removeprefix(CONFIRMED)

    async def send(self, data: bytes) -> None:
        self._stale_at = float("inf")
        try:
            for start in range(0, len(data), FRAME_BYTES):
                await self._connection.send(bytes([STDIN]) + data[start : start + FRAME_BYTES])
        except ConnectionClosed as error:
            raise BrokenPipeError from error

    async def receive(self) -> bytes:
        """A spare that has waited long counts as ended, so that no job meets its Job's deadline."""
        with contextlib.suppress(ConnectionClosed):
            while not self._unread and time.monotonic() < self._stale_at:
                message = await self._connection.recv(decode=False)
                if message[0] == STDOUT:
                    self._unread = message[1:]
                elif message[0] == STDERR:
                    self._errors = (self._errors + message[1:])[-4096:]
        data, self._unread = self._unread, b""
        return data

    async def complaint(self) -> str:
        return self._errors.decode(errors="replace")

    async def destroy(self) -> None:
        self._connection.transport.abort()
        await self._api.delete_job(self._job)


def job_for(profile: Profile, runtime_class: str | None) -> dict[str, Any]:
    # Limits on processes count by user across the node, so each worker is given its own.
    user = 40_000 + secrets.randbelow(20_000)
    container = {
        "name": "worker",
        "image": profile.image,
        "imagePullPolicy": "IfNotPresent",
        "command": [*PYTHON, "isaes-keeper"],
        "workingDir": "/tmp",
        "env": [{"name": name, "value": value} for name, value in ENVIRONMENT.items()],
        "resources": {"requests": {"cpu": "100m"}, "limits": {"memory": str(profile.memory_bytes)}},
        "volumeMounts": [{"name": "tmp", "mountPath": "/tmp"}],
        "securityContext": {
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"]},
        },
    }
    pod = {
        "restartPolicy": "Never",
        "runtimeClassName": runtime_class,
        "automountServiceAccountToken": False,
        "enableServiceLinks": False,
        "hostname": "worker",
        "terminationGracePeriodSeconds": 1,
        "securityContext": {
            "runAsNonRoot": True,
            "runAsUser": user,
            "runAsGroup": user,
            "seccompProfile": {"type": "RuntimeDefault"},
        },
        "containers": [container],
        "volumes": [{"name": "tmp", "emptyDir": {"medium": "Memory", "sizeLimit": str(profile.disk_bytes)}}],
    }
    labels = {"app.kubernetes.io/name": "isaes-worker"}
    return {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"generateName": "worker-", "labels": labels},
        "spec": {
            "backoffLimit": 0,
            # These two remove what a dead executor left.
            "activeDeadlineSeconds": 7 * SPARE_SECONDS,
            "ttlSecondsAfterFinished": 60,
            "template": {"metadata": {"labels": labels}, "spec": pod},
        },
    }


def _require_denial(policies: list[Any], namespace: str) -> None:
    """Policies add up, so one that allows anything undoes the one that denies all."""
    for policy in policies:
        if policy["spec"].get("ingress") or policy["spec"].get("egress"):
            raise NoSandbox(f"The NetworkPolicy {policy['metadata']['name']} allows traffic in {namespace}; remove it.")
    if not any(not each["spec"].get("podSelector") and len(each["spec"]["policyTypes"]) == 2 for each in policies):
        raise NoSandbox(f"No NetworkPolicy denies all traffic in {namespace}; apply deploy/kubernetes.")


def _digest(pod: Any) -> str:
    return str(pod["status"]["containerStatuses"][0]["imageID"]).rpartition(":")[2]
