"""An investigation is its journal. The row beside it holds identity, control, and a digest for quick reads."""

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Float,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    String,
    Table,
    UniqueConstraint,
)

from isaes.runtime.database import metadata
from isaes.runtime.kinds import kind, part_of

investigations = Table(
    "investigations",
    metadata,
    Column(
        "id",
        String,
        primary_key=True,
        info=kind("investigation", "inv", running=("queued", "running"))
        | kind("discussion", "session", running=("queued", "running"), private=True),
    ),
    Column("project", String, nullable=False),
    Column("user", String, nullable=False),
    Column("workflow_id", String, nullable=False, index=True),
    Column("run_id", String, nullable=False),
    Column("purpose", String, nullable=False, default="isaes_autonomous"),
    # Tells apart the jobs of one purpose on one run. Empty for the run's own investigation.
    Column("job_key", String, nullable=False, default=""),
    Column("brief", JSON, nullable=False, default={}),
    Column("run_name", String, nullable=False),
    Column("report_id", String, nullable=False),
    Column("view_sha256", String, nullable=False),
    Column("question", String, nullable=False),
    Column("verdict", String, nullable=False),
    Column("policy_revision", Integer, nullable=False),
    Column("policy", LargeBinary, nullable=False),
    Column("status", String, nullable=False, index=True),
    Column("requested", String, nullable=False, default=""),
    Column("retried", Boolean, nullable=False, default=False),
    Column("fence", Integer, nullable=False, default=0),
    Column("lease_until", Float, nullable=False, default=0),
    Column("stage", String, nullable=False, default="waiting"),
    Column("stop_reason", String, nullable=False, default=""),
    Column("next_step", String, nullable=False, default=""),
    Column("investigator", String, nullable=False, default=""),
    Column("attempts", Integer, nullable=False, default=0),
    Column("usage", JSON, nullable=False, default={}),
    Column("artifacts", JSON, nullable=False, default=[]),
    Column("partial_report", String, nullable=False, default=""),
    Column("created_at", String, nullable=False),
    Column("updated_at", String, nullable=False),
    Column("archived_at", String, nullable=False, default=""),
    UniqueConstraint("run_id", "policy_revision", "purpose", "job_key"),
    Index(None, "project", "created_at"),
)

journal = Table(
    "journal",
    metadata,
    Column(
        "investigation_id",
        String,
        ForeignKey("investigations.id"),
        primary_key=True,
        info=part_of("investigation") | part_of("discussion"),
    ),
    Column("sequence", Integer, primary_key=True, autoincrement=False),
    Column("fence", Integer, nullable=False),
    Column("at", String, nullable=False),
    Column("active_seconds", Float, nullable=False),
    Column("entry", String, nullable=False),
)
