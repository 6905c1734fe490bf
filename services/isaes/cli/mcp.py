"""`isaes mcp`: serves one investigation over standard input and output, for the user's own assistant to carry out."""

import asyncio
import json
import secrets
import signal
from contextlib import AsyncExitStack
from dataclasses import replace
from importlib.metadata import version
from typing import Any

from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from isaes.cli.client import Client, LocalRun
from isaes.cli.delivery import Delivery
from isaes.cli.investigate import session
from isaes.cli.terminal import print_progress
from isaes.investigation.outline import Item, compact
from isaes.runtime.settings import Settings
from isaes.sdk.errors import Conflict, IsaesError
from isaes.sdk.record import sha256
from isaes_protos.investigation.v1.investigation_pb2 import (
    ClientCall,
    EnqueueInvestigationRequest,
    GetInvestigationRequest,
    Investigation,
    InvestigationId,
)
from isaes_protos.policy.v1.policy_pb2 import Policy
from isaes_protos.workflow.v1.workflow_pb2 import ListRunsRequest

HANDOVER_SECONDS = 10
"""A client that reconnects may start this command while the last one is still writing its partial report."""
ACTIVE = ("queued", "running")
# Some clients cut a server's instructions short, and some never show them to the model.
IF_CUT = "If this text lacks its closing briefing, first call investigate_read with section `briefing`."


def mcp_command(run: LocalRun, policy: Policy, settings: Settings, delivery: Delivery) -> None:
    policy.external_client = True
    # A workflow of its own, so that this command and `isaes investigate` never revoke each other's policy.
    asyncio.run(_serve(replace(run, key=sha256(f"mcp/{run.key}".encode())), policy, settings, delivery))


async def _serve(run: LocalRun, policy: Policy, settings: Settings, delivery: Delivery) -> None:
    async with AsyncExitStack() as stack:
        try:
            async with asyncio.timeout(HANDOVER_SECONDS):
                client = await stack.enter_async_context(session(run, settings))
        except TimeoutError:
            raise Conflict(f"Another `isaes mcp` is serving {run.name}; close its client first.") from None
        desk = Desk(client, await _enqueue(client, run, policy), delivery)
        server = await desk.server()
        stack.push_async_callback(desk.leave)
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())


async def _enqueue(client: Client, run: LocalRun, policy: Policy) -> Investigation:
    workflow_id = await client.open_workflow(run)
    version_id = await client.register(workflow_id, run) if policy.allow_followup_runs else ""
    await client.adopt_policy(workflow_id, policy)
    retained = await client.import_run(workflow_id, run, version_id)
    try:
        request = EnqueueInvestigationRequest(run_id=retained.id)
        return await client.peers.investigation.enqueue_investigation(request, client.actor)
    finally:
        await client.settle(retained.id)


class Desk:
    """Passes one connection's calls to the investigation, one at a time, and writes the reports when it stops."""

    def __init__(self, client: Client, investigation: Investigation, delivery: Delivery) -> None:
        self._client = client
        self._service = client.peers.investigation
        self._id = InvestigationId(id=investigation.id)
        self._run_id = investigation.run_id
        self._delivery = delivery
        self._connection = secrets.token_hex(8)
        self._one_at_a_time = asyncio.Lock()
        self._called = False

    async def server(self) -> Server[Any]:
        briefing = await self._service.brief_client(self._id, self._client.actor)
        tools = [
            types.Tool(name=each["name"], description=each["description"], input_schema=each["parameters"])
            for each in json.loads(briefing.tools_json)
        ]

        async def list_tools(context: object, params: object) -> types.ListToolsResult:
            return types.ListToolsResult(tools=tools)

        status = (await self._current()).status
        note = IF_CUT if status in (*ACTIVE, "paused") else f"This investigation is {status}; any call says more."
        print_progress(f"Investigation {self._id.id} is served over MCP")
        return Server(
            "isaes",
            version=version("isaes"),
            instructions=f"{note}\n\n{briefing.instructions}\n\nBriefing\n{briefing.briefing_json}",
            on_list_tools=list_tools,
            on_call_tool=self._call_tool,
        )

    async def leave(self) -> None:
        """A client that only looked at the tools leaves no trace. One that leaves work unfinished pauses it."""
        # Clients terminate a server soon after closing its input, and a partial report can take longer than that.
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        async with self._one_at_a_time:
            if self._called and (await self._current()).status in ACTIVE:
                await self._deliver(await self._service.pause_investigation(self._id, self._client.actor))

    async def _call_tool(
        self, context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        introduced = context.session.client_params
        call = ClientCall(
            id=self._id.id,
            client=introduced.client_info.name if introduced else "",
            connection=self._connection,
            tool=params.name,
            arguments_json=json.dumps(params.arguments or {}, ensure_ascii=False),
        )
        try:
            # A call that the client gives up on still gets its receipt.
            result = await asyncio.shield(self._take(call))
        except IsaesError as error:
            result = {"error": str(error)}
        # A failed analysis has an `error` too, but it is a result, with an id.
        refused = "error" in result and "id" not in result
        return types.CallToolResult(content=[types.TextContent(text=compact(result))], is_error=refused)

    async def _take(self, call: ClientCall) -> Item:
        async with self._one_at_a_time:
            if not self._called:
                found = await self._current()
                # The last command may have been killed while it was pausing.
                if found.status == "paused" or found.requested == "pause":
                    await self._service.resume_investigation(self._id, self._client.actor)
            self._called = True
            answer = await self._service.take_client_call(call, self._client.actor)
            investigation = answer.investigation
            unrun = {"error": f"This call has no result: the investigation is {investigation.status}."}
            result: Item = json.loads(answer.result_json) if answer.result_json else unrun
            if answer.remark:
                result["remark"] = answer.remark
            if investigation.status not in ACTIVE:
                result |= {"investigation": investigation.status, "reports": await self._deliver(investigation)}
                result["tell_the_user"] = investigation.next_step or "Your answer, and where the reports are."
            return result

    async def _deliver(self, investigation: Investigation) -> list[str]:
        client = self._client
        children = await client.peers.workflow.list_runs(ListRunsRequest(parent_run_id=self._run_id), client.actor)
        for run_id in (self._run_id, *(child.id for child in children.runs)):
            await client.settle(run_id)
        files = await client.reports(investigation)
        written = self._delivery.write(files) if files else []
        for path in written:
            self._delivery = replace(self._delivery, out=path.parent)  # One folder for the whole connection.
            print_progress(f"Wrote {path}")
        return [str(path.absolute()) for path in written]

    async def _current(self) -> Investigation:
        request = GetInvestigationRequest(id=self._id.id, brief=True)
        return await self._service.get_investigation(request, self._client.actor)
