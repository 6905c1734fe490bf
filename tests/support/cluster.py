"""Each service as its own process, with a real NATS server."""

import asyncio
import json
import os
import socket
import subprocess
from contextlib import ExitStack, contextmanager

from isaes.runtime.channel import SERVICES
from tests.support.commands import ISAES

SECRET = "a secret of the tests, long enough for HS256"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def process(command, log, **settings):
    with log.open("ab") as output:
        running = subprocess.Popen(command, stdout=output, stderr=output, env=os.environ | settings)
    try:
        yield running
    finally:
        running.terminate()
        try:
            running.wait(20)
        finally:
            running.kill()


@contextmanager
def cluster(nats_url, folder):
    """Yields the services' addresses. On PostgreSQL each has a home of its own."""
    addresses = {name: f"127.0.0.1:{free_port()}" for name in SERVICES}
    settings = {
        "PF_ISAES_PEERS": json.dumps(addresses),
        "PF_ISAES_NATS_URL": nats_url,
        "PF_ISAES_ACTOR_SECRET": SECRET,
    }
    with ExitStack() as stack:
        for name, address in addresses.items():
            if "PF_ISAES_DATABASE_URL" in os.environ:
                settings["PF_ISAES_HOME"] = str(folder / f"{name}-home")
            stack.enter_context(
                process([ISAES, "service", name], folder / f"{name}.log", PF_ISAES_LISTEN=address, **settings)
            )
        yield addresses


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():  # noqa: ASYNC110 - it also watches other processes
            await asyncio.sleep(0.02)
