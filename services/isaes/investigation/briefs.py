"""Writes a job's brief, and the narrower policy that enforces it."""

from typing import Any

from isaes.document.formats import FORMATS
from isaes.runtime.messages import to_json
from isaes.sdk.errors import BadInput, Conflict
from isaes.sdk.job import Brief
from isaes_protos.investigation.v1.investigation_pb2 import StartJobRequest
from isaes_protos.policy.v1.policy_pb2 import Policy

RESEARCH, REVIEW, FORMALIZE = "isaes_autonomous", "review", "lean-formalize"
ACTIONS = {"literature": "online_research", "code": "allow_generated_code", "followups": "allow_followup_runs"}
USEFUL = {RESEARCH: tuple(ACTIONS), REVIEW: ("code",), FORMALIZE: ("code",)}
MAX_ATTEMPTS = 8
ATTEMPTS_UNLESS_GIVEN = 3
MAX_GATES = 16
MAX_CHARACTERS = 4000
WIDEN = "A brief can only narrow the policy; see `isaes policy set`."


def standing_brief(owner: str, policy: Policy, inputs: dict[str, str], **chosen: Any) -> Brief:
    """What the policy allows; `chosen` holds the rest of a requested job."""
    shares = policy.share_with_provider
    hosts = list(policy.domain_allowlist) or ["any public host"]
    fields = {
        "owner": owner,
        "purpose": RESEARCH,
        "executor": "external client" if policy.external_client else "model" if shares else "rules",
        "formats": FORMATS,
        "inputs": inputs,
        "actions": ["read", "analyse", *(name for name, flag in ACTIONS.items() if getattr(policy, flag))],
        "network": ["the model's provider"] * shares + hosts * policy.online_research,
        "budgets": to_json(policy.budgets),
        "max_attempts": MAX_ATTEMPTS,
    }
    return Brief.model_validate(fields | chosen)


def narrowed(standing: Policy, request: StartJobRequest, purpose: str) -> Policy:
    policy = Policy()
    policy.CopyFrom(standing)
    policy.ClearField("external_client")
    has_model = standing.share_with_provider and not standing.external_client
    if request.executor not in ("", "rules", "model"):
        raise BadInput(f"There is no executor {request.executor[:80]!r}; the executors are rules, model.")
    if request.executor == "model" and not has_model:
        raise Conflict(f"The policy shares nothing with a provider. {WIDEN}")
    policy.share_with_provider = has_model and request.executor != "rules"

    asked = request.allow.replace(",", " ").split()
    for name in asked:
        if name not in USEFUL[purpose]:
            raise BadInput(f"This purpose can be allowed {', '.join(USEFUL[purpose])}, not {name[:80]!r}.")
        if not getattr(standing, ACTIONS[name]):
            raise Conflict(f"The policy does not allow {name}. {WIDEN}")
    for name in ACTIONS.keys() - (asked if request.HasField("allow") else USEFUL[purpose]):
        setattr(policy, ACTIONS[name], False)

    for field, limit in request.budgets.ListFields():
        if limit < (least := 0 if field.name == "max_child_runs" else 1):
            raise BadInput(f"Budget {field.name} must be at least {least}; no value means unlimited.")
        if limit > (most := getattr(standing.budgets, field.name)):
            raise Conflict(f"The policy's {field.name} is {most:,}, not {limit:,}. {WIDEN}")
    policy.budgets.MergeFrom(request.budgets)
    if purpose == FORMALIZE and not (policy.share_with_provider and policy.allow_generated_code):
        raise Conflict(f"A proof is code that a model writes, so it needs `--share --allow code`. {WIDEN}")
    return policy


def purpose_in(request: StartJobRequest) -> str:
    purposes = {"research": RESEARCH, REVIEW: REVIEW, FORMALIZE: FORMALIZE}
    if request.purpose not in purposes:
        raise BadInput(f"There is no purpose {request.purpose[:80]!r}; the purposes are {', '.join(purposes)}.")
    return purposes[request.purpose]


def choices(request: StartJobRequest, purpose: str) -> dict[str, Any]:
    """What a request adds to the policy's part of a brief."""
    if unknown := [name for name in request.formats if name not in FORMATS]:
        raise BadInput(f"There is no format {unknown[0][:80]!r}; the formats are {', '.join(FORMATS)}.")
    attempts = request.max_attempts if request.HasField("max_attempts") else ATTEMPTS_UNLESS_GIVEN
    if not 1 <= attempts <= MAX_ATTEMPTS:
        raise BadInput(f"max_attempts must be from 1 to {MAX_ATTEMPTS}.")
    formal = {name: getattr(request, name).strip() or None for name in ("claim", "statement", "artifact")}
    if purpose != FORMALIZE and any(formal.values()):
        raise BadInput(f"A claim, statement or artifact belongs to the purpose {FORMALIZE}.")
    gates = list(request.gates)
    if purpose == FORMALIZE:
        if not (formal["claim"] or formal["statement"]):
            raise BadInput("Say what to prove: a claim in words or by its id, or a statement in Lean.")
        if max(len(request.claim), len(request.statement)) > MAX_CHARACTERS:
            raise BadInput(f"A claim or statement has at most {MAX_CHARACTERS:,} characters.")
        formal["artifact"] = artifact = (formal["artifact"] or "lean").lower()
        gates = ["lean", artifact, *gates]
    if len(gates) > MAX_GATES or not all(len(name) <= 60 and name.replace("-", "_").isidentifier() for name in gates):
        raise BadInput(f"Name at most {MAX_GATES} gates, each with letters, digits and hyphens.")
    return formal | {
        "purpose": purpose,
        "formats": [name for name in FORMATS if name == "json" or name in (request.formats or FORMATS)],
        "max_attempts": attempts,
        "gates": list(dict.fromkeys(gates)),
    }
