"""Standing policies, accounts and hosted controls. No column holds a password, token or key in clear."""

from sqlalchemy import JSON, BigInteger, Boolean, Column, ForeignKey, Index, Integer, LargeBinary, String, Table

from isaes.runtime.database import SERIAL, metadata
from isaes.runtime.kinds import part_of

# Rows are only ever added. The user, project, organisation and digest are the whole of a delegation.
policy_revisions = Table(
    "policy_revisions",
    metadata,
    Column("project", String, primary_key=True),
    Column("workflow_id", String, primary_key=True, info=part_of("workflow")),
    Column("revision", Integer, primary_key=True, autoincrement=False),
    Column("policy", LargeBinary, nullable=False),
    Column("actor", String, nullable=False),
    Column("organisation", String, nullable=False),
    Column("owner_digest", String, nullable=False),
    Column("saved_at", String, nullable=False),
)

organisations = Table(
    "organisations",
    metadata,
    Column("name", String, primary_key=True),
    Column("ai_policy", JSON, nullable=False),
)

projects = Table(
    "projects",
    metadata,
    Column("name", String, primary_key=True),
    Column("organisation", String, ForeignKey("organisations.name"), nullable=False),
)

users = Table(
    "users",
    metadata,
    Column("name", String, primary_key=True),
    Column("password_hash", String, nullable=False),
    Column("operator", Boolean, nullable=False),
    Column("active", Boolean, nullable=False),
)

memberships = Table(
    "memberships",
    metadata,
    Column("user", String, ForeignKey("users.name"), primary_key=True),
    Column("project", String, ForeignKey("projects.name"), primary_key=True, index=True),
    Column("role", String, nullable=False),
    # Drawn afresh whenever the right to edit is lost, so that giving it back revives no delegation.
    Column("grant_id", String, nullable=False),
)

credentials = Table(
    "credentials",
    metadata,
    Column("digest", String, primary_key=True),
    Column("id", String, nullable=False, unique=True),
    Column("kind", String, nullable=False),
    Column("user", String, nullable=False, index=True),
    Column("project", String, nullable=False),
    Column("role", String, nullable=False),
    Column("label", String, nullable=False),
    Column("created_at", String, nullable=False),
    Column("expires_at", String, nullable=False, index=True),
)

sign_in_attempts = Table(
    "sign_in_attempts",
    metadata,
    Column("id", SERIAL, primary_key=True),
    Column("subject", String, nullable=False, index=True),
    Column("expires_at", String, nullable=False, index=True),
)

provider_keys = Table(
    "provider_keys",
    metadata,
    Column("user", String, primary_key=True),
    Column("project", String, primary_key=True),
    Column("id", String, nullable=False),
    Column("provider", String, nullable=False),
    Column("model", String, nullable=False),
    Column("host", String, nullable=False),
    Column("sealed", LargeBinary, nullable=False),
)

quotas = Table(
    "quotas",
    metadata,
    Column("scope", String, primary_key=True),
    Column("name", String, primary_key=True),
    Column("tokens", BigInteger),
    Column("calls", BigInteger),
)

reservations = Table(
    "reservations",
    metadata,
    Column("id", String, primary_key=True),
    Column("organisation", String, nullable=False),
    Column("project", String, nullable=False),
    Column("user", String, nullable=False),
    Column("purpose", String, nullable=False),
    Column("model", String, nullable=False),
    Column("tokens", BigInteger, nullable=False),
    # The month that is charged. It is empty until settlement, and till then every month is charged.
    Column("month", String, nullable=False),
    Column("created_at", String, nullable=False),
    Column("abandoned_at", String, nullable=False),
    Index(None, "month", "organisation"),
    Index(None, "month", "project"),
    Index(None, "month", "user"),
)
