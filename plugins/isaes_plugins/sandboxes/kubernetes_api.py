"""The few calls to Kubernetes that the sandbox makes, as the service account of the pod that it runs in."""

import asyncio
import os
import ssl
import time
from functools import cached_property
from pathlib import Path
from typing import Any

import httpx
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import WebSocketException
from websockets.typing import Subprotocol

from isaes.sdk.errors import NoSandbox

ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
GROUPS = {"pods": "api/v1", "jobs": "apis/batch/v1", "networkpolicies": "apis/networking.k8s.io/v1"}
DELETE_SECONDS = 60


class Api:
    def __init__(self, namespace: str) -> None:
        self.namespace = namespace
        self._client: httpx.AsyncClient | None = None

    async def items(self, kind: str, **query: str) -> Any:
        return (await self._ask("GET", kind, params=query))["items"]

    async def create_job(self, job: dict[str, Any]) -> str:
        return str((await self._ask("POST", "jobs", json=job))["metadata"]["name"])

    async def delete_job(self, name: str) -> None:
        """In the foreground, a Job goes only after its node has reported the pod gone."""
        deadline = time.monotonic() + DELETE_SECONDS
        await self._ask("DELETE", "jobs", name, params={"propagationPolicy": "Foreground"})
        while await self._ask("GET", "jobs", name):
            if time.monotonic() > deadline:
                raise NoSandbox(f"Kubernetes has not removed the Job {name} after {DELETE_SECONDS} s.")
            await asyncio.sleep(0.2)

    async def execute(self, pod: str, container: str, command: list[str]) -> ClientConnection:
        query = {"container": container, "command": command, "stdin": "true", "stdout": "true", "stderr": "true"}
        url = self._url("pods", f"{pod}/exec").copy_with(scheme="wss", params=query)
        try:
            return await connect(
                str(url),
                ssl=self._tls,
                additional_headers=self._credential(),
                subprotocols=[Subprotocol("v4.channel.k8s.io")],
                proxy=None,
                compression=None,
                open_timeout=30,
                ping_timeout=None,  # A reply waits behind a large input; the job's own deadline covers a silence.
            )
        except (WebSocketException, OSError) as error:
            raise NoSandbox(f"Kubernetes did not let ISAES into a worker's pod: {error}.") from error

    async def aclose(self) -> None:
        if self._client:
            await self._client.aclose()

    async def _ask(self, method: str, kind: str, name: str = "", **request: Any) -> Any:
        """None for a name that does not exist."""
        url = self._url(kind, name)
        try:
            self._client = self._client or httpx.AsyncClient(verify=self._tls, trust_env=False, timeout=30)
            response = await self._client.request(method, url, headers=self._credential(), **request)
            answer = response.json()
        except (httpx.HTTPError, OSError, ValueError) as error:
            raise NoSandbox(f"The Kubernetes API cannot be used: {str(error) or type(error).__name__}.") from error
        if name and response.status_code == 404:
            return None
        if response.is_error:
            raise NoSandbox(f"Kubernetes refused: {answer.get('message', response.reason_phrase)}.")
        return answer

    def _url(self, kind: str, name: str) -> httpx.URL:
        host, port = os.environ.get("KUBERNETES_SERVICE_HOST"), os.environ.get("KUBERNETES_SERVICE_PORT", "443")
        if not host or not (ACCOUNT / "token").exists():
            raise NoSandbox("The kubernetes sandbox works only in a pod with a service account; see docs/cluster.md.")
        path = f"/{GROUPS[kind]}/namespaces/{self.namespace}/{kind}/{name}".rstrip("/")
        return httpx.URL(scheme="https", host=host, port=int(port), path=path)

    def _credential(self) -> dict[str, str]:
        """Read each time, since the kubelet replaces it."""
        return {"Authorization": f"Bearer {(ACCOUNT / 'token').read_text().strip()}"}

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        return ssl.create_default_context(cafile=ACCOUNT / "ca.crt")
