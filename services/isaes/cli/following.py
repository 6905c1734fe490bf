"""Sees an investigation through in the foreground: its progress, Ctrl-C and SIGTERM."""

import asyncio
import contextlib
import signal
from collections.abc import Callable, Coroutine, Iterator
from typing import Any

from isaes.cli.client import Client
from isaes.cli.delivery import INCOMPLETE
from isaes.cli.terminal import complain, print_progress
from isaes.sdk.errors import Conflict, StorageFailure
from isaes_protos.investigation.v1.investigation_pb2 import Investigation, InvestigationId, WatchInvestigationRequest


async def follow(client: Client, investigation_id: str, *, pausing: bool) -> Investigation:
    """Works on the investigation, or watches whoever does, until it ends or stops.

    A server's work outlives this process, and Ctrl-C pauses it only with `pausing`.
    """
    service, named = client.peers.investigation, InvestigationId(id=investigation_id)

    async def watch() -> None:
        async for progress in service.watch_investigation(WatchInvestigationRequest(id=investigation_id), client.actor):
            if progress.kind != "ended":  # An earlier stop is history, and the summary tells of this one.
                print_progress(progress.text)

    async def pause() -> None:
        with contextlib.suppress(Conflict):  # It has just ended.
            if (await service.pause_investigation(named, client.actor)).requested:
                print_progress("Pausing when the current call ends; press Ctrl-C again to leave at once")

    async def shut_down() -> None:
        print_progress("Leaving when the current call ends")
        assert client.services
        await client.services.servicers["investigation"].aclose()

    watching = asyncio.create_task(watch())
    try:
        with contextlib.ExitStack() as reactions:
            if pausing or client.services:
                reactions.enter_context(on_first(signal.SIGINT, pause))
            if client.services:
                reactions.enter_context(on_first(signal.SIGTERM, shut_down))
            investigation = await client.process(investigation_id)
            await watching
    except StorageFailure as error:
        advice = f"Free space or repair the store, then run `isaes resume {investigation_id}`."
        return Investigation(id=investigation_id, status="running", next_step=f"{error} {advice}")
    finally:
        watching.cancel()
        await asyncio.gather(watching, return_exceptions=True)
    return investigation


def unreported(investigation: Investigation) -> int:
    """Says why there is no report, and gives the exit code."""
    complain(investigation.next_step or f"{investigation.id} is still {investigation.status}.")
    return INCOMPLETE


@contextlib.contextmanager
def on_first(number: signal.Signals, react: Callable[[], Coroutine[Any, Any, None]]) -> Iterator[None]:
    """Reacts to the first such signal. The second ends the process, which the journal takes as any other crash."""
    loop, reactions = asyncio.get_running_loop(), []

    def handle(*_: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        reactions.append(asyncio.run_coroutine_threadsafe(react(), loop))

    before = signal.signal(number, handle)
    try:
        yield
    finally:
        signal.signal(number, before)
