"""The same flow as in one process, with every service apart, over gRPC and NATS JetStream."""

import asyncio
import json
from contextlib import aclosing

import pytest

from isaes.cli.client import Client
from isaes.cli.wiring import OWNER
from isaes.runtime.channel import Peers
from isaes.runtime.rpc import ActorTokens, GrpcChannel
from isaes.sdk.errors import Conflict, Denied, NotFound
from isaes_protos.investigation.v1.investigation_pb2 import (
    GetInvestigationRequest,
    ListInvestigationsRequest,
    WatchInvestigationRequest,
)
from isaes_protos.policy.v1.policy_pb2 import GetPolicyRequest, Policy, SetPolicyRequest
from tests.support.cluster import SECRET, cluster
from tests.support.lab import Lab, open_lab
from tests.support.runs import drifting_run

pytestmark = pytest.mark.anyio


async def test_events_alone_carry_a_run_to_the_same_result(nats_url, tmp_path):
    path = drifting_run(tmp_path / "run")
    async with open_lab(home=tmp_path / "embedded", database_url=None, bucket=None) as lab:
        expected = await lab.report(await lab.investigate(path))

    with cluster(nats_url, tmp_path) as addresses:
        async with aclosing(GrpcChannel(addresses, ActorTokens(SECRET))) as channel, asyncio.timeout(100):
            remote = Lab(None, Client(Peers.over(channel), OWNER))
            service = remote.peers.investigation
            run = await remote.client.import_run(*await remote.adopt(path))
            while not (found := (await service.list_investigations(ListInvestigationsRequest(), OWNER)).investigations):  # noqa: ASYNC110
                await asyncio.sleep(0.1)
            steps = [
                each.text
                async for each in service.watch_investigation(WatchInvestigationRequest(id=found[0].id), OWNER)
            ]
            report = await remote.report(
                await service.get_investigation(GetInvestigationRequest(id=found[0].id), OWNER)
            )

            with pytest.raises(NotFound, match="no investigation"):
                await service.get_investigation(GetInvestigationRequest(id="inv-0"), OWNER)
            with pytest.raises(Conflict, match="revision 1, not 0"):
                await remote.peers.policy.set_policy(
                    SetPolicyRequest(workflow_id=run.workflow_id, expected_revision=0, policy=Policy()), OWNER
                )
        async with aclosing(GrpcChannel(addresses, ActorTokens(SECRET.upper()))) as channel:
            with pytest.raises(Denied):
                await Peers.over(channel).policy.get_policy(GetPolicyRequest(workflow_id=run.workflow_id), OWNER)

    assert steps[-1] == "Completed"
    for key in ("status", "verdict", "findings", "estimates", "analyses", "claims", "summary"):
        assert json.dumps(report[key]) == json.dumps(expected[key])
