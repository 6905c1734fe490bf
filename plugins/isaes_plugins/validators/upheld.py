"""The gate that a review meets by upholding every claim."""

from isaes.sdk.job import Checked
from isaes.sdk.validator import Run, Submission, Validator


async def check(submission: Submission, run: Run) -> Checked:
    upheld = {each.claim for each in submission.reviews if each.assessment == "upheld"}
    if others := [claim.id for claim in submission.claims if claim.id not in upheld]:
        return Checked(status="rejected", detail=f"Not upheld by a review: {', '.join(others)}.")
    return Checked(status="met", detail="The review upheld every claim.")


VALIDATOR = Validator("upheld", check)
