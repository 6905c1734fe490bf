"""Hands the presentation service an immutable snapshot of an investigation."""

import asyncio
from collections.abc import Sequence
from typing import Any

from isaes.document.formats import FAILED
from isaes.investigation.briefs import FORMALIZE, REVIEW
from isaes.investigation.case import Case
from isaes.investigation.entries import ENTRY, File
from isaes.investigation.journal import read_entries
from isaes.investigation.outcomes import job_record
from isaes.investigation.state import State
from isaes.runtime.messages import to_json
from isaes.sdk.bundle import Logbook
from isaes.sdk.report import Conclusions, Provenance, Snapshot
from isaes_protos.presentation.v1.presentation_pb2 import PresentRequest

TITLES = {REVIEW: "Review of the claims about", FORMALIZE: "Formalisation of a claim about"}
PRIVATE: Any = {"endpoint": True, "message": True, "reply": {"native"}}
"""Kept out of a bundle's journal: a provider's address, errors and raw turns may hold credentials."""


def conclusions_of(state: State, **fields: Any) -> Conclusions:
    """What the journal has concluded so far; `fields` add to it or replace it."""
    found: dict[str, Any] = {
        "claims": state.claims,
        "reviews": state.latest_reviews,
        "decisions": state.decisions,
        "numbers": (),
    }
    found["followups"] = [child.record for child in state.children]
    found |= {"sources": list(state.sources.values()), "citations": list(state.citations.values())}
    if state.presentations:
        latest = state.presentations[-1]
        found |= {"title": latest.title, "numbers": latest.numbers, "figures": latest.figures}
    if state.finish:
        found |= state.finish.model_dump() | {"numbers": found["numbers"] + state.finish.numbers}
    return Conclusions(**found | fields)


async def present(case: Case, formats: Sequence[str], key: str | None = None, **fields: Any) -> tuple[str, list[File]]:
    """The snapshot's hash and its rendered files. Without a key, the snapshot itself identifies the call."""
    state, row = case.state, case.row
    provenance = Provenance(
        id=row.id,
        run=row.run_id,
        investigator=state.segment.opening.investigator if state.segment else "none",
        policy_revision=row.policy_revision,
        policy=to_json(case.policy),
        evidence_sha256=state.evidence_sha256,
    )
    fields["job"] = job_record(row, state, fields.get("status", "completed"))
    if row.purpose in TITLES:
        fields["title"] = f"{TITLES[row.purpose]} {row.run_name}"
    snapshot = Snapshot(
        conclusions=conclusions_of(
            state, sources=list(case.sources.values()), usage=case.budget.usage, investigation=provenance, **fields
        ),
        analyses=tuple(await case.analyses(case.analysis_ids if case.view.withholds else state.analyses)),
    )
    digest = await case.runtime.blobs.save(case.actor.project, snapshot)
    request = PresentRequest(
        key=key or f"{row.id}/{digest}", report_id=row.report_id, snapshot_sha256=digest, formats=formats
    )
    if "zip" in formats:
        request.logbook_sha256 = await case.runtime.blobs.save(case.actor.project, await _logbook(case))
        request.room_bytes = case.budget.left("artifact_bytes")
    presentation = await case.runtime.peers.presentation.present(request, case.actor)
    return digest, [File(name=file.name, sha256=file.sha256, size=file.size) for file in presentation.artifacts]


async def failed_exports(case: Case, files: Sequence[File]) -> list[str]:
    """A sentence for each."""
    notes = [file.sha256 for file in files if file.name.endswith(FAILED)]
    return [
        (await asyncio.to_thread(case.runtime.blobs.read, case.actor.project, each)).decode().strip() for each in notes
    ]


async def _logbook(case: Case) -> Logbook:
    rows = await case.runtime.database.read(lambda connection: read_entries(connection, case.row.id))
    return Logbook(
        entries=tuple(
            {"at": row.at} | ENTRY.validate_json(row.entry).model_dump(mode="json", exclude=PRIVATE) for row in rows
        )
    )
