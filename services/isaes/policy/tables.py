"""Every revision of every standing policy. Rows are only ever added."""

from sqlalchemy import Column, Integer, LargeBinary, String, Table

from isaes.runtime.database import metadata
from isaes.runtime.kinds import part_of

policy_revisions = Table(
    "policy_revisions",
    metadata,
    Column("project", String, primary_key=True),
    Column("workflow_id", String, primary_key=True, info=part_of("workflow")),
    Column("revision", Integer, primary_key=True, autoincrement=False),
    Column("policy", LargeBinary, nullable=False),
    Column("actor", String, nullable=False),
    Column("saved_at", String, nullable=False),
)
