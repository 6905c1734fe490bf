"""A job's outcomes, gates and brief, worded once for the terminal and every format."""

from collections.abc import Iterator
from typing import NamedTuple

from isaes.sdk.job import Brief, JobRecord

FAMILIES = {
    "different": "of a different model family",
    "same": "of the same model family, so errors may be shared",
    "unknown": "whose model family may be the same",
}
CORRESPONDENCE = (
    "Lean checks the statement alone. That it means what the claim says is for you to judge, and it shows nothing "
    "about the run."
)


class Fact(NamedTuple):
    name: str
    text: str
    code: bool = False


def facts(job: JobRecord) -> Iterator[Fact]:
    for name, outcome in job.outcomes:
        yield Fact(name.replace("_", " ").capitalize(), outcome.replace("_", " "))
    yield from _brief(job.brief)


def findings(job: JobRecord) -> Iterator[Fact]:
    """What a review, a proof or a gate came to. It belongs beside the answer."""
    if independence := job.independence:
        reviewers, authors = ", ".join(independence.reviewers), ", ".join(independence.authors)
        yield Fact("Review", f"{job.outcomes.review_acceptance.capitalize()}.")
        yield Fact("Reviewer", f"{reviewers}, reviewing {authors}, {FAMILIES[independence.model_family]}.")
    if job.brief.claim:
        yield Fact("Claim to prove", job.brief.claim)
    if job.candidates:
        proved = job.gates[0].proved if job.outcomes.formal_evidence == "proved" else None
        yield Fact("Statement proved" if proved else "Statement, not proved", job.candidates[-1].statement, code=True)
        if proved:
            yield Fact("As Lean reads it", proved, code=True)
            yield Fact("Scope", CORRESPONDENCE)
        statements = dict.fromkeys(each.statement for each in job.candidates)
        del statements[job.candidates[-1].statement]
        yield from (Fact("Tried, not proved", each, code=True) for each in statements)
    for gate in job.gates:
        standing = "Met" if gate.status == "met" else f"Unmet ({gate.status})"
        yield Fact(f"Gate {gate.name}", f"{standing}. {gate.detail}")


def _brief(brief: Brief) -> Iterator[Fact]:
    yield Fact("Purpose", brief.purpose + (f" of {brief.subject}" if brief.subject else ""))
    yield Fact("Owner", brief.owner)
    yield Fact("Executor", brief.executor)
    yield Fact("Formats", ", ".join([*brief.formats, *filter(None, [brief.artifact])]))
    yield Fact("Inputs", "; ".join(f"{name.replace('_', ' ')} {value}" for name, value in sorted(brief.inputs.items())))
    yield Fact("Actions", ", ".join(brief.actions))
    yield Fact("Network", ", ".join(brief.network) or "none")
    limits = (f"{name.removeprefix('max_').replace('_', ' ')} {most:,}" for name, most in sorted(brief.budgets.items()))
    yield Fact("Budgets", "; ".join(limits))
    yield Fact("Attempts", f"at most {brief.max_attempts}")
    yield Fact("Gates", ", ".join(brief.gates) or "none")
