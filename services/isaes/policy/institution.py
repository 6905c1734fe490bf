"""An organisation's external-AI policy. Until an operator writes one, evidence goes to no model."""

from sqlalchemy import Connection, update

from isaes.policy.directory import named
from isaes.policy.tables import organisations
from isaes.policy.validation import host_names
from isaes.runtime import audit
from isaes.runtime.egress import is_listed
from isaes.sdk.record import Record
from isaes_protos.accounts.v1.accounts_pb2 import ModelUse

MCP = "mcp"
"""Stands in a list of providers for an MCP client, whose model nobody here can know."""


class AiPolicy(Record):
    enabled: bool = False
    providers: tuple[str, ...] = ()
    """Empty allows any; so do `models`."""
    models: tuple[str, ...] = ()
    hosts: tuple[str, ...] = ()
    """Where a user's own base URL may point."""
    installation_model: bool = False
    """Whether members with no key of their own may use the operator's."""

    def objection(self, use: ModelUse, host: str = "") -> str | None:
        """`host` is that of the user's own base URL."""
        restricted = bool(self.providers or self.models or self.hosts)
        if not self.enabled:
            return "external AI"
        if use.external_client:
            return "MCP clients" if restricted and MCP not in self.providers else None
        if self.providers and use.provider not in self.providers:
            return f"the provider {use.provider}"
        if self.models and use.model not in self.models:
            return f"the model {use.model}"
        # Any server can answer to an allowed provider's name, so a restriction would otherwise mean nothing.
        if host and restricted and not (self.hosts and is_listed(host, self.hosts)):
            return f"a base URL at {host}"
        if not use.key_id and not self.installation_model:
            return "the installation's model"
        return None


def set_ai_policy(connection: Connection, by: str, organisation: str, policy: AiPolicy) -> None:
    named(connection, organisations, organisation)
    policy = policy.model_copy(update={"hosts": tuple(host_names(list(policy.hosts), "The list of hosts"))})
    change = update(organisations).filter_by(name=organisation).values(ai_policy=policy.model_dump(mode="json"))
    connection.execute(change)
    audit.record(connection, by, "ai_policy.set", organisation, policy.model_dump_json())
