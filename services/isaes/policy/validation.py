"""What a standing policy may say, and what it means when it is silent."""

import re

from isaes.sdk.errors import BadInput
from isaes_protos.policy.v1.policy_pb2 import Policy

DEFAULT_BUDGETS = {
    "max_provider_calls": 60,
    "max_tool_calls": 150,
    "max_tokens": 2_000_000,
    "max_active_seconds": 3600,
    "max_searches": 20,
    "max_retrievals": 20,
    "max_download_bytes": 64 << 20,
    "max_executions": 40,
    "max_child_runs": 2,
    "max_artifact_bytes": 256 << 20,
}
MAX_DOMAINS = 64
# The last label starts with a letter, which tells a host name from an IP address.
HOST_NAME = re.compile(r"(?=.{1,253}$)([a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?\.)+[a-z]([a-z0-9-]{0,61}[a-z0-9])?")


def complete(given: Policy) -> Policy:
    """The policy with every default written out, so that a later change of defaults cannot widen it."""
    policy = Policy(schema_version=1)
    policy.MergeFrom(given)
    if policy.schema_version != 1:
        raise BadInput(f"Policy schema_version must be 1, not {policy.schema_version}.")
    if policy.external_client and not policy.share_with_provider:
        raise BadInput("An external client reads the run's evidence, so it needs share_with_provider.")
    policy.domain_allowlist[:] = host_names(list(policy.domain_allowlist), "domain_allowlist")
    for name, default in DEFAULT_BUDGETS.items():
        least = 0 if name == "max_child_runs" else 1
        if not policy.budgets.HasField(name):
            setattr(policy.budgets, name, default)
        elif getattr(policy.budgets, name) < least:
            raise BadInput(f"Budget {name} must be at least {least}; no value means unlimited.")
    return policy


def host_names(entries: list[str], field: str) -> list[str]:
    if len(entries) > MAX_DOMAINS:
        raise BadInput(f"{field} has {len(entries)} entries; the limit is {MAX_DOMAINS}.")
    for entry in entries:
        if not entry.isascii() or not HOST_NAME.fullmatch(entry.lower()):
            raise BadInput(
                f"{field} entry {entry!r} is not a host name such as api.crossref.org; "
                "leave out any scheme, port, path or wildcard."
            )
    return list(dict.fromkeys(entry.lower() for entry in entries))
