"""An MCP client as the investigator. It calls when it likes, so the loop runs for one call at a time.

Between calls the investigation is queued and no worker holds it: idle time is not active time, and a client that
vanishes loses nothing.
"""

import re
import secrets
from typing import Any

from sqlalchemy import Row

from isaes.investigation.state import State
from isaes.investigation.stops import Stop
from isaes.sdk.investigator import Conversation, Reply, ToolCall, Turn
from isaes_protos.investigation.v1.investigation_pb2 import ClientCall
from isaes_protos.policy.v1.policy_pb2 import Policy

NAME_CHARACTERS = 60


class Visit:
    """An investigator that makes one call, and then hands the turn back to the client."""

    def __init__(self, request: ClientCall) -> None:
        given = " ".join(re.findall(r"[\w.@/+-]+", request.client))[:NAME_CHARACTERS].strip()
        self.name = f"external client ({given or 'unnamed'})"
        self.connection = request.connection
        self.begun = False
        self._call = ToolCall(id=secrets.token_hex(8), name=request.tool[:200], arguments=request.arguments_json)
        self._made = False

    async def respond(self, conversation: Conversation) -> Reply:
        if self._made:
            raise Stop("client_turn", "It is waiting for its MCP client")
        self._made = True
        return Reply(calls=(self._call,))

    async def aclose(self) -> None:
        pass

    def answered(self, state: State) -> Turn | None:
        """The turn of this call, unless the investigation stopped before its receipt."""
        turn = state.last_turn
        return turn if turn and turn.reply.calls == (self._call,) and turn.results else None


def awaits_client(row: Row[Any]) -> bool:
    """Only a call of the client moves such an investigation. Any worker may carry out a pause or cancellation."""
    return not row.requested and Policy.FromString(row.policy).external_client
