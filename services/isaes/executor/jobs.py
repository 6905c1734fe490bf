"""One job in one worker. Whatever comes back is untrusted: bounded, and parsed only as data."""

import asyncio
import io
import json
import tarfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Literal

from pydantic import Field

from isaes.sdk.errors import BadInput
from isaes.sdk.record import Record
from isaes.sdk.sandbox import Isolation, Profile, Worker

GRACE_SECONDS = 5
TAR_OVERHEAD_BYTES = 24 << 20
"""Headers and padding for the most files that a worker sends, and its logs."""

Ending = Literal["completed", "error", "time", "memory", "processes", "disk", "output", "link", "lost"]


@dataclass(frozen=True)
class Job:
    """Runs `command` or else `code["main.py"]`, in a working folder that holds `inputs`."""

    profile: Profile
    seconds: float
    output_bytes: int
    inputs: Mapping[str, bytes] = field(default_factory=dict)
    code: Mapping[str, bytes] = field(default_factory=dict)
    command: Sequence[str] = ()


class Outcome(Record):
    """The worker's own account."""

    ending: Ending
    detail: str = Field("", max_length=5000)
    exit_code: int | None = Field(None, ge=-255, le=255)
    stdout: str = Field("", max_length=1 << 16)
    stderr: str = Field("", max_length=1 << 16)
    seconds: float = 0
    versions: dict[str, str] = Field({}, max_length=100)


@dataclass(frozen=True)
class Result:
    job: Job
    isolation: Isolation
    outcome: Outcome
    files: Mapping[str, bytes]
    """What the job made or changed in its working folder, also where it then failed."""

    @property
    def failure(self) -> str | None:
        """One sentence, or None if the job completed."""
        job, profile, outcome = self.job, self.job.profile, self.outcome
        return {
            "completed": None,
            "error": outcome.detail or f"The program ended with exit code {outcome.exit_code}.",
            "time": f"The program was stopped at its time limit of {job.seconds:g} s.",
            "memory": f"The program was stopped at its memory limit of {_size(profile.memory_bytes)}.",
            "processes": f"The program was stopped at its limit of {profile.processes} processes.",
            "disk": f"The program filled its disk limit of {_size(profile.disk_bytes)}.",
            "output": f"The program's output is over the limit of {_size(job.output_bytes)} or 10,000 files.",
            "link": f"The program left {outcome.detail!r}, which is a link or other special file.",
            "lost": "The worker died or gave no valid answer.",
        }[outcome.ending]

    @property
    def limits(self) -> dict[str, str]:
        """Each limit and how it was enforced."""
        job, profile, how = self.job, self.job.profile, self.isolation.enforcement
        return {
            "time": f"{job.seconds:g} s: the worker's timer, and ISAES's own outside the sandbox",
            "memory": f"{_size(profile.memory_bytes)}: {how['memory']}",
            "processes": f"{profile.processes}: {how['processes']}",
            "disk": f"{_size(profile.disk_bytes)}: {how['disk']}",
            "output": f"{_size(job.output_bytes)}: counted by ISAES outside the sandbox",
        }


def pack(job: Job) -> bytes:
    order = {"command": list(job.command), "seconds": job.seconds, "output_bytes": job.output_bytes}
    files = {"job.json": json.dumps(order).encode()}
    files |= {f"work/{name}": content for name, content in job.inputs.items()}
    files |= {f"code/{name}": content for name, content in job.code.items()}
    if sum(map(len, files.values())) > job.profile.disk_bytes:
        raise BadInput(f"The job's inputs do not fit in the sandbox's disk limit of {_size(job.profile.disk_bytes)}.")
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return buffer.tell().to_bytes(8, "big") + buffer.getbuffer()


async def exchange(worker: Worker, job: Job, packed: bytes) -> tuple[Outcome, dict[str, bytes]]:
    try:
        async with asyncio.timeout(job.seconds + GRACE_SECONDS):
            await worker.send(packed)
            answer = await _answer(worker, job.output_bytes + TAR_OVERHEAD_BYTES)
        return await asyncio.to_thread(_unpack, answer, job.output_bytes)
    except TimeoutError:
        return Outcome(ending="time", seconds=job.seconds), {}
    except (OSError, EOFError, ValueError, KeyError, tarfile.TarError):
        return Outcome(ending="lost"), {}


async def _answer(worker: Worker, limit: int) -> bytes:
    received, size = bytearray(), 0
    while len(received) < 8 + size:
        if not (piece := await worker.receive()):
            raise EOFError
        received += piece
        size = int.from_bytes(received[:8], "big") if len(received) >= 8 else 0
        if size > limit:
            raise ValueError(size)
    return bytes(memoryview(received)[8 : 8 + size])


def _unpack(answer: bytes, limit: int) -> tuple[Outcome, dict[str, bytes]]:
    """Nothing is extracted to disk, and no link is followed."""
    files: dict[str, bytes] = {}
    with tarfile.open(fileobj=io.BytesIO(answer), mode="r:") as archive:
        for member in archive:
            path = PurePosixPath(member.name)
            if member.type != tarfile.REGTYPE or member.sparse is not None or ".." in path.parts:
                raise ValueError(member.name)
            # A name that is not text fails to encode.
            files[str(path).encode().decode()] = answer[member.offset_data : member.offset_data + member.size]
    outcome = Outcome.model_validate_json(files["outcome.json"])
    made = {name.removeprefix("work/"): content for name, content in files.items() if name.startswith("work/")}
    return (Outcome(ending="output"), {}) if sum(map(len, made.values())) > limit else (outcome, made)


def _size(count: int) -> str:
    return f"{count / 2**20:,.4g} MiB" if count < 2**30 else f"{count / 2**30:.4g} GiB"
