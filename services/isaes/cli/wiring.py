"""Starts services, and hands each its store and its peers."""

from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from isaes.policy.standalone import OWNER as OWNER
from isaes.runtime.blobs import Blobs
from isaes.runtime.channel import SERVICES, Channel, InProcessChannel, Peers
from isaes.runtime.egress import Egress
from isaes.runtime.events import Dispatcher
from isaes.runtime.patience import PatientChannel
from isaes.runtime.records import open_records
from isaes.runtime.service import Runtime, Servicer
from isaes.runtime.settings import Settings
from isaes.sdk.errors import BadInput
from isaes.sdk.plugins import Plugins


@dataclass(frozen=True)
class Embedded:
    runtime: Runtime
    dispatcher: Dispatcher
    servicers: dict[str, Servicer]
    channel: Channel


@asynccontextmanager
async def embedded(
    settings: Settings, plugins: Plugins | None = None, egress: Egress | None = None
) -> AsyncIterator[Embedded]:
    """Every service in this process, calling each other through the in-process channel."""
    channel = InProcessChannel()
    with open_runtime(settings, channel, plugins, egress) as runtime:
        servicers = {name: start(name, runtime) for name in SERVICES}
        channel.servicers.update(servicers)
        handlers = {event: handler for each in servicers.values() for event, handler in each.handlers().items()}
        try:
            yield Embedded(runtime, Dispatcher(runtime.database, handlers), servicers, channel)
        finally:
            for servicer in reversed(servicers.values()):
                await servicer.aclose()
            await runtime.blobs.lift_pins()


@contextmanager
def open_runtime(
    settings: Settings, channel: Channel, plugins: Plugins | None = None, egress: Egress | None = None
) -> Iterator[Runtime]:
    declare_tables()
    if not isinstance(channel, InProcessChannel):
        if settings.database_url and not settings.bucket:
            raise BadInput("Services on PostgreSQL share no folder for retained files; set PF_ISAES_BUCKET.")
        channel = PatientChannel(channel)
    with open_records(settings) as (database, locks):
        blobs = Blobs(settings, database)
        yield Runtime(settings, locks, database, blobs, Peers.over(channel), plugins or Plugins(), egress or Egress())


def declare_tables() -> None:
    """Deletion and backup follow what every service says of its tables, wherever that service runs."""
    for module in Path(__file__).parents[1].glob("*/tables.py"):
        import_module(f"isaes.{module.parent.name}.tables")


def start(name: str, runtime: Runtime) -> Servicer:
    """Imported by name, so that a process loads only the services that it runs."""
    servicer: Servicer = getattr(import_module(f"isaes.{name}.service"), f"{name.title()}Servicer")(runtime)
    return servicer
