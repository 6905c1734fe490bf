"""Tells a provider's rejections apart."""

import json
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from isaes.sdk.provider import Failure

WORDING: dict[Failure, str] = {
    "provider_key": r"API_KEY_INVALID|API key (expired|was reported as leaked)",
    "provider_quota": r"insufficient_quota|credit_balance_exhausted|spend_limit_(exceeded|reached)"
    r"|usage_limit_exceeded|billing_error|credit balance is too low|reached your specified (\w+ )?API usage limits",
    "provider_capacity": r"context_length_exceeded|exceed_context_size|max(imum)? (context|model) length"
    r"|prompt (is )?too long|exceed context limit|input token count.{0,20} exceeds|Request too large for",
    "provider_refusal": r"content_filter|content_policy_violation",
    "provider_throttled": r"rate_limit_exceeded|overloaded_error",
}
"""Looked for before the status, because a spent quota shares 429 with throttling and an overflow is a plain 400."""

STATUSES: dict[int, Failure] = {
    401: "provider_key",
    402: "provider_quota",
    413: "provider_capacity",
    429: "provider_throttled",
    503: "provider_throttled",
    504: "uncertain_request",  # a gateway gave up; the model behind it may have finished
    524: "uncertain_request",
    529: "provider_throttled",
}
"""500 is absent: llama.cpp uses it for faults that no wait will cure, and elsewhere it may follow billed work."""


@dataclass(frozen=True)
class Rejection:
    """A response that is no reply."""

    status: int
    body: str
    headers: Mapping[str, str]
    request_bytes: int


Diagnosis = tuple[Failure, float | None]
"""The reason, and the seconds that the provider asks us to wait."""


def diagnose(rejection: Rejection) -> Diagnosis:
    worded = (reason for reason, wording in WORDING.items() if re.search(wording, rejection.body, re.IGNORECASE))
    return next(worded, STATUSES.get(rejection.status, "provider_error")), _retry_after(rejection.headers)


def own_words(body: str) -> str | None:
    """The message in an error envelope, nested or flat."""
    try:
        envelope = json.loads(body)
    except ValueError:
        return None
    match envelope:
        case {"error": {"message": str(words)}} | {"error": str(words)} | {"message": str(words)}:
            return words
    return None


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, unit in (("retry-after-ms", 1e-3), ("retry-after", 1)):
        try:
            seconds = float(headers[name]) * unit
        except (KeyError, ValueError):
            continue
        if math.isfinite(seconds):
            return max(seconds, 0)
    try:
        when = parsedate_to_datetime(headers["retry-after"])
    except (KeyError, ValueError):
        return None
    return max((when.replace(tzinfo=when.tzinfo or UTC) - datetime.now(UTC)).total_seconds(), 0)
