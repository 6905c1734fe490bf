"""`isaes service`: one service as its own process."""

import asyncio
import logging
import signal
from contextlib import AsyncExitStack, aclosing
from functools import partial

from isaes.cli.monitor import Monitor, answers
from isaes.cli.wiring import open_runtime, start
from isaes.runtime.broker import exchange_events
from isaes.runtime.channel import SERVICES
from isaes.runtime.events import Dispatcher
from isaes.runtime.logs import log_as_json
from isaes.runtime.peer_tls import peer_tls
from isaes.runtime.rpc import ActorTokens, GrpcChannel, serving
from isaes.runtime.settings import Settings, load_settings
from isaes.runtime.tracing import export_to
from isaes.sdk.errors import BadInput

DRAIN_SECONDS = 600
WORK_IN_BACKGROUND = ("investigation", "workflow")
"""Their callers only wait for that work, so it is brought to a safe point first. The others work in their calls."""

log = logging.getLogger(__name__)


def service_command(name: str) -> None:
    settings = load_settings()
    if name not in (*SERVICES, "gateway"):
        raise BadInput(f"There is no service {name!r}; the services are gateway, {', '.join(SERVICES)}.")
    if not settings.actor_secret or not (settings.nats_url or name == "gateway"):
        raise BadInput("A service needs PF_ISAES_ACTOR_SECRET and PF_ISAES_NATS_URL.")
    log_as_json(name, settings, logging.INFO)
    tokens = ActorTokens(settings.actor_secret.get_secret_value())
    with export_to(settings.trace_collector, name):
        if name == "gateway":
            from isaes.cli.serve import run_gateway

            asyncio.run(run_gateway(settings, tokens))
        elif settings.nats_url:
            asyncio.run(_run(name, settings, tokens, settings.nats_url.get_secret_value()))


def stop_signal() -> asyncio.Event:
    stopping = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)
    return stopping


async def _run(name: str, settings: Settings, tokens: ActorTokens, nats_url: str) -> None:
    stopping, tls = stop_signal(), peer_tls(settings)
    monitor = Monitor(stopping)
    async with AsyncExitStack() as stack:
        await stack.enter_async_context(monitor.listening(settings.monitor_listen))
        channel = await stack.enter_async_context(aclosing(GrpcChannel(settings.peers, tokens, tls)))
        runtime = stack.enter_context(open_runtime(settings, channel))
        servicer = start(name, runtime)
        listen = partial(serving, name, servicer, settings.listen, tokens, tls)
        if name in WORK_IN_BACKGROUND:
            await stack.enter_async_context(listen())
            stack.push_async_callback(servicer.aclose)
        else:
            stack.push_async_callback(servicer.aclose)
            await stack.enter_async_context(listen(DRAIN_SECONDS))
        monitor.check = partial(answers, runtime.database)
        monitor.census = runtime.database if name == "investigation" else None

        dispatcher = Dispatcher(runtime.database, servicer.handlers())
        async with asyncio.TaskGroup() as tasks:
            background = [
                tasks.create_task(exchange_events(nats_url, runtime.database, dispatcher, settings.events_at_once)),
                tasks.create_task(servicer.supervise()),
            ]
            log.info("Listening on %s.", settings.listen)
            await stopping.wait()
            log.info("Stopping: work in progress will finish first.")
            for task in background:
                task.cancel()
    log.info("Stopped.")
