"""Workflows, their versions and their runs."""

from sqlalchemy import Boolean, Column, ForeignKey, Integer, String, Table, UniqueConstraint

from isaes.runtime.database import metadata
from isaes.runtime.kinds import association, kind

workflows = Table(
    "workflows",
    metadata,
    Column("id", String, primary_key=True, info=kind("workflow", "wf")),
    Column("project", String, nullable=False),
    Column("key", String, nullable=False),
    Column("name", String, nullable=False),
    Column("active_version_id", String, nullable=False, default="", info=association("version")),
    Column("paused", Boolean, nullable=False, default=False),
    Column("created_at", String, nullable=False),
    Column("archived_at", String, nullable=False, default=""),
    UniqueConstraint("project", "key"),
)

versions = Table(
    "versions",
    metadata,
    Column("id", String, primary_key=True, info=kind("version", "ver")),
    Column("project", String, nullable=False),
    Column("workflow_id", String, ForeignKey("workflows.id"), nullable=False),
    Column("definition_sha256", String, nullable=False),
    Column("created_at", String, nullable=False),
    Column("archived_at", String, nullable=False, default=""),
    UniqueConstraint("workflow_id", "definition_sha256"),
)

runs = Table(
    "runs",
    metadata,
    Column("id", String, primary_key=True, info=kind("run", "run", running=("running",), locked=True)),
    Column("project", String, nullable=False),
    Column("user", String, nullable=False),
    Column("workflow_id", String, ForeignKey("workflows.id"), nullable=False),
    Column("key", String, nullable=False),
    Column("name", String, nullable=False),
    Column("kind", String, nullable=False),
    Column("status", String, nullable=False, index=True),
    Column("failure", String, nullable=False, default=""),
    Column("version_id", String, nullable=False, default=""),
    Column("parent_run_id", String, nullable=False, default=""),
    Column("parameters_json", String, nullable=False),
    # The manifest of what the program is given. A child's is its parent's with other values.
    Column("order_sha256", String, nullable=False, default=""),
    Column("manifest_sha256", String, nullable=False, default=""),
    Column("attempts", Integer, nullable=False, default=0),
    Column("policy_revision", Integer, nullable=False, default=0),
    Column("created_at", String, nullable=False),
    Column("finished_at", String, nullable=False, default=""),
    Column("archived_at", String, nullable=False, default=""),
    UniqueConstraint("workflow_id", "key"),
)
