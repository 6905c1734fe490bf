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
        wait = _Wait(method)
        while True:
            try:
                return await self._channel.call(service, method, request, actor)
            except Unavailable as error:
                if method.client_streaming or not await wait.outlasts(error):
                    raise

    async def stream(
        self, service: str, method: MethodDescriptor, request: Any, actor: Actor
    ) -> AsyncIterator[Message]:
        """Only until the first response: the rest of a stream cannot be asked for."""
        wait, begun = _Wait(method), False
        while True:
            try:
                async for response in self._channel.stream(service, method, request, actor):
                    begun = True
                    yield response
                return
            except Unavailable as error:
                if begun or not await wait.outlasts(error):
                    raise


class _Wait:
    def __init__(self, method: MethodDescriptor) -> None:
        self._method, self._pause, self._deadline = method, FIRST_PAUSE_SECONDS, 0.0

    async def outlasts(self, error: Unavailable) -> bool:
        """Pauses before the next try, if there is to be one."""
        self._deadline = self._deadline or time.monotonic() + PATIENCE_SECONDS
        if time.monotonic() > self._deadline:
            return False
        log.warning("%s will be called again: %s", self._method.name, error)
        await asyncio.sleep(self._pause)
        self._pause = min(2 * self._pause, LONGEST_PAUSE_SECONDS)
        return True
