"""A real S3 server on loopback: SeaweedFS, with its telemetry off."""

import json
import secrets
import socket
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from isaes.runtime.s3 import BucketStore
from isaes.runtime.settings import Bucket
from isaes.sdk.errors import StorageFailure
from tests.support.cluster import process

KEYS = {"access_key_id": "tests", "secret_access_key": "a-secret-of-the-tests"}


@contextmanager
def s3_server(weed, launch=process):
    """Yields a function that gives the settings of a new, empty prefix of its bucket."""
    with tempfile.TemporaryDirectory(prefix="s3-", ignore_cleanup_errors=True) as scratch:
        folder = Path(scratch)
        credentials = [{"accessKey": KEYS["access_key_id"], "secretKey": KEYS["secret_access_key"]}]
        identity = {"name": "tests", "credentials": credentials, "actions": ["Admin", "Read", "Write", "List"]}
        (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        parts, free = ("master", "volume", "filer", "s3"), _free_ports()
        ports = {f"{part}.port{kind}": next(free) for part in parts for kind in ("", ".grpc")}
        options = ports | {
            "dir": folder,
            "ip": "127.0.0.1",
            "ip.bind": "127.0.0.1",
            "s3.ip.bind": "127.0.0.1",
            "master.telemetry": "false",
            "master.peers": "none",
            "master.volumeSizeLimitMB": 256,
            "volume.max": 32,
            "volume.minFreeSpace": "100MiB",
            "volume.preStopSeconds": 0,
            "filer.localSocket": folder / "filer.sock",
            "s3.localSocket": folder / "s3.sock",
            "s3.port.iceberg": 0,
            "s3.config": folder / "s3.json",
        }
        command = [weed, "server", "-s3", *(f"-{name}={value}" for name, value in options.items())]

        def bucket():
            endpoint = f"http://127.0.0.1:{ports['s3.port']}"
            return {"endpoint": endpoint, "bucket": "evidence", "prefix": secrets.token_hex(4), **KEYS}

        with launch(command, folder / "log") as server:
            deadline = time.monotonic() + 90
            while not _accepts(bucket(), folder / "s3.json"):
                assert server.poll() is None, (folder / "log").read_text()
                assert time.monotonic() < deadline, (folder / "log").read_text()
                time.sleep(0.2)
            try:
                yield bucket
            finally:
                server.kill()  # It has nothing to keep, and is slow to stop.


def _accepts(bucket, file):
    """The first write also creates the bucket."""
    try:
        BucketStore(Bucket(**bucket)).put({"ready": file})
    except StorageFailure:
        return False
    return True


def _free_ports():
    """Below the range of outgoing connections, one of which could take a port before the server listens on it."""
    for port in range(20000 + secrets.randbelow(10000), 32000):
        with suppress(OSError):
            socket.create_server(("127.0.0.1", port)).close()
            yield port
