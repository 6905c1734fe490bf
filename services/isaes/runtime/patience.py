"""A service outwaits a peer that is being restarted, so that a passing outage fails no job."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator
from typing import Any

from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import Message

from isaes.runtime.channel import Channel
from isaes.sdk.errors import Unavailable
from isaes_protos.common.v1.common_pb2 import Actor

PATIENCE_SECONDS = 300
FIRST_PAUSE_SECONDS = 0.25
LONGEST_PAUSE_SECONDS = 5

log = logging.getLogger(__name__)


class PatientChannel:
    """Repeats a call that was cut off, which is safe because a call with an effect carries a key.

    The exception, a quota's admission, errs on the safe side: the first reservation stays until it is reconciled."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel

    async def call(self, service: str, method: MethodDescriptor, request: Any, actor: Actor) -> Message:
        pause, deadline = FIRST_PAUSE_SECONDS, None
        while True:
            try:
                return await self._channel.call(service, method, request, actor)
            except Unavailable as error:
                deadline = deadline or time.monotonic() + PATIENCE_SECONDS
                if method.client_streaming or time.monotonic() > deadline:
                    raise
                log.warning("%s will be called again: %s", method.name, error)
            await asyncio.sleep(pause)
            pause = min(2 * pause, LONGEST_PAUSE_SECONDS)

    def stream(self, service: str, method: MethodDescriptor, request: Any, actor: Actor) -> AsyncIterator[Message]:
        return self._channel.stream(service, method, request, actor)
