"""Linux namespaces through bubblewrap: no daemon and no root. The image is this machine's software, read-only."""

import asyncio
import contextlib
import json
import os
import shutil
import signal
import sys
import sysconfig
from collections.abc import Sequence
from pathlib import Path

from isaes.sdk.errors import NoSandbox
from isaes.sdk.record import sha256
from isaes.sdk.sandbox import ENVIRONMENT, Isolation, Profile

SOFTWARE = ("bin", "sbin", "lib", "lib32", "lib64", "libexec", "include", "share")
SYSTEM = [f"{root}/{part}" for root in ("", "/usr", "/usr/local") for part in SOFTWARE if root or part != "share"]
SYSTEM += ["/etc/alternatives", "/etc/ld.so.cache", "/etc/openmpi"]
# Only these parts of a prefix are shown, since a prefix can be a checkout or a home folder.
PREFIX_PARTS = ("bin", "lib", "lib64", "pyvenv.cfg")
SHARED_MEMORY_BYTES = 64 << 20
ENFORCEMENT = {
    "memory": "RLIMIT_DATA for each process, and the worker's watch on their sum",
    "processes": "RLIMIT_NPROC for an unprivileged user",
    "disk": "the size of a tmpfs",
}


class Bubblewrap:
    async def inspect(self, image: str) -> Isolation:
        if sys.platform != "linux" or not shutil.which("bwrap"):
            raise NoSandbox("bubblewrap is not installed (on Linux: apt-get install bubblewrap, 0.8 or later).")
        return await asyncio.to_thread(_describe, image)

    async def start(self, profile: Profile, arguments: Sequence[str]) -> "Process":
        reader, writer = os.pipe()
        with os.fdopen(reader, "rb") as information:
            try:
                process = await asyncio.create_subprocess_exec(
                    str(shutil.which("bwrap")),
                    *("--info-fd", str(writer), *_options(profile), sys.executable, *arguments),
                    stdin=asyncio.subprocess.PIPE,
                    stdout=asyncio.subprocess.PIPE,
                    stderr=asyncio.subprocess.PIPE,
                    pass_fds=[writer],
                    env={},  # Not --clearenv, which leaves the launcher's variables readable in /proc.
                    start_new_session=True,  # Ctrl-C is for ISAES, which then stops its workers in good order.
                )
            finally:
                os.close(writer)
            started = await asyncio.to_thread(information.read)
        return Process(process, json.loads(started)["child-pid"] if started else process.pid)

    async def aclose(self) -> None:
        """Holds nothing."""


class Process:
    def __init__(self, launcher: asyncio.subprocess.Process, first_pid: int) -> None:
        assert launcher.stdin
        assert launcher.stdout
        assert launcher.stderr
        self._launcher, self._first_pid = launcher, first_pid
        self._stdin, self._stdout, self._stderr = launcher.stdin, launcher.stdout, launcher.stderr

    async def send(self, data: bytes) -> None:
        self._stdin.write(data)
        await self._stdin.drain()

    async def receive(self) -> bytes:
        return await self._stdout.read(1 << 20)

    async def complaint(self) -> str:
        return (await self._stderr.read()).decode(errors="replace")

    async def destroy(self) -> None:
        """The kernel empties a process namespace before its first process counts as dead; bubblewrap waits for that."""
        if self._launcher.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self._first_pid, signal.SIGKILL)
        self._stdin.close()
        await self._launcher.communicate()


def _options(profile: Profile) -> list[str]:
    options = ["--unshare-ipc", "--unshare-pid", "--unshare-net", "--unshare-uts", "--unshare-cgroup-try"]
    options += ["--hostname", "worker", "--as-pid-1", "--new-session", "--cap-drop", "ALL"]
    if os.getuid() == 0:
        # In a user namespace, root would stay root to the host. The worker's first act is to use these and lose them.
        options += ["--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID"]
    else:
        options += ["--unshare-user", "--disable-userns"]
    options += ["--proc", "/proc", "--dev", "/dev"]
    for folder, size in (("/dev/shm", SHARED_MEMORY_BYTES), ("/tmp", profile.disk_bytes)):
        options += ["--perms", "1777", "--size", str(size), "--tmpfs", folder]
    prefixes = _prefixes(profile.image)
    shown = [*map(Path, SYSTEM), *(prefix / part for prefix in prefixes for part in PREFIX_PARTS)]
    shown += [prefix / "share" for prefix in prefixes[:-2]]
    for path in filter(Path.exists, dict.fromkeys(shown)):
        for parent in reversed(path.parents[:-1]):
            options += ["--dir", str(parent)]
        options += ["--ro-bind", str(path), str(path)]
    search_path = ":".join([*(str(prefix / "bin") for prefix in prefixes), "/usr/local/bin", "/usr/bin", "/bin"])
    for name, value in {**ENVIRONMENT, "PATH": search_path}.items():
        options += ["--setenv", name, value]
    return [*options, "--remount-ro", "/dev", "--remount-ro", "/", "--chdir", "/tmp"]


def _prefixes(image: str) -> list[Path]:
    """An image that is an absolute path is an installation prefix, such as a solver's."""
    return [*([Path(image)] if image.startswith("/") else []), Path(sys.prefix), Path(sys.base_prefix)]


def _describe(image: str) -> Isolation:
    if image.startswith("/") and not Path(image, "bin").is_dir():
        raise NoSandbox(f"The solver image {image} is not a folder with `bin` in it.")
    packages = sorted(path.name for path in Path(sysconfig.get_path("purelib")).glob("*.dist-info"))
    digest = sha256(json.dumps([image, sys.version, packages]).encode())
    return Isolation(sandbox="bubblewrap", image_sha256=digest, enforcement=ENFORCEMENT)
