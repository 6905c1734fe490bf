"""The one place where a caller is identified and let in. REST, gRPC and any page all call services through it."""

import asyncio
import secrets
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Any

from isaes.gateway.limits import BODY_BYTES, MIB, Rate, bounded, check_nesting, check_size
from isaes.gateway.routes import Route
from isaes.runtime.channel import Channel, Peers
from isaes.runtime.settings import Settings
from isaes.sdk.errors import Denied, Forbidden, Unavailable
from isaes_protos.accounts.v1.accounts_pb2 import Credential
from isaes_protos.common.v1.common_pb2 import ADMIN, EDITOR, OPERATOR, PUBLIC, VIEWER, Actor
from isaes_protos.workflow.v1.workflow_pb2 import GetRunRequest, GetWorkflowRequest

ROLES: dict[int, tuple[str, ...]] = {
    VIEWER: ("viewer", "editor", "admin"),
    EDITOR: ("editor", "admin"),
    ADMIN: ("admin",),
}
RECHECK_SECONDS = 1
ANONYMOUS_SHARE = 0.1


@dataclass(frozen=True)
class Caller:
    credential: Credential
    address: str
    actor: Actor
    csrf_token: str = ""

    def check_csrf(self, given: str) -> None:
        """A browser sends a cookie unasked, so a change that rests on one must show the session's token too."""
        if self.credential.session and not (given and secrets.compare_digest(given.encode(), self.csrf_token.encode())):
            raise Forbidden("A change made with a session needs the X-CSRF-Token that signing in returned.")


class Door:
    def __init__(self, channel: Channel, settings: Settings) -> None:
        self.peers = Peers.over(channel)
        self.upload_bytes = settings.upload_mib * MIB
        self.hosted = settings.hosted
        self.closing = asyncio.Event()
        self.anonymous_rate = Rate(settings.requests_per_second * ANONYMOUS_SHARE)
        self._rate = Rate(settings.requests_per_second)
        self._channel = channel

    async def admit(self, route: Route, credential: Credential, address: str) -> Caller:
        """Comes before the request is read, so that a stranger can make the server do next to nothing."""
        if route.access == PUBLIC:
            self.anonymous_rate.spend(address)
            return Caller(Credential(), address, Actor())
        caller = await self.identify(credential, address)
        _authorise(route, caller.actor)
        return caller

    async def identify(self, credential: Credential, address: str) -> Caller:
        """Only failures count against an address, so a stranger behind the same proxy locks nobody out."""
        try:
            if not credential.token and not credential.session:
                raise Denied("Send a token as `Authorization: Bearer TOKEN`, or sign in.")
            identity = await self.peers.accounts.authenticate(credential, Actor())
        except Denied:
            self.anonymous_rate.spend(address)
            raise
        self._rate.spend(identity.actor.user)
        return Caller(credential, address, identity.actor, identity.csrf_token)

    async def call(self, route: Route, request: Any, caller: Caller) -> Any:
        _authorise(route, caller.actor)
        if route.is_upload:
            request = self._upload(route, request, caller)
        else:
            await self._check(route, request, caller)
        return await self._channel.call(route.service, route.method, request, caller.actor)

    async def stream(self, route: Route, request: Any, caller: Caller) -> AsyncIterator[Any]:
        """A stream may outlive its credential, and then it ends."""
        _authorise(route, caller.actor)
        await self._check(route, request, caller)
        checked_at = time.monotonic()
        async for message in self._channel.stream(route.service, route.method, request, caller.actor):
            if time.monotonic() - checked_at > RECHECK_SECONDS:
                await self._recheck(route, caller)
                checked_at = time.monotonic()
            yield message
        if route.is_events and self.closing.is_set():
            raise Unavailable("The server is shutting down; ask again for what follows the last event.")

    async def check_workflow(self, workflow_id: str, caller: Caller) -> None:
        """The policy service lies below workflows, and cannot tell one with no policy from one that is not there."""
        await self.peers.workflow.get_workflow(GetWorkflowRequest(id=workflow_id), caller.actor)

    async def _check(self, route: Route, request: Any, caller: Caller) -> None:
        check_size(request.ByteSize(), BODY_BYTES, "The request")
        _tidy(request)
        workflow_id = getattr(request, "workflow_id", "")
        if workflow_id or "workflow_id" in route.variables:
            await self.check_workflow(workflow_id, caller)
        if route.method.name.startswith("List"):
            for run_id in filter(None, (getattr(request, name, "") for name in ("run_id", "parent_run_id"))):
                await self.peers.workflow.get_run(GetRunRequest(id=run_id), caller.actor)

    async def _upload(self, route: Route, messages: AsyncIterator[Any], caller: Caller) -> AsyncIterator[Any]:
        async for message in bounded(messages, lambda each: each.ByteSize(), self.upload_bytes, "The upload"):
            _tidy(message.header if message.HasField("header") else message)
            yield message
        await self._recheck(route, caller)

    async def _recheck(self, route: Route, caller: Caller) -> None:
        if route.access != PUBLIC:
            actor = (await self.peers.accounts.authenticate(caller.credential, Actor())).actor
            _authorise(route, actor if actor.project == caller.actor.project else Actor())


def bearer(authorization: str) -> Credential:
    scheme, _, token = authorization.partition(" ")
    return Credential(token=token.strip() if scheme.lower() == "bearer" else "")


def _authorise(route: Route, actor: Actor) -> None:
    if route.access == OPERATOR and not actor.operator:
        raise Forbidden(f"{route.method.name} is for the installation's operators.")
    if (roles := ROLES.get(route.access)) and not (actor.project and actor.role in roles):
        raise Forbidden(
            f"{route.method.name} needs the {roles[0]} role in the project; yours is {actor.role or 'none'}."
        )


def _tidy(message: Any) -> None:
    """Holds a message that came by gRPC to what JSON could have said."""
    message.DiscardUnknownFields()
    for field, value in message.ListFields():
        if field.name.endswith("_json"):
            check_nesting(value)
