"""A real PostgreSQL server on loopback, from the programs of this machine."""

import os
import secrets
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path

import psycopg
from psycopg.pq import PGconn, Ping

from isaes.runtime.postgres import open_postgres
from tests.support.cluster import free_port

PROGRAMS = os.pathsep.join(map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)))
"""Debian keeps them off the PATH."""


class Databases:
    """Gives the URL of a new, empty database with a locale whose order is not that of the bytes."""

    def __init__(self, server_url):
        self._url, deadline = server_url, time.monotonic() + 60
        while PGconn.ping(f"{server_url}/postgres".encode()) != Ping.OK:
            assert time.monotonic() < deadline, "PostgreSQL did not start."
            time.sleep(0.1)
        self._run("CREATE DATABASE migrated TEMPLATE template0 ENCODING UTF8 LOCALE_PROVIDER icu ICU_LOCALE 'en'")
        open_postgres(f"{server_url}/migrated").close()

    def __call__(self, template="migrated"):
        name = f"test_{secrets.token_hex(6)}"
        self._run(f"CREATE DATABASE {name} TEMPLATE {template}")
        return f"{self._url}/{name}"

    def _run(self, sql):
        with closing(psycopg.connect(f"{self._url}/postgres", autocommit=True)) as connection:
            connection.execute(sql)


class LocalPostgres:
    def __init__(self, initdb, folder, durable):
        # It refuses to run as root.
        self._as = {"user": "postgres", "cwd": folder} if os.getuid() == 0 else {}
        if self._as:
            shutil.chown(folder, "postgres")
        port, data = free_port(), folder / "data"
        self.url, self.log = f"postgresql://isaes@127.0.0.1:{port}", folder / "log"
        create = [initdb, "--no-sync", "-U", "isaes", "-A", "trust", "-E", "UTF8", "--locale=C", data]
        subprocess.run(create, check=True, capture_output=True, **self._as)
        self._command = [Path(initdb).resolve().with_name("postgres"), "-D", data, "-h", "127.0.0.1", "-p", str(port)]
        self._command += ["-k", "", "-N", "200", *([] if durable else ["-F"])]

    def start(self):
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(self._command, stdout=log, stderr=log, **self._as)

    def crash(self):
        """An immediate shutdown: nothing is flushed, and the next start recovers from the log."""
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()

    def wait(self):
        while PGconn.ping(f"{self.url}/postgres".encode()) != Ping.OK:
            assert self.process.poll() is None, self.log.read_text()
            time.sleep(0.05)


@contextmanager
def local_postgres(initdb, durable=False):
    with tempfile.TemporaryDirectory(prefix="postgres-") as scratch:
        server = LocalPostgres(initdb, Path(scratch), durable)
        server.start()
        try:
            server.wait()
            yield server
        finally:
            server.crash()
