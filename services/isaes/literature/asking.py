"""Puts one request to one scholarly service. Whatever goes wrong is a gap, so that the others can go on."""

import asyncio
import contextlib
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from urllib.parse import urlsplit

from isaes.literature import pacing
from isaes.runtime.egress import HEADERS, Fetched, NotFetched, Refused, is_listed
from isaes.runtime.service import Runtime
from isaes.sdk.discovery import DiscoveryService, Gap, GapReason, Lead, Request

MAX_ANSWER_BYTES = 4 << 20
PATIENCE_SECONDS = 10.0
DEADLINE_SECONDS = 20.0
COOL_DOWN_SECONDS = 30
LONGEST_COOL_DOWN_SECONDS = 24 * 3600


@dataclass(frozen=True)
class Answer:
    service: str
    outcome: list[Lead] | Gap
    sent: bool = True
    downloaded: int = 0


async def ask_all(
    runtime: Runtime, requests: Sequence[tuple[DiscoveryService, Request]], allowlist: Sequence[str], max_bytes: int
) -> list[Answer]:
    """Side by side, downloading at most `max_bytes` between them."""
    listed = [service for service, request in requests if is_listed(_host(request), allowlist)]
    share = min(MAX_ANSWER_BYTES, max_bytes // max(len(listed), 1))
    intervals = {_lane(runtime, service.name): service.interval_seconds for service in listed}
    slots = await pacing.reserve(runtime.database, intervals, PATIENCE_SECONDS)
    return await asyncio.gather(*(_ask(runtime, *each, allowlist, share, slots) for each in requests))


async def _ask(
    runtime: Runtime,
    service: DiscoveryService,
    request: Request,
    allowlist: Sequence[str],
    max_bytes: int,
    slots: Mapping[str, float],
) -> Answer:
    name = service.name
    if not is_listed(_host(request), allowlist):
        message = f"{_host(request)} is not in the policy's domain_allowlist."
        return Answer(name, Gap(service=name, reason="unlisted", message=message), sent=False)
    headers, lane = {**_identity(runtime, name), **request.headers}, _lane(runtime, name)
    if lane not in slots:
        message = "Its rate limit allows no request for now."
        return Answer(name, Gap(service=name, reason="throttled", message=message), sent=False)
    await asyncio.sleep(slots[lane] - time.time())
    try:
        fetched = await runtime.egress.fetch(
            request.url, allowlist, max_bytes, headers=headers, seconds=DEADLINE_SECONDS
        )
    except NotFetched as error:
        if isinstance(error, Refused) and error.rule == "size":
            # Charged in full, or a budget too small for any answer would never be spent.
            return Answer(name, Gap(service=name, reason="too_large", message=str(error)), downloaded=max_bytes)
        gap = Gap(service=name, reason="unreachable", message=str(error))
        return Answer(name, gap, sent=error.contacted, downloaded=error.downloaded)
    if fetched.status in service.throttling:
        await pacing.hold_off(runtime.database, lane, _cool_down(fetched))
    return Answer(name, understand(service, fetched.status, fetched.content), downloaded=len(fetched.content))


def understand(service: DiscoveryService, status: int, content: bytes) -> list[Lead] | Gap:
    name = service.name
    if status == 200:
        try:
            return [lead.model_copy(update={"found_by": (name,)}) for lead in service.parse(content)]
        except Exception as error:  # noqa: BLE001  A plugin, on a stranger's bytes, can raise anything.
            message = f"Its answer could not be read ({type(error).__name__})."
            return Gap(service=name, reason="unreadable", message=message)
    message = f"It answered with HTTP status {status}."
    if status in service.throttling:
        return Gap(service=name, reason="throttled", message=message)
    # An answer to a bad key may repeat the key.
    if status not in (401, 403):
        with contextlib.suppress(Exception):
            message += f" {service.complaint(content)[:200]}"
    reason: GapReason = "unreachable" if status >= 500 else "unknown_work" if status == 404 else "rejected"
    return Gap(service=name, reason=reason, message=message)


def _identity(runtime: Runtime, service: str) -> dict[str, str]:
    headers = {}
    if address := runtime.settings.contact_email:
        headers["User-Agent"] = f"{HEADERS['User-Agent']} (mailto:{address})"
    if service == "openalex" and (key := runtime.settings.openalex_key):
        headers["Authorization"] = f"Bearer {key.get_secret_value()}"
    return headers


def _lane(runtime: Runtime, service: str) -> str:
    """A key has an allowance of its own, so a spent keyless one must not hold it back."""
    return f"{service} with a key" if "Authorization" in _identity(runtime, service) else service


def _cool_down(fetched: Fetched) -> int:
    asked = fetched.headers.get("retry-after", "")
    return min(int(asked[:9]), LONGEST_COOL_DOWN_SECONDS) if asked.isdecimal() else COOL_DOWN_SECONDS


def _host(request: Request) -> str:
    return urlsplit(request.url).hostname or ""
