"""Whether the gateway can serve now."""

import asyncio
import contextlib

from isaes.gateway.door import Door
from isaes.sdk.errors import Denied, IsaesError, Unavailable
from isaes_protos.accounts.v1.accounts_pb2 import Credential
from isaes_protos.common.v1.common_pb2 import Actor

READY_SECONDS = 2


async def check_ready(door: Door) -> None:
    """Looks up a session that cannot exist: its refusal shows that the policy service and the database answer."""
    if door.closing.is_set():
        raise Unavailable("The server is shutting down.")
    try:
        async with asyncio.timeout(READY_SECONDS):
            with contextlib.suppress(Denied):
                await door.peers.accounts.authenticate(Credential(session="none"), Actor())
    except (IsaesError, TimeoutError):
        raise Unavailable("The policy service or its database does not answer.") from None
