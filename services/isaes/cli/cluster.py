"""`isaes service`: one service as its own process."""

import asyncio
import logging
import signal
from contextlib import aclosing

from isaes.cli.wiring import open_runtime, start
from isaes.runtime.broker import exchange_events
from isaes.runtime.channel import SERVICES
from isaes.runtime.events import Dispatcher
from isaes.runtime.rpc import ActorTokens, GrpcChannel, serving
from isaes.runtime.settings import Settings, load_settings
from isaes.sdk.errors import BadInput

log = logging.getLogger(__name__)


def service_command(name: str) -> None:
    settings = load_settings()
    if name not in (*SERVICES, "gateway"):
        raise BadInput(f"There is no service {name!r}; the services are gateway, {', '.join(SERVICES)}.")
    if not settings.actor_secret or not (settings.nats_url or name == "gateway"):
        raise BadInput("A service needs PF_ISAES_ACTOR_SECRET and PF_ISAES_NATS_URL.")
    logging.basicConfig(level=logging.INFO, format=f"%(asctime)s {name} %(levelname)s %(message)s")
    tokens = ActorTokens(settings.actor_secret.get_secret_value())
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
    stopping = stop_signal()
    async with aclosing(GrpcChannel(settings.peers, tokens)) as channel:
        with open_runtime(settings, channel) as runtime:
            servicer = start(name, runtime)
            dispatcher = Dispatcher(runtime.database, servicer.handlers())
            async with (
                serving(name, servicer, settings.listen, tokens),
                aclosing(servicer),
                asyncio.TaskGroup() as tasks,
            ):
                background = [
                    tasks.create_task(exchange_events(nats_url, runtime.database, dispatcher)),
                    tasks.create_task(servicer.supervise()),
                ]
                log.info("Listening on %s.", settings.listen)
                await stopping.wait()
                for task in background:
                    task.cancel()
