"""The one tool registry behind every investigator."""

from isaes.investigation.tools import followup, generate, investigate, science
from isaes.investigation.tools.tool import AnyTool
from isaes_protos.policy.v1.policy_pb2 import Policy

TOOLS: tuple[AnyTool, ...] = (*investigate.TOOLS, *science.TOOLS, *generate.TOOLS, *followup.TOOLS)


def offered(policy: Policy) -> dict[str, AnyTool]:
    return {tool.name: tool for tool in TOOLS if tool.allowed(policy)}
