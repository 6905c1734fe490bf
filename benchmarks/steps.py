"""What a durable step costs: an instant model, then a tool with a 4 kB result, 200 times over."""

import asyncio
import json
import secrets
import statistics
import subprocess
import tempfile
import time
from itertools import pairwise
from pathlib import Path
from unittest.mock import patch

from benchmarks import peers
from benchmarks.measure import ROOT, print_table
from isaes.cli.client import Client, LocalRun
from isaes.cli.wiring import OWNER, embedded
from isaes.investigation import tools
from isaes.investigation.case import Case
from isaes.investigation.tools.tool import Arguments, Done, Tool
from isaes.runtime.messages import from_json
from isaes.runtime.settings import Settings
from isaes.sdk.hooks import hookimpl
from isaes.sdk.investigator import Conversation, Reply, TokenUsage, ToolCall
from isaes.sdk.plugins import Plugins
from isaes.sdk.provider import Provider, ProviderError
from isaes_protos.investigation.v1.investigation_pb2 import EnqueueInvestigationRequest, InvestigationId
from isaes_protos.policy.v1.policy_pb2 import Policy

STEPS = 200
RESULT_BYTES = 4000
REPEATS = 3
LOOPS = ("ISAES", "LangGraph", "LangGraph, DeltaChannel", "DBOS")

PEER = """
import json, secrets, sqlite3, sys, time
from typing import Annotated, TypedDict

loop, file, steps, size, asked = sys.argv[1], sys.argv[2] + "/steps.db", int(sys.argv[3]), int(sys.argv[4]), []
if loop == "DBOS":
    from dbos import DBOS

    DBOS(config={"name": "steps", "system_database_url": f"sqlite:///{file}", "log_level": "ERROR"})

    @DBOS.step()
    def model():
        asked.append(time.perf_counter())
        return {"name": "measure", "args": {"number": len(asked)}}

    @DBOS.step()
    def tool(call):
        return secrets.token_hex(size // 2)

    @DBOS.workflow()
    def investigate():
        for _ in range(steps):
            tool(model())
        model()

    DBOS.launch()
    investigate()
    DBOS.destroy()
else:
    from langchain_core.messages import AIMessage, ToolMessage
    from langgraph.channels.delta import DeltaChannel
    from langgraph.checkpoint.sqlite import SqliteSaver
    from langgraph.graph import END, START, MessagesState, StateGraph

    class Deltas(TypedDict):
        messages: Annotated[list, DeltaChannel(lambda state, writes: state + [m for each in writes for m in each])]

    def model(state):
        asked.append(time.perf_counter())
        call = {"id": str(len(asked)), "name": "measure", "args": {"number": len(asked)}}
        return {"messages": [AIMessage("", tool_calls=[call])]}

    def tool(state):
        return {"messages": [ToolMessage(secrets.token_hex(size // 2), tool_call_id=str(len(asked)))]}

    graph = StateGraph(MessagesState if loop == "LangGraph" else Deltas).add_node(model).add_node(tool)
    graph.add_edge(START, "model").add_edge("tool", "model")
    graph.add_conditional_edges("model", lambda state: END if len(asked) > steps else "tool")
    connection = sqlite3.connect(file, check_same_thread=False)
    options = {"configurable": {"thread_id": "1"}, "recursion_limit": 10 * steps}
    graph.compile(checkpointer=SqliteSaver(connection)).invoke({"messages": []}, options)
    asked[-1] = time.perf_counter()  # Checkpoints are written in the background, and are on disk only now.
    connection.close()
print(json.dumps(asked))
"""


def main() -> None:
    rounds = [[measure(loop) for loop in LOOPS] for _ in range(REPEATS)]
    medians = [[*map(statistics.median, zip(*runs, strict=True))] for runs in zip(*rounds, strict=True)]
    print_table(
        ("loop", "ms a step", "against ISAES", "first 50", "last 50", "disk / payload"),
        (
            (loop, f"{mean:.2f}", f"{mean / medians[0][0]:.1f}x", f"{first:.2f}", f"{last:.2f}", f"{disk:.2f}")
            for loop, (mean, first, last, disk) in zip(LOOPS, medians, strict=True)
        ),
    )


def measure(loop: str) -> tuple[float, float, float, float]:
    """Time runs from the first request to the last. Disk is the whole store, once it is closed."""
    (ROOT / "build").mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=ROOT / "build") as folder:
        if loop == "ISAES":
            asked = asyncio.run(investigate(Path(folder)))
        else:
            python = peers.python("langgraph", "langgraph-checkpoint-sqlite", "dbos")
            command = [str(python), "-c", PEER, loop, folder, str(STEPS), str(RESULT_BYTES)]
            asked = json.loads(subprocess.check_output(command))
        stored = sum(file.stat().st_size for file in Path(folder).rglob("*") if file.is_file())
    steps = [1000 * (later - earlier) for earlier, later in pairwise(asked)]
    assert len(steps) == STEPS
    mean = statistics.fmean
    return mean(steps), mean(steps[:50]), mean(steps[-50:]), stored / (STEPS * RESULT_BYTES)


class InstantModel:
    def __init__(self) -> None:
        self.asked: list[float] = []

    @hookimpl
    def isaes_providers(self) -> list[Provider]:
        return [Provider("instant", lambda settings: self)]

    async def respond(self, conversation: Conversation) -> Reply:
        self.asked.append(time.perf_counter())
        if (number := len(self.asked)) > STEPS:
            raise ProviderError("provider_quota", "That was the last step.")
        call = ToolCall(id=str(number), name="measure", arguments=f'{{"number": {number}}}')
        return Reply(calls=(call,), usage=TokenUsage(input=100, output=10))

    async def aclose(self) -> None:
        pass


class Numbered(Arguments):
    number: int


async def investigate(folder: Path) -> list[float]:
    async def result(case: Case, arguments: Numbered) -> Done:
        return Done({"text": secrets.token_hex(RESULT_BYTES // 2)}, "Measured")

    model, table = InstantModel(), folder / "samples.csv"
    table.write_text("time,x\n0,1\n1,2\n")
    settings = Settings.model_validate({"home": folder / "home", "PF_AI_PROVIDER": "instant", "PF_AI_MODEL": "model"})
    budgets = {"max_provider_calls": 2 * STEPS, "max_tool_calls": 2 * STEPS}
    policy = from_json({"enabled": True, "share_with_provider": True, "budgets": budgets}, Policy)
    with patch.object(tools, "TOOLS", (*tools.TOOLS, Tool("measure", "Measure.", Numbered, result))):
        async with embedded(settings, Plugins(model)) as services:
            client, run = Client(services.runtime.peers, OWNER), LocalRun.at(table)
            workflow_id, service = await client.open_workflow(run), client.peers.investigation
            await client.adopt_policy(workflow_id, policy)
            request = EnqueueInvestigationRequest(run_id=(await client.import_run(workflow_id, run)).id)
            queued = await service.enqueue_investigation(request, OWNER)
            await service.process_investigation(InvestigationId(id=queued.id), OWNER)
    return model.asked
