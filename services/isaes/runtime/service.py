"""What a service is given when it starts, and what it offers in return."""

from dataclasses import dataclass

from isaes.runtime.blobs import Blobs
from isaes.runtime.channel import Peers
from isaes.runtime.database import Database
from isaes.runtime.egress import Egress
from isaes.runtime.events import Handlers
from isaes.runtime.records import Locks
from isaes.runtime.settings import Settings
from isaes.sdk.plugins import Plugins


@dataclass(frozen=True)
class Runtime:
    settings: Settings
    locks: Locks
    database: Database
    blobs: Blobs
    peers: Peers
    plugins: Plugins
    egress: Egress


class Servicer:
    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime
        self.database = runtime.database
        self.blobs = runtime.blobs
        self.peers = runtime.peers

    def handlers(self) -> Handlers:
        """The events that this service consumes."""
        return {}

    async def supervise(self) -> None:
        """Background work of a long-lived process, run until cancelled. A single command does none."""

    async def aclose(self) -> None:
        """Brings work in progress to a safe point."""
