"""Real services in this process, with a scripted model."""

import json
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from isaes.cli.client import Client, LocalRun
from isaes.cli.wiring import OWNER, Embedded, embedded
from isaes.runtime.messages import from_json
from isaes.runtime.settings import Settings
from isaes.sdk.hooks import hookimpl
from isaes.sdk.investigator import Reply, TokenUsage, ToolCall
from isaes.sdk.plugins import Plugins
from isaes.sdk.provider import Provider
from isaes_protos.investigation.v1.investigation_pb2 import EnqueueInvestigationRequest, InvestigationId
from isaes_protos.policy.v1.policy_pb2 import Policy
from tests.support.tls_server import offline

PLAN = ("investigate_plan", {"steps": ["Check the run."]})
CLAIM = ("investigate_assess", {"claim": "The run is sound.", "assessment": "insufficient", "rationale": "Untested."})
PRESENT = ("science_present", {"title": "A look at the run"})
FINISH = ("investigate_finish", {"summary": "Nothing was settled."})
WRAP_UP = [PLAN, CLAIM, PRESENT, FINISH]


@dataclass
class ScriptedModel:
    """A provider plugin. Each item is a list of (tool, arguments), a Reply, an exception, or a coroutine function."""

    script: list
    seen: list = field(default_factory=list)
    """For each request: everything that the model was shown, as text."""
    results: list = field(default_factory=list)
    """The tool results in the latest request."""

    @hookimpl
    def isaes_providers(self):
        return [Provider("scripted", lambda settings: self)]

    async def respond(self, conversation):
        said = [text for turn in conversation.turns for text in (*turn.results, turn.remark) if text]
        self.seen.append("\n".join([conversation.briefing, *said]))
        self.results = [json.loads(result) for turn in conversation.turns for result in turn.results]
        item = self.script.pop(0)
        if callable(item):
            item = await item(conversation)
        if isinstance(item, BaseException):
            raise item
        if isinstance(item, Reply):
            return item
        calls = [
            ToolCall(id=f"c{len(self.seen)}-{index}", name=name, arguments=json.dumps(arguments))
            for index, (name, arguments) in enumerate(item)
        ]
        return Reply(calls=tuple(calls), usage=TokenUsage(input=100, output=10))

    async def aclose(self):
        pass

    __hash__ = object.__hash__


@dataclass
class Lab:
    services: Embedded
    client: Client

    @property
    def peers(self):
        return self.client.peers

    async def adopt(self, path, **policy):
        run = LocalRun.at(path)
        workflow = await self.client.open_workflow(run)
        await self.client.adopt_policy(workflow, from_json({"enabled": True} | policy, Policy))
        return workflow, run

    async def enqueue(self, path, **policy):
        run = await self.client.import_run(*await self.adopt(path, **policy))
        return await self.peers.investigation.enqueue_investigation(EnqueueInvestigationRequest(run_id=run.id), OWNER)

    async def investigate(self, path, **policy):
        return await self.do("process", await self.enqueue(path, **policy))

    async def do(self, action, investigation):
        """process, pause, resume, retry or cancel."""
        call = getattr(self.peers.investigation, f"{action}_investigation")
        return await call(InvestigationId(id=investigation.id), OWNER)

    async def report(self, investigation):
        return json.loads((await self.client.reports(investigation))["report.json"])


@asynccontextmanager
async def open_lab(*plugins, egress=None, **settings):
    if any(isinstance(plugin, ScriptedModel) for plugin in plugins):
        settings = {"PF_AI_PROVIDER": "scripted", "PF_AI_MODEL": "model"} | settings
    async with embedded(Settings(**settings), Plugins(*plugins), egress or offline()) as services:
        yield Lab(services, Client(services.runtime.peers, OWNER))
