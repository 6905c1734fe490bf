"""Checks a proof with Lean 4.

Compiling Lean runs the author's code, which can print or redefine anything. So the statement and the proof are compiled
in a sandbox each, and only a third decides: Check.lean reads both results as data and puts them through the kernel.
"""

import json
from importlib.resources import files
from textwrap import indent

from isaes.sdk.job import Checked
from isaes.sdk.validator import Ran, Run, Submission, Validator

SOLVER = "lean"
LEAN = ("env", "MIMALLOC_ARENA_RESERVE=64MiB", "LEAN_STACK_SIZE_KB=65536", "lean", "--threads=2", "--tstack=65536")
"""What Lean reserves by default would count against the sandbox's memory, and exceed it."""
LIBRARY_BYTES = 3 << 30
MESSAGE_CHARACTERS = 3000
HEADER = "set_option autoImplicit false\n\n"
LAKEFILE = """\
name = "claim"
defaultTargets = ["Statement", "Proof"]

[[lean_lib]]
name = "Statement"

[[lean_lib]]
name = "Proof"
"""


async def check(submission: Submission, run: Run) -> Checked:
    if not submission.candidate:
        return Checked(status="rejected", detail="No proof was submitted.")
    sources = project(submission)
    given = {
        "Check.lean": files(__package__).joinpath("Check.lean").read_bytes(),
        "statement.txt": submission.candidate.statement.encode(),
    }
    for module in ("Statement", "Proof"):
        source, compiled = f"{module}.lean", f"{module}.olean"
        ran = await run(SOLVER, [*LEAN, "-o", compiled, source], {source: sources[source].encode()})
        if not ran.succeeded or compiled not in ran.files:
            return Checked(status="rejected", detail=f"Lean rejected the {module.lower()}: {_said(ran)}")
        given[compiled] = ran.files[compiled]
    ran = await run(SOLVER, [*LEAN, "--run", "Check.lean"], given, mapped_bytes=LIBRARY_BYTES)
    if not ran.succeeded or "decision.json" not in ran.files:
        return Checked(status="incomplete", detail=f"The checker reached no decision: {_said(ran)}")
    decision = json.loads(ran.files["decision.json"])
    if "refusal" in decision:
        return Checked(status="rejected", detail=f"This is no proof: {decision['refusal'][:MESSAGE_CHARACTERS]}")
    axioms = ", ".join(sorted(decision["axioms"])) or "none"
    return Checked(
        status="met",
        detail=f"The kernel of Lean {decision['version']} accepted the proof. Axioms used: {axioms}.",
        proved=decision["statement"],
        files={"lean-toolchain": f"leanprover/lean4:v{decision['version']}\n"},
    )


def project(submission: Submission) -> dict[str, str]:
    """An ordinary Lake project."""
    if not (candidate := submission.candidate):
        return {}
    statement, proof = (indent(text, "  ") for text in (candidate.statement, candidate.proof))
    lemmas = f"{candidate.lemmas}\n\n" if candidate.lemmas else ""
    return {
        "lakefile.toml": LAKEFILE,
        "Statement.lean": f"{HEADER}def statement : Prop :=\n{statement}\n",
        "Proof.lean": f"{HEADER}{lemmas}theorem claim : (\n{statement}\n  ) :=\n{proof}\n",
    }


def _said(ran: Ran) -> str:
    return ran.output.strip()[:MESSAGE_CHARACTERS] or "it gave no reason."


VALIDATOR = Validator("lean", check, project)
