"""a small SciPy analysis with its receipt stored, beside a cold `docker run` of the same image"""

import asyncio
import os
import secrets
import shutil
import statistics
import tempfile
import time
from collections.abc import Awaitable, Callable
from importlib import import_module
from pathlib import Path

from benchmarks.measure import ROOT, print_table
from isaes.cli.client import Client, LocalRun
from isaes.cli.wiring import OWNER, embedded
from isaes.runtime.settings import Settings
from isaes.sdk.analysis import Analysis
from isaes.sdk.sandbox import ENVIRONMENT
from isaes_protos.executor.v1.executor_pb2 import ExamineRequest, GenerateRequest, PrepareWorkersRequest

REPEATS, BURST = 5, 20
SOURCE = """
from scipy import stats

def analyze(data, context):
    x, y = list(data["orbit.csv"].values())[:2]
    return {"values": {"slope": stats.linregress(x, y).slope}}
"""
# The cold container is spared reading any input.
COLD = SOURCE + "import numpy\nt = numpy.arange(2001.0)\nprint(analyze({'orbit.csv': {'t': t, 'x': t**2}}, {}))"


def main() -> None:
    rows = [("bubblewrap", *asyncio.run(_pooled("bubblewrap", "none")))]
    dockerd = shutil.which("dockerd", path=f"{os.environ['PATH']}:/usr/sbin")
    if dockerd and not os.getuid():
        engine = import_module("tests.support.engine")
        with engine.docker_engine(dockerd) as host:
            os.environ["DOCKER_HOST"] = host
            rows.append(("cold docker run", *asyncio.run(_measure(lambda: _cold(engine.IMAGE), idle_seconds=0))))
            rows.append(("Docker", *asyncio.run(_pooled("docker", engine.IMAGE))))
    else:
        print("Docker is left out: starting an engine needs dockerd and root.\n")
    headings = ("worker", f"one, median of {REPEATS}", f"burst of {BURST}")
    print_table(headings, ((name, f"{one:.3f} s", f"{burst:.1f} s") for name, one, burst in rows))


async def _pooled(sandbox: str, image: str) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as home:
        settings = Settings(home=Path(home), sandbox=sandbox).model_copy(update={"worker_image": image})
        async with embedded(settings) as services:
            executor, client = services.runtime.peers.executor, Client(services.runtime.peers, OWNER)
            local = LocalRun.at(ROOT / "examples" / "orbit" / "run")
            run = await client.import_run(await client.open_workflow(local), local)
            view = (await executor.examine(ExamineRequest(manifest_sha256=run.manifest_sha256), OWNER)).view_sha256

            async def analyse() -> None:
                request = GenerateRequest(key=secrets.token_hex(), view_sha256=view, analysis_id="A1", source=SOURCE)
                digest = (await executor.generate(request, OWNER)).analysis_sha256
                if error := (await services.runtime.blobs.load(OWNER.project, digest, Analysis)).error:
                    raise SystemExit(error)

            await executor.prepare_workers(PrepareWorkersRequest(), OWNER)
            return await _measure(analyse, idle_seconds=4)


async def _cold(image: str) -> None:
    variables = [f"--env={name}={value}" for name, value in ENVIRONMENT.items()]
    command = ["run", "--rm", "--network=none", *variables, image, "python3", "-c", COLD]
    process = await asyncio.create_subprocess_exec("docker", *command, stdout=asyncio.subprocess.DEVNULL)
    if await process.wait():
        raise SystemExit("docker run failed")


async def _measure(job: Callable[[], Awaitable[None]], idle_seconds: float) -> tuple[float, float]:
    """The pause stands for a model's turn, during which the next worker starts."""

    async def timed(count: int) -> float:
        await asyncio.sleep(idle_seconds)
        started = time.perf_counter()
        await asyncio.gather(*(job() for _ in range(count)))
        return time.perf_counter() - started

    return statistics.median([await timed(1) for _ in range(REPEATS)]), await timed(BURST)
