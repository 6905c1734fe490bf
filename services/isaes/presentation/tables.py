"""Each run's reports, and the proposals, revisions and saved views that concern them."""

from sqlalchemy import Column, Integer, String, Table, UniqueConstraint

from isaes.runtime.database import metadata
from isaes.runtime.kinds import kind, part_of

reports = Table(
    "reports",
    metadata,
    Column("id", String, primary_key=True, info=kind("report", "report", goes_with="run")),
    Column("project", String, nullable=False),
    Column("run_id", String, nullable=False),
    # Both are empty for a run's first report, the one that investigations start from.
    Column("parent_report_id", String, nullable=False, default=""),
    Column("revision_id", String, nullable=False, default=""),
    Column("run_name", String, nullable=False),
    Column("question", String, nullable=False),
    Column("verdict", String, nullable=False),
    Column("view_sha256", String, nullable=False),
    Column("investigator_view_sha256", String, nullable=False),
    Column("manifest_sha256", String, nullable=False),
    Column("sha256", String, nullable=False),
    Column("environment", String, nullable=False),
    Column("created_at", String, nullable=False),
    UniqueConstraint("run_id", "revision_id"),
)

report_files = Table(
    "report_files",
    metadata,
    Column("report_id", String, primary_key=True, info=part_of("report")),
    Column("name", String, primary_key=True),
    Column("sha256", String, nullable=False),
)

proposals = Table(
    "proposals",
    metadata,
    Column("id", String, primary_key=True, info=kind("proposal", "prop", goes_with="report")),
    Column("project", String, nullable=False),
    Column("report_id", String, nullable=False),
    Column("report_sha256", String, nullable=False),
    Column("key", String, nullable=False),
    Column("kind", String, nullable=False),
    Column("status", String, nullable=False),
    Column("content_sha256", String, nullable=False),
    Column("author", String, nullable=False),
    Column("invocation_id", String, nullable=False, index=True),
    Column("invocation_sha256", String, nullable=False),
    Column("created_at", String, nullable=False),
    Column("decided_by", String, nullable=False, default=""),
    Column("decided_at", String, nullable=False, default=""),
    Column("decision_note", String, nullable=False, default=""),
    Column("revision_id", String, nullable=False, default=""),
    UniqueConstraint("report_id", "key"),
)

revisions = Table(
    "revisions",
    metadata,
    Column(
        "id",
        String,
        primary_key=True,
        info=kind("revision", "rev", goes_with="report", running=("running",), locked=True),
    ),
    Column("project", String, nullable=False),
    Column("report_id", String, nullable=False),
    # The proposal or, for a regeneration, the environment. Its uniqueness makes every repeat the same revision.
    Column("key", String, nullable=False),
    Column("proposal_id", String, nullable=False),
    Column("kind", String, nullable=False),
    Column("status", String, nullable=False),
    Column("failure", String, nullable=False, default=""),
    Column("attempts", Integer, nullable=False, default=0),
    Column("result_report_id", String, nullable=False, default=""),
    Column("created_at", String, nullable=False),
    Column("finished_at", String, nullable=False, default=""),
    UniqueConstraint("report_id", "key"),
)

saved_views = Table(
    "saved_views",
    metadata,
    Column("id", String, primary_key=True, info=kind("saved view", "view", goes_with="report")),
    Column("project", String, nullable=False),
    Column("report_id", String, nullable=False),
    Column("report_sha256", String, nullable=False),
    Column("name", String, nullable=False),
    Column("state_sha256", String, nullable=False),
    Column("user", String, nullable=False),
    Column("created_at", String, nullable=False),
    UniqueConstraint("report_id", "name", "state_sha256"),
)
