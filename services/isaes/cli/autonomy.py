"""`isaes.AutonomyService`: investigations from Python."""

from __future__ import annotations

import asyncio
import builtins
import threading
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AsyncExitStack
from os import PathLike
from pathlib import Path
from typing import Any, Self, TypeVar

from pydantic import SecretStr

from isaes.cli.client import LocalRun, every, workflow_identity
from isaes.cli.connection import connect, settings_at
from isaes.runtime.messages import from_json, to_json
from isaes.sdk.errors import Conflict
from isaes_protos.investigation.v1 import investigation_pb2 as pb
from isaes_protos.policy.v1.policy_pb2 import GetPolicyRequest, SetPolicyRequest
from isaes_protos.workflow.v1.workflow_pb2 import OpenWorkflowRequest

T = TypeVar("T")
Document = dict[str, Any]


class AutonomyService:
    """One owner's investigations, on a server or, if none is named here or in the settings, in this process.

    Methods block and return what the REST interface would. They raise the errors of `isaes.sdk.errors`.
    """

    def __init__(
        self, server: str | None = None, *, token: str | None = None, home: str | PathLike[str] | None = None
    ) -> None:
        given = {"token": token and SecretStr(token), "home": home and Path(home).expanduser().absolute()}
        self._settings = settings_at(server).model_copy(update={name: each for name, each in given.items() if each})
        # A loop of its own, because a notebook's is already running and must not be entered again.
        self._loop, self._stack = asyncio.new_event_loop(), AsyncExitStack()
        self._thread = threading.Thread(target=self._loop.run_forever, name="isaes", daemon=True)
        self._thread.start()
        try:
            self._client = self._wait(lambda: self._stack.enter_async_context(connect(self._settings)))
        except BaseException:
            self.close()
            raise
        self._peers = self._client.peers

    def workflow(self, name: str) -> Document:
        """The workflow of this name, as `isaes submit --workflow` means it. Created if there is none."""
        key, name = workflow_identity(Path(), name)
        return self._ask(self._peers.workflow.open_workflow, OpenWorkflowRequest(key=key, name=name))

    def import_run(
        self,
        path: str | PathLike[str],
        *,
        workflow: str | None = None,
        question: str | None = None,
        config: str | PathLike[str] | None = None,
        materials: Sequence[str | PathLike[str]] = (),
    ) -> Document:
        """Retains a run under its own or the named workflow, which triggers that one's policy. A repeat adds none."""
        run = LocalRun.at(Path(path), question, Path(config) if config else None, [*map(str, materials)], workflow)
        run.check_apart_from(self._settings)
        retained, _ = self._wait(lambda: self._client.submit(run))
        self._wait(lambda: self._client.settle(retained.id))
        return to_json(retained)

    def policy(self, workflow_id: str) -> Document:
        return self._ask(self._peers.policy.get_policy, GetPolicyRequest(workflow_id=workflow_id))

    def set_policy(self, workflow_id: str, policy: Mapping[str, Any], expected_revision: int) -> Document:
        """Raises Conflict unless `expected_revision` is the current one."""
        body = {"workflow_id": workflow_id, "policy": dict(policy), "expected_revision": expected_revision}
        return self._ask(self._peers.policy.set_policy, from_json(body, SetPolicyRequest))

    def enqueue(self, run_id: str) -> Document:
        """The run's investigation under the current policy, queued now if it has none."""
        return self._start(
            self._peers.investigation.enqueue_investigation, pb.EnqueueInvestigationRequest(run_id=run_id)
        )

    def get(self, investigation_id: str) -> Document:
        return self._ask(self._peers.investigation.get_investigation, pb.GetInvestigationRequest(id=investigation_id))

    def list(self, *, workflow_id: str = "", run_id: str = "") -> builtins.list[Document]:
        """All that match, newest first and without their conclusions."""
        request = pb.ListInvestigationsRequest(workflow_id=workflow_id, run_id=run_id)
        found = self._wait(lambda: every(self._peers.investigation.list_investigations, request, self._client.actor))
        return [to_json(each) for each in found]

    def process(self, investigation_id: str) -> Document:
        """Returns when the investigation has ended or stopped. An interrupt ends the wait, and not the work."""
        return to_json(self._wait(lambda: self._client.process(investigation_id)))

    def pause(self, investigation_id: str) -> Document:
        return self._ask(self._peers.investigation.pause_investigation, pb.InvestigationId(id=investigation_id))

    def resume(self, investigation_id: str) -> Document:
        return self._start(self._peers.investigation.resume_investigation, pb.InvestigationId(id=investigation_id))

    def retry(self, investigation_id: str) -> Document:
        return self._start(self._peers.investigation.retry_investigation, pb.InvestigationId(id=investigation_id))

    def cancel(self, investigation_id: str) -> Document:
        return self._ask(self._peers.investigation.cancel_investigation, pb.InvestigationId(id=investigation_id))

    def artifact(self, investigation_id: str, name: str) -> bytes:
        """A file among the investigation's `artifacts`, checked against its hash."""
        request = pb.GetInvestigationRequest(id=investigation_id, brief=True)
        investigation = self._wait(lambda: self._peers.investigation.get_investigation(request, self._client.actor))
        return self._wait(lambda: self._client.artifact(investigation, name))

    def close(self) -> None:
        """In this process, work finishes the call that it is in and is queued again. A server goes on with it."""
        if not self._loop.is_closed():
            try:
                self._wait(self._stack.aclose)
            finally:
                self._loop.call_soon_threadsafe(self._loop.stop)
                self._thread.join()
                self._loop.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _start(self, method: Callable[[Any, Any], Awaitable[Any]], request: object) -> Document:
        investigation = self._ask(method, request)
        self._wait(lambda: self._client.settle(investigation["run_id"]))
        return investigation

    def _ask(self, method: Callable[[Any, Any], Awaitable[Any]], request: object) -> Document:
        return to_json(self._wait(lambda: method(request, self._client.actor)))

    def _wait(self, work: Callable[[], Awaitable[T]]) -> T:
        async def perform() -> T:
            return await work()

        if self._loop.is_closed():
            raise Conflict("This AutonomyService is closed; make a new one.")
        future = asyncio.run_coroutine_threadsafe(perform(), self._loop)
        try:
            return future.result()
        finally:
            future.cancel()
