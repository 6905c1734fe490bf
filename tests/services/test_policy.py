import asyncio

import pytest

from isaes.cli.wiring import OWNER
from isaes.policy.validation import complete
from isaes.runtime.messages import from_json, to_json
from isaes.sdk.errors import BadInput, Conflict
from isaes_protos.common.v1.common_pb2 import Actor
from isaes_protos.policy.v1.policy_pb2 import GetPolicyRequest, Policy, SetPolicyRequest
from tests.support.lab import open_lab

pytestmark = pytest.mark.anyio


def test_silence_means_everything_off_and_default_budgets():
    policy = to_json(complete(from_json({"budgets": {"max_child_runs": 0}}, Policy)))
    assert not any(value is True for value in policy.values())
    assert policy["budgets"]["max_child_runs"] == 0
    assert policy["budgets"]["max_tokens"] == 2_000_000


@pytest.mark.parametrize(
    ("policy", "named"),
    [
        ({"enabled": "true"}, "enabled"),
        ({"enabled": 1}, "enabled"),
        ({"enabled": None}, "enabled"),
        ({"api_key": "x"}, "api_key"),
        ({"": 1}, "choices"),
        ({"shareWithProvider": True}, "shareWithProvider"),
        ({"schema_version": 2}, "schema_version"),
        ({"budgets": None}, "budgets"),
        ({"budgets": {"max_tokens": "3"}}, "max_tokens"),
        ({"budgets": {"max_tokens": 3.0}}, "max_tokens"),
        ({"budgets": {"max_tokens": True}}, "max_tokens"),
        ({"budgets": {"max_tokens": 0}}, "max_tokens"),
        ({"budgets": {"max_tokens": 2**70}}, "range"),
        ({"budgets": {"max_child_runs": -1}}, "max_child_runs"),
        ({"domain_allowlist": "example.org"}, "list"),
        ({"domain_allowlist": ["https://example.org"]}, "host name"),
        ({"domain_allowlist": ["*.example.org"]}, "host name"),
        ({"domain_allowlist": ["example.org/papers"]}, "host name"),
        ({"domain_allowlist": ["192.0.2.1"]}, "host name"),
        ({"domain_allowlist": [f"h{n}.example.org" for n in range(65)]}, "64"),
    ],
)
def test_a_policy_is_validated_strictly(policy, named):
    with pytest.raises(BadInput, match=named):
        complete(from_json(policy, Policy))


async def test_revisions_record_their_actor_and_refuse_a_stale_save():
    async with open_lab() as lab:
        request = SetPolicyRequest(workflow_id="w", expected_revision=0, policy=Policy(enabled=True))
        saves = await asyncio.gather(
            *(lab.peers.policy.set_policy(request, OWNER) for _ in range(4)), return_exceptions=True
        )
        [saved] = [each for each in saves if not isinstance(each, Conflict)]
        assert (saved.revision, saved.actor) == (1, "owner")
        assert "at revision 1, not 0" in str(next(each for each in saves if isinstance(each, Conflict)))

        with pytest.raises(BadInput, match="expected_revision"):
            await lab.peers.policy.set_policy(SetPolicyRequest(workflow_id="w", policy=Policy()), OWNER)
        stranger = await lab.peers.policy.get_policy(
            GetPolicyRequest(workflow_id="w"), Actor(user="x", project="other")
        )
        assert (stranger.revision, stranger.policy.enabled) == (0, False)
