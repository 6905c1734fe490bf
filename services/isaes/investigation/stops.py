"""Every way in which an investigation stops short: the status that it takes, and what its owner should do."""

from isaes.sdk.report import Status

RETRY = "then run `isaes retry {id}`."
STOPS: dict[str, tuple[Status, str]] = {
    "paused": ("paused", "Run `isaes resume {id}` to go on."),
    "gate_pending": ("paused", "The work is kept. Provide what is missing, then run `isaes resume {id}`."),
    "gate_incomplete": ("paused", "The work is kept. Remove the cause, then run `isaes resume {id}`."),
    "cancelled": ("cancelled", "To investigate the run again, save a new policy revision."),
    "client_turn": ("queued", "It goes on when a client calls the same `isaes mcp` command."),
    "shutdown": ("queued", "A server takes it up when it next starts; or run `isaes resume {id}`."),
    "resumed": ("queued", "It goes on."),
    "budget_exhausted": ("budget_exhausted", "Raise that budget and investigate the run again."),
    "attempt_limit": ("budget_exhausted", "Investigate the run again under a new policy revision."),
    "policy_changed": ("blocked", "Investigate the run again to use the current policy."),
    "access_revoked": ("blocked", "A current editor must save the policy again, and investigate the run under it."),
    "ai_disabled": ("blocked", f"Set PF_ISAES_AI_ENABLED=1 where ISAES is started, {RETRY}"),
    "report_changed": ("blocked", "Begin a new discussion of it."),
    "ai_forbidden": ("blocked", f"Choose a model that is allowed, or ask your operator, {RETRY}"),
    "key_missing": ("blocked", f"Save a working key in your account, {RETRY}"),
    "quota_exhausted": ("blocked", f"Ask your operator to raise the quota or reconcile reservations, {RETRY}"),
    "provider_missing": ("blocked", f"Set PF_AI_PROVIDER, PF_AI_MODEL and what that provider needs, {RETRY}"),
    "provider_changed": ("blocked", "Restore the settings, or keep the new ones; " + RETRY),
    "provider_key": ("blocked", f"Correct PF_AI_API_KEY, {RETRY}"),
    "provider_quota": ("blocked", f"Add credit or wait for the quota to renew, {RETRY}"),
    "provider_throttled": ("blocked", f"Wait for the provider's limit to clear, {RETRY}"),
    "provider_capacity": ("blocked", f"Give the model a larger context or lower PF_ISAES_SEGMENT_BYTES, {RETRY}"),
    "provider_unreachable": ("blocked", f"Check PF_AI_BASE_URL and the network, {RETRY}"),
    "workflow_changed": ("blocked", "After that, run `isaes retry {id}`."),
    "no_sandbox": ("blocked", f"Set one up, {RETRY}"),
    "uncertain_request": (
        "blocked",
        "It may have been billed, and stays charged. Run `isaes retry {id}` to ask again.",
    ),
    "provider_refusal": ("failed", f"Choose another model, {RETRY}"),
    "provider_error": ("failed", f"Correct the cause, {RETRY}"),
    "stalled": ("failed", f"Choose a model that can call tools, {RETRY}"),
    "repeated_interruption": ("failed", f"Find what ends the process, {RETRY}"),
    "storage_failure": ("failed", f"Free space or repair the store, {RETRY}"),
    "service_unavailable": ("failed", f"Start that service, {RETRY}"),
    "internal_error": ("failed", "This is a fault in ISAES or a plugin. Run `isaes retry {id}` to try again."),
}


class Stop(Exception):
    """Ends the current attempt. `cause` is a sentence that states the facts."""

    def __init__(self, reason: str, cause: str) -> None:
        super().__init__(cause)
        self.reason = reason
        self.status, self._advice = STOPS[reason]

    def next_step(self, investigation_id: str) -> str:
        return f"{str(self).rstrip('.')}. {self._advice.format(id=investigation_id)}"


UNCERTAIN = ("uncertain_request", "ISAES was interrupted while a request was with the provider")
REQUESTS = {"pause": ("paused", "Paused on request"), "cancel": ("cancelled", "Cancelled on request")}
