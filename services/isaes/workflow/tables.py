"""Workflows and their runs."""

from sqlalchemy import Column, ForeignKey, Integer, String, Table, UniqueConstraint

from isaes.runtime.database import metadata

workflows = Table(
    "workflows",
    metadata,
    Column("id", String, primary_key=True),
    Column("project", String, nullable=False),
    Column("key", String, nullable=False),
    Column("name", String, nullable=False),
    Column("created_at", String, nullable=False),
    UniqueConstraint("project", "key"),
)

runs = Table(
    "runs",
    metadata,
    Column("id", String, primary_key=True),
    Column("project", String, nullable=False),
    Column("workflow_id", String, ForeignKey("workflows.id"), nullable=False),
    Column("name", String, nullable=False),
    Column("manifest_sha256", String, nullable=False),
    Column("policy_revision", Integer, nullable=False),
    Column("created_at", String, nullable=False),
    UniqueConstraint("workflow_id", "manifest_sha256"),
)
