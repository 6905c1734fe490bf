"""Each run's report: the deterministic examination that investigations start from."""

from sqlalchemy import Column, String, Table

from isaes.runtime.database import metadata
from isaes.runtime.kinds import kind

reports = Table(
    "reports",
    metadata,
    Column("id", String, primary_key=True, info=kind("report", "report", goes_with="run")),
    Column("project", String, nullable=False),
    Column("run_id", String, nullable=False, unique=True),
    Column("run_name", String, nullable=False),
    Column("question", String, nullable=False),
    Column("verdict", String, nullable=False),
    Column("view_sha256", String, nullable=False),
    Column("investigator_view_sha256", String, nullable=False),
    Column("created_at", String, nullable=False),
)
