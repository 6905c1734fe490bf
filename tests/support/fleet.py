"""A whole cluster of processes on PostgreSQL, NATS and S3, no two of which share a home. Any can be killed."""

import asyncio
import itertools
import json
import os
import re
import shutil
import subprocess
import time
from collections import Counter
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil

from isaes.cli.client import LocalRun
from isaes.cli.connection import connect
from isaes.runtime.channel import SERVICES
from isaes.runtime.settings import Settings
from tests.support.chat_server import ChatServer
from tests.support.cluster import SECRET, free_port
from tests.support.commands import ISAES, provider_settings, rows_in
from tests.support.postgres import PROGRAMS, Databases, local_postgres
from tests.support.runs import healthy_run
from tests.support.s3 import s3_server

TOKEN = "the-token-of-the-tests"


def case(folder, number):
    """A run of its own data, whose question tells the provider which it is."""
    return LocalRun.at(healthy_run(folder / f"case-{number}", seed=number), f"Is case-{number} sound?")


class Provider(ChatServer):
    """Answers from the conversation alone, after a delay, and counts the requests for each round of each run."""

    def __init__(self, rounds, seconds):
        super().__init__(itertools.repeat(self._round))
        self.asked = Counter()
        self._rounds, self._seconds = rounds, seconds

    def reply(self, item, request, number):
        return super().reply(item, request, number) | {"usage": {"prompt_tokens": 100, "completion_tokens": 10}}

    def _round(self, body):
        number = sum(message["role"] == "assistant" for message in body["messages"])
        with self._lock:
            self.asked[re.search(r"case-\d+", json.dumps(body["messages"]))[0], number] += 1
        time.sleep(self._seconds)
        return self._rounds[number]


class Fleet:
    def __init__(self, folder, postgres, bucket, provider, replicas):
        self.folder, self.postgres, self.processes, self._starts = folder, postgres, {}, itertools.count()
        self.database_url = Databases(postgres.url)()
        names = [name for name in SERVICES if name != "investigation"]
        self.replicas = [f"investigation-{number}" for number in range(replicas)]
        self.listen = {name: f"127.0.0.1:{free_port()}" for name in (*names, *self.replicas, "gateway", "nats")}
        self.nats_url, self._rest_port = f"nats://{self.listen['nats']}", free_port()
        peers = {name: self.listen[name] for name in names}
        peers["investigation"] = "ipv4:" + ",".join(self.listen[name] for name in self.replicas)
        self._settings = provider_settings(provider) | {
            "PF_ISAES_DATABASE_URL": self.database_url,
            "PF_ISAES_BUCKET": json.dumps(bucket),
            "PF_ISAES_NATS_URL": self.nats_url,
            "PF_ISAES_PEERS": json.dumps(peers),
            "PF_ISAES_ACTOR_SECRET": SECRET,
            "PF_ISAES_TOKEN": TOKEN,
            "PF_ISAES_REST_PORT": str(self._rest_port),
            "PF_ISAES_SANDBOX": "bubblewrap",
        }

    def start(self, name):
        """Each start of a service has a new, empty home."""
        command = [ISAES, "service", name.partition("-")[0]]
        if name == "nats":
            host, port = self.listen[name].split(":")
            command = [_program("nats-server"), "-js", "-a", host, "-p", port, "-sd", self.folder / "nats"]
        own = {"PF_ISAES_LISTEN": self.listen[name], "PF_ISAES_HOME": f"{self.folder}/home-{next(self._starts)}"}
        own["PF_ISAES_MONITOR_LISTEN"] = f"127.0.0.1:{free_port()}"
        inherited = {key: value for key, value in os.environ.items() if not key.startswith(("PF_AI_", "PF_ISAES_"))}
        with (self.folder / f"{name}.log").open("ab") as log:
            self.processes[name] = subprocess.Popen(
                command, stdout=log, stderr=log, env=inherited | self._settings | own
            )

    def kill(self, name):
        running = self.processes.pop(name)
        running.kill()
        running.wait()

    async def listening(self, *names):
        for name in names or self.listen:
            while True:
                assert self.processes[name].poll() is None, (self.folder / f"{name}.log").read_text()[-3000:]
                try:
                    (await asyncio.open_connection(*self.listen[name].split(":")))[1].close()
                    break
                except OSError:
                    await asyncio.sleep(0.2)

    def client(self):
        """Through the gateway, as a user comes."""
        return connect(Settings(server=f"http://127.0.0.1:{self._rest_port}", token=TOKEN))

    def query(self, sql):
        return rows_in(self.database_url, sql)

    def cpu_seconds(self):
        """Of each service and server so far, with its children."""
        used = Counter()
        for name, running in (self.processes | {"postgres": self.postgres.process}).items():
            used[name.partition("-")[0]] += _cpu_seconds(psutil.Process(running.pid))
        used["s3"] = sum(_cpu_seconds(each) for each in psutil.Process().children() if each.name() == "weed")
        return used


@contextmanager
def fleet(provider, replicas, folder):
    with ExitStack() as stack:
        postgres = stack.enter_context(local_postgres(_program("initdb"), durable=True))
        bucket = stack.enter_context(s3_server(_program("weed")))
        made = Fleet(Path(folder), postgres, bucket(), provider, replicas)
        try:
            for name in made.listen:
                made.start(name)
            yield made
        finally:
            for name in list(made.processes):
                made.kill(name)


def _program(name):
    if not (found := shutil.which(name, path=os.pathsep.join([os.environ["PATH"], "/usr/sbin", PROGRAMS]))):
        raise SystemExit(f"This needs {name}; .ci/run shows where it comes from.")
    return found


def _cpu_seconds(parent):
    total = 0
    for each in (parent, *parent.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            total += sum(each.cpu_times()[:4])
    return total
