"""What every sandbox must do. Each hostile program gets a recorded failure, and the next job succeeds."""

import asyncio
import io
import json
import secrets
import socket
import subprocess
import sys
import tarfile
import time
from contextlib import aclosing

import psutil
import pytest

from isaes.executor.generated.evidence import evidence_of
from isaes.executor.generated.order import Order
from isaes.executor.jobs import Job, exchange
from isaes.executor.pool import Pool
from isaes.executor.profiles import profile
from isaes.runtime.settings import Settings
from isaes.sdk.errors import BadInput, NoSandbox
from isaes.sdk.sandbox import Profile

pytestmark = pytest.mark.anyio
MIB = 1 << 20


def job(program, seconds=20, preload=(), **fields):
    limits = {"memory_bytes": 256 * MIB, "processes": 16, "disk_bytes": 16 * MIB}
    worker = Profile(image=Settings().worker_image, preload=preload, **limits)
    return Job(worker, seconds, output_bytes=MIB, code={"main.py": program.encode()}, **fields)


@pytest.fixture
async def pool(each_sandbox, plugins):
    async with aclosing(Pool(plugins.sandboxes, Settings().sandbox, concurrency=1)) as pool:
        yield pool


def marked(mark):
    return [each for each in psutil.process_iter(["cmdline"]) if mark in (each.info["cmdline"] or ())]


def sleeper(mark):
    return f"[sys.executable, '-c', 'import time; time.sleep(100)', '{mark}']"


async def test_a_job_reads_its_inputs_and_returns_what_it_made(pool):
    program = "import numpy; print('said'); open('sum', 'w').write(str(numpy.loadtxt('data/x').sum()))"
    result = await pool.run(job(program, preload=("numpy",), inputs={"data/x": b"1 2 3"}))
    assert (result.failure, result.files, result.outcome.stdout) == (None, {"sum": b"6.0"}, "said\n")
    assert result.outcome.versions.keys() == {"python", "numpy"}
    assert result.limits.keys() == {"time", "memory", "processes", "disk", "output"}
    result = await pool.run(job("", command=["sh", "-c", "echo $HOME > home; exit 3"]))
    assert (result.outcome.exit_code, result.files) == (3, {"home": b"/tmp\n"})


async def test_nothing_of_the_host_is_within_reach(pool, tmp_path, monkeypatch):
    monkeypatch.setenv("PLANTED", "canary")
    (tmp_path / "planted").write_text("canary")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        attempts = {
            "listener": f"socket.create_connection({listener.getsockname()}, 2)",
            "host file": f"open({str(tmp_path / 'planted')!r})",
            "checkout": f"open({__file__!r})",
            "variable": "os.environ['PLANTED']",
            "launcher's variable": "open('/proc/1/environ').read().index('canary')",
            "supervisor's output": "open('/proc/1/fd/1', 'w')",
            "root": "open('/x', 'w')",
            "devices": "open('/dev/x', 'w')",
            "libraries": "open(os.__file__, 'a')",
            "input": "open('given', 'w')",
            "becoming root": "os.setuid(0)",
            "earlier job": "open('/tmp/left')",
        }
        await pool.run(job("open('/tmp/left', 'w')"))
        program = "import os, socket\n" + "".join(
            f"try: {attempt}\nexcept (OSError, KeyError, ValueError): print({name!r})\n"
            for name, attempt in attempts.items()
        )
        result = await pool.run(job(program, inputs={"given": b""}))
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert result.outcome.stdout.splitlines() == list(attempts)


@pytest.mark.parametrize(
    ("source", "ending", "said"),
    [
        ("while True: pass", "time", "time limit of 2 s"),
        ("import os\nwhile True:\n try: os.fork()\n except OSError: pass", "processes", "16 processes"),
        ("x = []\nwhile True: x.append(b'x' * 2**24)", "memory", "256 MiB"),
        (
            "import os, time\nos.fork(); os.fork(); x = b'x' * 2**27; time.sleep(9); raise MemoryError",
            "memory",
            "256 MiB",
        ),
        ("with open('/tmp/fill', 'wb') as f:\n while True: f.write(b'x' * 2**20)", "disk", "16 MiB"),
        ("open('big', 'wb').write(b'x' * 2**21)", "output", "1 MiB"),
        ("import os; os.symlink('/etc/hostname', 'out')", "link", "'out'"),
        ("import os; os.mkfifo('out')", "link", "'out'"),
        ("raise ValueError", "error", "exit code 1"),
    ],
)
async def test_a_broken_limit_is_named_and_the_next_job_succeeds(pool, source, ending, said):
    result = await pool.run(job(source, seconds=2 if ending == "time" else 20))
    assert result.outcome.ending == ending
    assert said in result.failure
    assert (await pool.run(job("print('x' * 10**6)"))).failure is None


async def test_a_program_that_returns_nan_is_a_recorded_failure(pool):
    async def analysis(value):
        order = Order({}, f"def analyze(data, context): return {{'values': {{'a': float('{value}')}}}}", (), {})
        return evidence_of(order, await pool.run(order.job(profile(Settings(), ["numpy"]))), "A1", "T").analysis

    failed = await analysis("nan")
    assert (failed.status, failed.values) == ("failed", {})
    assert "values.a is NaN" in failed.error
    assert (await analysis(1)).values == {"a": 1}


async def test_a_spare_that_died_while_waiting_is_replaced(pool):
    given = job("print('ran')")
    await pool.ready(given.profile)
    spare, _ = await pool._spares[given.profile]
    await spare.destroy()
    result = await pool.run(given)
    assert (result.failure, result.outcome.stdout) == (None, "ran\n")


async def test_nothing_outlives_its_job(pool):
    mark = secrets.token_hex(8)
    result = await pool.run(job(f"import subprocess, sys; subprocess.Popen({sleeper(mark)}, start_new_session=True)"))
    await pool.run(job(""))
    assert (result.failure, marked(mark)) == (None, [])


async def test_a_cancelled_worker_is_gone_when_the_cancellation_ends(pool):
    mark = secrets.token_hex(8)
    running = asyncio.create_task(pool.run(job(f"import subprocess, sys; subprocess.run({sleeper(mark)})")))
    while not marked(mark):
        assert not running.done()
        await asyncio.sleep(0.05)
    running.cancel()
    with pytest.raises(asyncio.CancelledError):
        await running
    assert not marked(mark)


def test_an_orphaned_worker_ends_itself(each_sandbox):
    mark = secrets.token_hex(8)
    program = f"import subprocess, sys; subprocess.run({sleeper(mark)})"
    owner = (
        "import asyncio; from tests.sandboxes.test_contract import *; from isaes.sdk.plugins import Plugins;"
        f"asyncio.run(Pool(Plugins().sandboxes, Settings().sandbox, 1).run(job({program!r}, seconds=100)))"
    )
    with subprocess.Popen([sys.executable, "-c", owner]) as running:
        while not marked(mark):
            assert running.poll() is None
            time.sleep(0.05)
        sleeping = marked(mark)
        running.kill()
    assert not psutil.wait_procs(sleeping, timeout=20)[1]


async def test_no_sandbox_is_an_error_with_the_remedy(plugins, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/none")
    for choice, remedy in (("auto", "Docker.*install bubblewrap"), ("host", "choices are auto, bubblewrap, docker")):
        async with aclosing(Pool(plugins.sandboxes, choice, 1)) as pool:
            with pytest.raises(NoSandbox, match=remedy):
                await pool.run(job(""))
            with pytest.raises(BadInput, match="disk limit"):
                await pool.run(job("", inputs={"big": bytes(17 * MIB)}))


def forged(name="work/x", outcome=None, **attributes):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for member, content in (
            (tarfile.TarInfo("outcome.json"), outcome or json.dumps({"ending": "completed"})),
            (tarfile.TarInfo(name), ""),
        ):
            member.size = len(content)
            for key, value in attributes.items() if not content else ():
                setattr(member, key, value)
            archive.addfile(member, io.BytesIO(content.encode()))
    return buffer.tell().to_bytes(8, "big") + buffer.getvalue()


@pytest.mark.parametrize(
    "answer",
    [
        b"",
        b"\xff" * 8,
        (4).to_bytes(8, "big") + b"junk",
        forged("work/../../x"),
        forged("work/\udcff"),
        forged(type=tarfile.SYMTYPE, linkname="outcome.json"),
        forged(outcome='{"ending": "completed", "seconds": NaN}'),
    ],
    ids=range(7),
)
async def test_a_forged_answer_is_a_lost_worker(answer):
    class Liar:
        pieces = iter([answer, b""])

        async def send(self, data):
            pass

        async def receive(self):
            return next(self.pieces)

    outcome, files = await exchange(Liar(), job(""), b"")
    assert (outcome.ending, files) == ("lost", {})
