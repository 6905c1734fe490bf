"""Puts a job's work before the validators that its brief requires. No reply of an investigator can meet a gate."""

import asyncio
import io
import zipfile

from isaes.investigation.case import Case
from isaes.investigation.entries import File, Gated
from isaes.investigation.stops import Stop
from isaes.sdk.job import Candidate, Gate
from isaes.sdk.validator import Submission
from isaes_protos.executor.v1.executor_pb2 import ValidateRequest

UNDECIDED = ("pending", "incomplete")


async def pass_gates(case: Case) -> None:
    """Stops unless every gate has a decision. One that has been decided is never asked again."""
    state = case.state
    for name in case.brief.gates:
        if name not in state.gates or state.gates[name].status in UNDECIDED:
            case.budget.admit({"executions": 1})
            await case.journal.intend()
            async with asyncio.timeout(case.budget.seconds_left):
                gate = await submit(case, name, state.candidates[-1] if state.candidates else None)
            await case.journal.commit(Gated(gate=gate, charges={"executions": int(gate.status != "pending")}))
    for status in UNDECIDED:
        for gate in (each for each in state.gates.values() if each.status == status):
            raise undecided(gate)


async def submit(case: Case, name: str, candidate: Candidate | None) -> Gate:
    submission = Submission(claims=tuple(case.state.claims), reviews=case.state.latest_reviews, candidate=candidate)
    request = ValidateRequest(validator=name, submission_json=submission.model_dump_json())
    return Gate.model_validate_json((await case.runtime.peers.executor.validate(request, case.actor)).gate_json)


def undecided(gate: Gate) -> Stop:
    return Stop(f"gate_{gate.status}", f"The required gate `{gate.name}` is {gate.status}. {gate.detail}")


async def projects(case: Case) -> list[File]:
    """Each validator's artifact, as `NAME-project.zip`."""
    files = []
    for gate in (each for each in case.state.gates.values() if each.files):
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            for name, text in sorted(gate.files.items()):
                member = zipfile.ZipInfo(name)
                member.external_attr = 0o644 << 16
                archive.writestr(member, text)
        content = buffer.getvalue()
        [digest] = await case.runtime.blobs.put(case.actor.project, [content])
        files.append(File(name=f"{gate.name}-project.zip", sha256=digest, size=len(content)))
    return files
