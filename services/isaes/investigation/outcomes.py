"""What came of a job, as five separate outcomes."""

import re
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Row, select

from isaes.investigation.briefs import FORMALIZE, REVIEW
from isaes.investigation.journal import fold, read_entries
from isaes.investigation.state import State
from isaes.investigation.tables import investigations
from isaes.sdk.job import Brief, Gate, Independence, JobRecord, Outcomes

FAMILIES = {
    "rules": r"^rules$",
    "claude": r"claude",
    "gpt": r"gpt|/o\d|codex",
    "gemini": r"gemini|gemma",
    "deepseek": r"deepseek",
    "llama": r"llama",
    "qwen": r"qwen|qwq",
    "mistral": r"[a-z]+stral|mixtral",
    "grok": r"grok",
}
"""By the model's name, since one provider can serve many families and one family has many providers."""


def job_record(row: Row[Any], state: State, status: str) -> JobRecord | None:
    if not row.brief:
        return None
    brief = Brief.model_validate(row.brief)
    gates = [
        state.gates.get(name) or Gate(name=name, status="pending", detail="It has not been checked yet.")
        for name in brief.gates
    ]
    outcomes = {
        "process_completion": status,
        "artifact_quality": _worst(gates, met="passed") if gates else "not_checked",
        "review_acceptance": _acceptance(state) if brief.purpose == REVIEW else "not_reviewed",
        "formal_evidence": "not_requested",
    }
    if brief.purpose == FORMALIZE:
        outcomes["formal_evidence"] = _worst(gates[:1], met="proved") if state.candidates else "none"
    return JobRecord(
        brief=brief,
        outcomes=Outcomes.model_validate(outcomes),
        gates=tuple(gates),
        candidates=tuple(state.candidates),
        independence=_independence(state) if state.reviews else None,
    )


def as_it_stands(connection: Connection, row: Row[Any], state: State) -> dict[str, Any]:
    """The `job` and `reviews` of an investigation, with what its reviewers have said since. No review hides another."""
    job, reviews, column = job_record(row, state, row.status), list(state.latest_reviews), investigations.c
    of_it = (column.run_id == row.run_id, column.purpose == REVIEW, column.job_key.startswith(f"{row.id}/"))
    found = set()
    for later in connection.scalars(select(column.id).where(*of_it).order_by(column.created_at)).all():
        reviewed = fold(read_entries(connection, later))
        found.add(_acceptance(reviewed))
        reviews += [each.model_copy(update={"id": f"{later}/{each.id}"}) for each in reviewed.latest_reviews]
    if job and found:
        acceptance = next(each for each in ("disputed", "accepted", "incomplete") if each in found)
        job = job.model_copy(update={"outcomes": job.outcomes.model_copy(update={"review_acceptance": acceptance})})
    return {"job": job, "reviews": reviews}


def _worst(gates: Sequence[Gate], met: str) -> str:
    statuses = {each.status for each in gates}
    return next((each for each in ("rejected", "pending", "incomplete") if each in statuses), met)


def _acceptance(state: State) -> str:
    said = [each.assessment for each in state.latest_reviews]
    if "refuted" in said or "weakened" in said:
        return "disputed"
    return "accepted" if state.finish and said.count("upheld") == len(state.claims) else "incomplete"


def _independence(state: State) -> Independence:
    authors = sorted({each.attribution for each in state.claims})
    reviewers = sorted({each.attribution for each in state.reviews})
    ones, others = ({_family(name) for name in names} for names in (authors, reviewers))
    same = bool({*authors} & {*reviewers} or (ones & others) - {None})
    # Rules are no model, so they differ even from one whose family cannot be told.
    unknown = None in ones | others and {"rules"} not in (ones, others)
    return Independence(
        authors=tuple(authors),
        reviewers=tuple(reviewers),
        model_family="same" if same else "unknown" if unknown else "different",
    )


def _family(investigator: str) -> str | None:
    """What an external client calls itself shows nothing."""
    model = "" if investigator.startswith("external client") else re.sub(r"^[^/]*/", "/", investigator.lower())
    return next((name for name, pattern in FAMILIES.items() if re.search(pattern, model)), None)
