"""The Autonomous ISAES panel: a standing policy in plain words, and back."""

import json
from dataclasses import dataclass
from typing import Any

from isaes.gateway.limits import MIB
from isaes.gateway.parsing import parse_json
from isaes.gateway.workbench.visit import Visit
from isaes.sdk.errors import BadInput

PERMISSIONS = {
    "enabled": (
        "Automatically investigate completed runs",
        "Each run that completes is investigated, whether or not this page is open. "
        "With nothing else selected, built-in rules do the work and nothing leaves this installation.",
    ),
    "share_with_provider": (
        "Allow sharing investigation evidence with my configured AI provider",
        "The model investigates in place of the rules. Your question, file and column names, findings, and the rows, "
        "log lines and sources that it reads are sent to the provider. Holdout data is not.",
    ),
    "online_research": (
        "Allow online literature research",
        "Search words, which may describe your run, go to Crossref, OpenAlex, DataCite and arXiv. "
        "Papers are fetched from the allowed domains.",
    ),
    "allow_generated_code": (
        "Allow generated analysis programs",
        "Programs that the investigator writes run on your data, in a sandbox with no network.",
    ),
    "allow_followup_runs": (
        "Allow follow-up simulation runs",
        "The active version runs again in a sandbox, with other parameter values within the bounds that you declared.",
    ),
    "external_client": (
        "Let my MCP client investigate instead",
        "The evidence goes to the client that you connect, and no provider is called. It needs sharing to be allowed.",
    ),
}
DOMAINS = "Allowed research domains"
BUDGETS = {
    "max_provider_calls": ("Provider calls", 1),
    "max_tool_calls": ("Tool calls", 1),
    "max_tokens": ("Tokens", 1),
    "max_active_seconds": ("Active seconds", 1),
    "max_searches": ("Searches", 1),
    "max_retrievals": ("Retrievals", 1),
    "max_download_bytes": ("Downloads (MiB)", MIB),
    "max_executions": ("Executions", 1),
    "max_child_runs": ("Follow-up runs", 1),
    "max_artifact_bytes": ("Artifacts (MiB)", MIB),
}
"""Each one's label, and the unit in which it is typed."""


@dataclass(frozen=True)
class Panel:
    permissions: list[tuple[str, str, str]]
    budgets: list[tuple[str, str, int]]
    shown: dict[str, str]
    """The saved settings by label. The form carries them, so that a conflict can tell what changed meanwhile."""
    changes: list[tuple[str, str, str]]


def panel(visit: Visit, saved: Any) -> Panel:
    policy = saved.policy
    shown = {label: "on" if getattr(policy, name) else "off" for name, (label, _) in PERMISSIONS.items()}
    shown[DOMAINS] = " ".join(policy.domain_allowlist)
    for name, (label, unit) in BUDGETS.items():
        amount = getattr(policy.budgets, name)
        shown[label] = str(amount / unit if amount % unit else amount // unit)
    before = parse_json(visit.typed("shown", json.dumps(shown)), "The form")
    if not isinstance(before, dict):
        raise BadInput("The form is damaged; reload the page.")
    return Panel(
        [(name, *words) for name, words in PERMISSIONS.items()],
        [(name, *words) for name, words in BUDGETS.items()],
        shown,
        [(label, before.get(label, ""), now) for label, now in shown.items() if before.get(label) != now],
    )


def typed_policy(visit: Visit) -> dict[str, Any]:
    permissions = {name: True for name in PERMISSIONS if name in visit.form}
    budgets = {name: _budget(visit, name) for name in BUDGETS}
    return permissions | {"domain_allowlist": visit.text("domains").replace(",", " ").split(), "budgets": budgets}


def _budget(visit: Visit, name: str) -> int:
    label, unit = BUDGETS[name]
    if unit == 1:
        return visit.whole(name, label)
    try:
        return round(float(visit.text(name)) * unit)
    except (ValueError, OverflowError):
        raise BadInput(f"{label} must be a number.") from None
