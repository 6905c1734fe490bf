"""The first process of every worker: waits for one job, runs it as a child, reports, and exits.

The protocol: the worker writes READY; ISAES sends a tar, and the worker answers with another. Each tar follows its
length in eight bytes. Solver images bring their own Python, so this keeps to the standard library of Python 3.9.
"""

from __future__ import annotations

import contextlib
import ctypes
import importlib
import io
import json
import os
import resource
import runpy
import select
import signal
import stat
import sys
import tarfile
import time
import traceback
from pathlib import Path
from typing import Any, NoReturn

READY = b"ready\n"
ROOT = Path("/tmp")
WORK = ROOT / "work"
LOG_BYTES = 64 << 10
MAX_FILES = 10_000
WATCH_SECONDS = 0.02
PR_SET_DUMPABLE = 4
LIBC = ctypes.CDLL(None)


class Ended(Exception):
    """The job broke a limit or a rule."""


def main() -> None:
    profile = json.loads(sys.argv[1])
    if os.getuid() == 0:
        # Limits on processes count by user and do not bind root, so each worker becomes a user of its own.
        user = (1 << 30) + int.from_bytes(os.urandom(3), "big")
        os.setgroups([])
        os.setgid(user)
        os.setuid(user)
    LIBC.prctl(PR_SET_DUMPABLE, 0)  # The job shares this user, and must not reach this process's pipes.
    for name in profile["preload"]:
        importlib.import_module(name)
    packages = {name.partition(".")[0] for name in profile["preload"]}
    versions = {name: str(getattr(sys.modules[name], "__version__", "")) for name in sorted(packages)}
    os.write(1, READY)

    job = receive()
    inputs = listing()
    outcome: dict[str, Any] = {"versions": {"python": sys.version.split()[0], **versions}}
    files: dict[str, bytes] = {}
    try:
        run(job, profile, outcome)
    except Ended as ended:
        outcome["ending"], outcome["detail"] = ended.args
    try:
        files = collect(inputs, job["output_bytes"])
    except Ended as ended:
        if outcome["ending"] == "completed":
            outcome["ending"], outcome["detail"] = ended.args
    send({"outcome.json": json.dumps(outcome).encode(), **files})


def receive() -> dict[str, Any]:
    size = int.from_bytes(sys.stdin.buffer.read(8), "big")
    if not size:
        os._exit(0)
    WORK.mkdir()
    with tarfile.open(fileobj=io.BytesIO(sys.stdin.buffer.read(size)), mode="r:") as archive:
        for member in archive:
            path, content = ROOT / member.name, archive.extractfile(member)
            assert content
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.read())
            path.chmod(0o555)
            os.utime(path, (0, 0))
    job: dict[str, Any] = json.loads((ROOT / "job.json").read_bytes())
    return job


def run(job: dict[str, Any], profile: dict[str, Any], outcome: dict[str, Any]) -> None:
    pipes = {"stdout": os.pipe(), "stderr": os.pipe()}
    started = time.monotonic()
    child = os.fork()
    if not child:
        become_job(job, profile, pipes["stdout"][1], pipes["stderr"][1])
    logs = {reader: bytearray() for reader, _ in pipes.values()}
    try:
        status = watch(child, logs, profile, started + job["seconds"])
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.kill(-1, signal.SIGKILL)
        while drain(logs, []):
            pass
        outcome.update({name: logs[reader].decode(errors="replace") for name, (reader, _) in pipes.items()})
        outcome["seconds"] = time.monotonic() - started
    outcome["exit_code"] = code = os.waitstatus_to_exitcode(status)
    outcome["ending"] = "error" if code else "completed"
    if code and os.statvfs(ROOT).f_bavail == 0:
        raise Ended("disk", "")
    if code == -signal.SIGKILL or (code and "MemoryError" in outcome["stderr"][-400:]):
        raise Ended("memory", "")


def become_job(job: dict[str, Any], profile: dict[str, Any], stdout: int, stderr: int) -> NoReturn:
    code = 1
    try:
        LIBC.prctl(PR_SET_DUMPABLE, 1)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(stdout, 1)
        os.dup2(stderr, 2)
        os.closerange(3, 1024)
        os.chdir(WORK)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_DATA, (profile["memory_bytes"],) * 2)
        unseen = int(os.getppid() != 1)  # The process that holds a pod's namespaces has this user too.
        resource.setrlimit(resource.RLIMIT_NPROC, (profile["processes"] + unseen,) * 2)
        if job["command"]:
            os.execvp(job["command"][0], job["command"])
        sys.path.insert(0, str(ROOT / "code"))
        runpy.run_path(str(ROOT / "code" / "main.py"), run_name="__main__")
        code = 0
    except SystemExit as stop:
        code = stop.code if isinstance(stop.code, int) else int(stop.code is not None)
    except BaseException as error:  # noqa: BLE001 - the child must never return into the supervisor
        if job["command"]:
            print(f"{job['command'][0]} could not be started: {error}", file=sys.stderr)
        else:
            traceback.print_exc()
    finally:
        with contextlib.suppress(BaseException):
            sys.stdout.flush()
            sys.stderr.flush()
        os._exit(code)


def watch(child: int, logs: dict[int, bytearray], profile: dict[str, Any], deadline: float) -> int:
    wake, waker = os.pipe()
    os.set_blocking(waker, False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.set_wakeup_fd(waker, warn_on_full_buffer=False)
    checked = time.monotonic()
    while True:
        ended, status = os.waitpid(-1, os.WNOHANG)
        if ended == child:
            return status
        if not ended:
            drain(logs, [0, wake])
        if time.monotonic() > deadline:
            raise Ended("time", "")
        if time.monotonic() - checked > WATCH_SECONDS:
            check_processes(profile)
            checked = time.monotonic()


def drain(logs: dict[int, bytearray], others: list[int]) -> bool:
    """Keeps the end of each log. Standard input stirs only when ISAES has gone, and then the worker goes too."""
    readable = select.select([*logs, *others], [], [], WATCH_SECONDS if others else 0)[0]
    for descriptor in readable:
        if descriptor == 0:
            os._exit(1)
        data = os.read(descriptor, LOG_BYTES)
        if descriptor in logs:
            logs[descriptor] += data
            del logs[descriptor][:-LOG_BYTES]
    return bool(readable)


def check_processes(profile: dict[str, Any]) -> None:
    """A resource limit binds one process; this binds their sum."""
    ours = {"1", str(os.getpid())}
    others = [path for path in Path("/proc").iterdir() if path.name.isdigit() and path.name not in ours]
    if len(others) + len(ours) >= profile["processes"]:
        raise Ended("processes", "")
    resident = {path: kilobytes(path / "status", "RssAnon:", "RssShmem:") for path in others}
    # Forked processes share pages. Counting those once is slow, so it is done only where it could matter.
    if sum(resident.values()) << 10 > profile["memory_bytes"]:
        shares = (kilobytes(path / "smaps_rollup", "Pss_Anon:", "Pss_Shmem:") or own for path, own in resident.items())
        if sum(shares) << 10 > profile["memory_bytes"]:
            raise Ended("memory", "")


def kilobytes(file: Path, *labels: str) -> int:
    try:
        return sum(int(line.split()[1]) for line in file.read_text().splitlines() if line.startswith(labels))
    except OSError:
        return 0


def listing() -> dict[Path, os.stat_result]:
    paths = (Path(folder, name) for folder, folders, names in os.walk(WORK) for name in (*folders, *names))
    return {path: status for path in paths if not stat.S_ISDIR((status := path.lstat()).st_mode)}


def collect(inputs: dict[Path, os.stat_result], limit: int) -> dict[str, bytes]:
    """The files that the job made or changed."""
    try:
        made = {path: status for path, status in listing().items() if path not in inputs or status.st_mtime_ns}
        for path, status in made.items():
            if not stat.S_ISREG(status.st_mode):
                raise Ended("link", str(path.relative_to(WORK)))
        if len(made) > MAX_FILES or sum(status.st_size for status in made.values()) > limit:
            raise Ended("output", "")
        return {str(path.relative_to(ROOT)): path.read_bytes() for path in sorted(made)}
    except OSError as error:
        raise Ended("error", f"Its output could not be read: {error.strerror}.") from error


def send(files: dict[str, bytes]) -> None:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    sys.stdout.buffer.write(buffer.tell().to_bytes(8, "big"))
    sys.stdout.buffer.write(buffer.getbuffer())
    sys.stdout.buffer.flush()
    os._exit(0)


if __name__ == "__main__":
    # A pod's first process only keeps the pod for this one.
    if os.getpid() != 1 and not Path("/proc/1/cmdline").read_bytes().endswith(b"\0isaes-keeper\0"):
        raise SystemExit("The supervisor ends every process that it can see, so it runs only as a sandbox's first.")
    main()
