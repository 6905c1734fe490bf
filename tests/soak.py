"""`make soak`: kills investigations at random moments, and checks that nothing is lost, repeated or overspent."""

import asyncio
import contextlib
import multiprocessing
import random
import sys
import tempfile
from collections import Counter
from importlib import import_module
from pathlib import Path
from time import monotonic

from isaes.investigation import loop
from isaes_protos.investigation.v1.investigation_pb2 import Investigation
from tests.support.commands import query
from tests.support.lab import open_lab
from tests.support.recovery import SteadyModel, check_accounts, entries, receipts
from tests.support.runs import healthy_run

KILLS = 200
KILLS_A_JOB = 2
"""A third at one step would rightly wait for a retry."""
BUDGETS = {"max_provider_calls": 3 + KILLS_A_JOB, "max_tool_calls": 20}
FORK = multiprocessing.get_context("fork")


def main(seed):
    chance, tally, began = random.Random(seed), Counter(), monotonic()
    with tempfile.TemporaryDirectory() as scratch:
        seconds = {}
        for share in (False, True, False, True):
            _, seconds[share], modules = Job(Path(tempfile.mkdtemp(dir=scratch)), share).work()
            # Forks of a parent that has imported everything start at once.
            for name in modules:
                with contextlib.suppress(ImportError):
                    import_module(name)
        while tally["kills"] < KILLS:
            share = chance.random() < 0.7
            with tempfile.TemporaryDirectory(dir=scratch) as folder:
                Job(Path(folder), share).survive(chance, seconds[share], tally)
            print(tally["kills"], "kills survived", end="\r", flush=True)
    print(f"seed {seed}, {monotonic() - began:.0f} s:", ", ".join(f"{count} {what}" for what, count in tally.items()))


class Job:
    def __init__(self, folder, share):
        self.run, self.home, self.effects = healthy_run(folder / "run"), folder / "home", folder / "effects"
        self.share = share
        self.effects.touch()

    def survive(self, chance, seconds, tally):
        kills, retry = 0, False
        while True:
            before, seen = self.journal(), len(self.effects.read_text().split())
            delay = chance.uniform(0, seconds) if kills < KILLS_A_JOB and tally["kills"] < KILLS else None
            # One kill in five is timed from the start of the process, to fall in migration and import too.
            outcome = self.work(delay, from_start=chance.random() < 0.2, retry=retry)
            journal, effects = self.journal(), self.effects.read_text().split()
            assert journal[: len(before)] == before, "an entry was lost"
            assert not set(effects[seen:]) & set(map(str, receipts(before))), "a completed call was repeated"
            kinds = Counter(entry.kind for entry in journal)
            assert effects.count("asked") <= kinds["asked"], "a request was not charged"
            if outcome is None:
                kills += 1
                tally["kills"] += 1
                tally[f"after `{journal[-1].kind}`" if journal else "before the journal"] += 1
                continue
            check_accounts(outcome[0], journal)
            if outcome[0].status == "completed":
                assert query("PRAGMA integrity_check", self.home) == [("ok",)]
                tally["jobs completed"] += 1
                return
            assert outcome[0].stop_reason == "uncertain_request", outcome[0].next_step
            assert kinds["asked"] > kinds["replied"]
            retry = True
            tally["retries"] += 1

    def journal(self):
        if not (self.home / "isaes.db").exists() or not query(
            "SELECT 1 FROM sqlite_master WHERE name = 'journal'", self.home
        ):
            return []
        return [
            entry for (job,) in query("SELECT id FROM investigations", self.home) for entry in entries(job, self.home)
        ]

    def work(self, kill_after=None, *, from_start=False, retry=False):
        """The investigation, the seconds that it took and the modules that it needed; or None if it was killed."""
        reader, writer = FORK.Pipe(duplex=False)
        child = FORK.Process(target=lambda: asyncio.run(self._work(writer, retry)))
        child.start()
        writer.close()
        try:
            if kill_after is not None and from_start and not reader.poll(kill_after):
                return None
            reader.recv()
            began = monotonic()
            if not reader.poll(120 if kill_after is None else kill_after):
                assert kill_after is not None, "the investigation hangs"
                return None
            investigation, modules = reader.recv()
            return Investigation.FromString(investigation), monotonic() - began, modules
        finally:
            child.kill()
            child.join()

    async def _work(self, parent, retry):
        def record(effect):
            with self.effects.open("a") as file:
                print(effect, file=file)

        run_tool = loop.run_tool
        loop.run_tool = lambda case, call: record(case.step) or run_tool(case, call)
        model = SteadyModel(lambda: record("asked") or asyncio.sleep(0.02))
        async with open_lab(model, home=self.home) as lab:
            job = await lab.enqueue(self.run, share_with_provider=self.share, budgets=BUDGETS)
            parent.send("queued")
            if retry and job.status == "blocked":
                await lab.do("retry", job)
            parent.send(((await lab.do("process", job)).SerializeToString(), list(sys.modules)))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else random.randrange(10**6))
