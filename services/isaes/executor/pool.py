"""Single-use workers, started ahead of need. Work that has no sandbox is refused; it never runs on the host."""

import asyncio
import logging
from collections.abc import Coroutine, Mapping
from typing import Any

from isaes.executor.inside import source
from isaes.executor.jobs import Job, Result, exchange, pack
from isaes.sdk.errors import NoSandbox
from isaes.sdk.sandbox import Isolation, Profile, Sandbox, SandboxKind, Worker

READY = b"ready\n"
START_SECONDS = 120
LISTEN_SECONDS = 0.001
MAX_SPARE_PROFILES = 6

log = logging.getLogger(__name__)

Ready = tuple[Worker, Isolation]


class Pool:
    def __init__(self, kinds: Mapping[str, SandboxKind], choice: str, concurrency: int) -> None:
        self._kinds = kinds
        self._choice = choice
        self._slots = asyncio.Semaphore(concurrency)
        self._sandboxes: dict[str, Sandbox] = {}
        self._chosen: dict[str, Sandbox] = {}
        self._spares: dict[Profile, asyncio.Task[Ready]] = {}
        self._chores: set[asyncio.Task[None]] = set()
        self._closed = False

    async def run(self, job: Job) -> Result:
        """Raises NoSandbox with the remedy. A job that fails is a Result like any other."""
        packed = await asyncio.to_thread(pack, job)
        await self._slots.acquire()
        starting = asyncio.create_task(self._take(self._spares.pop(job.profile, None), job.profile))
        clean = False
        try:
            worker, isolation = await asyncio.shield(starting)
            outcome, files = await exchange(worker, job, packed)
            clean = outcome.ending == "completed"
            return Result(job, isolation, outcome, files)
        finally:
            retiring = self._chore(self._retire(starting, job.profile))
            if not clean:
                await asyncio.shield(retiring)

    def prepare(self, profile: Profile) -> None:
        """Starts a worker for the next job of this profile, unless one is waiting."""
        if profile not in self._spares and not self._closed:
            if len(self._spares) >= MAX_SPARE_PROFILES:
                self._chore(_destroy(self._spares.pop(next(iter(self._spares)))))
            self._spares[profile] = spare = asyncio.create_task(self._start(profile))
            spare.add_done_callback(lambda _: self._drop_if_failed(profile, spare))

    async def ready(self, profile: Profile) -> Isolation:
        """Waits until a worker of this profile has really started. Raises NoSandbox."""
        self.prepare(profile)
        return (await asyncio.shield(self._spares[profile]))[1]

    async def aclose(self) -> None:
        self._closed = True
        spares, self._spares = list(self._spares.values()), {}
        for spare in spares:
            spare.cancel()
        await asyncio.gather(*map(_destroy, spares), *self._chores, return_exceptions=True)
        for sandbox in self._sandboxes.values():
            await sandbox.aclose()

    async def _take(self, spare: asyncio.Task[Ready] | None, profile: Profile) -> Ready:
        """The spare, unless it died while waiting. It was given no job, so its replacement repeats nothing."""
        if spare:
            worker, isolation = await spare
            if await _is_waiting(worker):
                return worker, isolation
            try:
                await worker.destroy()
            except NoSandbox:
                self._chore(_destroy(spare))
                raise
        return await self._start(profile)

    async def _retire(self, starting: asyncio.Task[Ready], profile: Profile) -> None:
        """The slot is free, and a replacement starts, only once the worker is confirmed gone."""
        started = await _destroy(starting)
        self._slots.release()
        if started:
            self.prepare(profile)

    async def _start(self, profile: Profile) -> Ready:
        if profile.image in self._chosen:
            return await _launch(self._chosen[profile.image], profile)
        reasons = []
        for kind in self._candidates():
            if kind.name not in self._sandboxes:
                self._sandboxes[kind.name] = kind.create()
            try:
                ready = await _launch(self._sandboxes[kind.name], profile)
            except NoSandbox as error:
                reasons.append(str(error))
            else:
                self._chosen[profile.image] = self._sandboxes[kind.name]
                return ready
        raise NoSandbox(f"No sandbox is available. {' '.join(reasons)}")

    def _candidates(self) -> list[SandboxKind]:
        if self._choice == "auto":
            ranked = [kind for kind in self._kinds.values() if kind.preference is not None]
            return sorted(ranked, key=lambda kind: kind.preference or 0)
        if self._choice not in self._kinds:
            raise NoSandbox(f"PF_ISAES_SANDBOX is {self._choice!r}; the choices are auto, {', '.join(self._kinds)}.")
        return [self._kinds[self._choice]]

    def _drop_if_failed(self, profile: Profile, spare: asyncio.Task[Ready]) -> None:
        if not spare.cancelled() and spare.exception() and self._spares.get(profile) is spare:
            del self._spares[profile]

    def _chore(self, work: Coroutine[Any, Any, Any]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._chores.add(task)
        task.add_done_callback(self._chores.discard)
        return task


async def _launch(sandbox: Sandbox, profile: Profile) -> Ready:
    isolation = await sandbox.inspect(profile.image)
    arguments = ["-I", "-B", "-c", source("supervisor.py").decode(), profile.model_dump_json()]
    starting = asyncio.ensure_future(sandbox.start(profile, arguments))
    greeting = b""
    try:
        async with asyncio.timeout(START_SECONDS):
            worker = await asyncio.shield(starting)
            while len(greeting) < len(READY) and (piece := await worker.receive()):
                greeting += piece
            if greeting != READY:
                last_words = " ".join((await worker.complaint()).strip().splitlines()[-1:])
                raise NoSandbox(f"A {isolation.sandbox} worker did not start: {last_words or 'it gave no reason'}.")
    except BaseException as error:
        await (await starting).destroy()
        if isinstance(error, TimeoutError):
            raise NoSandbox(f"A {isolation.sandbox} worker did not start within {START_SECONDS} s.") from None
        raise
    return worker, isolation


async def _is_waiting(worker: Worker) -> bool:
    """A waiting worker is silent, so whatever can be read from one is its end."""
    try:
        async with asyncio.timeout(LISTEN_SECONDS):
            await worker.receive()
    except OSError as error:
        return isinstance(error, TimeoutError)
    return False


async def _destroy(starting: asyncio.Task[Ready]) -> bool:
    """Whether there was a worker. Keeps trying, since nothing may replace one that might still be running."""
    await asyncio.wait([starting])
    if starting.cancelled() or starting.exception():
        return False
    while True:
        try:
            await starting.result()[0].destroy()
        except NoSandbox as error:
            log.warning("A worker is not yet confirmed gone: %s", error)
            await asyncio.sleep(5)
        else:
            return True
