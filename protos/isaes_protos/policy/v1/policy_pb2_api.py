# Generated from isaes_protos/policy/v1/policy.proto by protos/generate.py. Do not edit.
from collections.abc import AsyncIterator
from typing import Protocol

from isaes_protos.common.v1 import common_pb2
from isaes_protos.policy.v1 import policy_pb2


class PolicyService(Protocol):
    async def get_policy(self, request: policy_pb2.GetPolicyRequest, actor: common_pb2.Actor, /) -> policy_pb2.PolicyRevision: ...
    async def set_policy(self, request: policy_pb2.SetPolicyRequest, actor: common_pb2.Actor, /) -> policy_pb2.PolicyRevision: ...
