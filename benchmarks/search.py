"""A four-source search against its slowest source, over TLS on loopback. The target is 1.2 times at most."""

import asyncio
import statistics
import tempfile
import time
from importlib import import_module
from pathlib import Path

from benchmarks.measure import print_table
from isaes.cli.wiring import OWNER, embedded
from isaes.runtime.settings import Settings
from isaes_protos.literature.v1.literature_pb2 import SearchRequest

REPEATS = 5


def main() -> None:
    rows = [asyncio.run(_compare(slowest)) for slowest in (0.3, 1.0)]
    print_table(["slowest service's delay", "bare fetch of it", "whole search", "ratio"], rows)


async def _compare(slowest: float) -> list[str]:
    # The scripted services are the tests' own, which carry no types.
    servers, scholarly = import_module("tests.support.tls_server"), import_module("tests.support.scholarly")
    pages = scholarly.scholarly_pages([share * slowest for share in (0.8, 0.5, 0.7, 1)], others=9)
    request = SearchRequest(key="search", query="energy drift", purpose="challenge", max_download_bytes=1 << 24)
    alone, together = [], []
    async with servers.serve_web(pages) as web:
        for _ in range(REPEATS):
            # A new home each time, so that no search waits for a rate limit.
            with tempfile.TemporaryDirectory() as home:
                async with embedded(Settings(home=Path(home)), egress=web.egress) as services:
                    started = time.perf_counter()
                    await web.egress.fetch(scholarly.ARXIV)
                    alone.append(time.perf_counter() - started)
                    await services.runtime.peers.literature.search(request, OWNER)
                    together.append(time.perf_counter() - started - alone[-1])
    fetch, search = statistics.median(alone), statistics.median(together)
    return [f"{slowest:.1f} s", f"{fetch:.3f} s", f"{search:.3f} s", f"{search / fetch:.2f}"]
