import io
import json
import sys

import numpy as np
import pytest

from isaes.cli.wiring import open_runtime
from isaes.executor.examining.answer import read_answer, write_answer
from isaes.executor.examining.placement import perform
from isaes.executor.examining.tasks import Analyse, Examine
from isaes.executor.parquet import to_parquet
from isaes.executor.pool import Pool
from isaes.runtime.channel import InProcessChannel
from isaes.runtime.settings import load_settings
from isaes.sdk.errors import BadInput, NoSandbox
from isaes.sdk.expectation import Expectation
from isaes.sdk.reading import RetainedFile
from isaes.sdk.run import Manifest, View
from tests.support.runs import healthy_run, noisy, write_csv

pytestmark = pytest.mark.anyio

FRAGILE = """
import ctypes, mmap
from isaes.sdk.hooks import hookimpl
from isaes.sdk.reader import Reader

def read(file, folder):
    if file.name == "segfault.fragile":
        ctypes.string_at(0)
    hoard = []
    while file.name == "memory.fragile":
        hoard.append(mmap.mmap(-1, 1 << 24))
        hoard[-1].write(bytes(1 << 24))
    while True:
        pass

@hookimpl
def isaes_readers():
    return [Reader("fragile", lambda file: file.name.endswith(".fragile"), read, priority=1000)]
"""


async def performed(make_task, *, hosted):
    with open_runtime(load_settings().model_copy(update={"hosted": hosted}), InProcessChannel()) as runtime:
        pool = Pool(runtime.plugins.sandboxes, runtime.settings.sandbox, 1)
        try:
            return await perform(await make_task(runtime.blobs), runtime, pool, "lab")
        finally:
            await pool.aclose()


def examining(folder, config=""):
    async def task(blobs):
        contents = {each.relative_to(folder).as_posix(): each.read_bytes() for each in sorted(folder.rglob("*.*"))}
        digests = await blobs.put("lab", contents.values())
        files = [
            RetainedFile(file=name, size=len(contents[name]), sha256=digest)
            for name, digest in zip(contents, digests, strict=True)
        ]
        return Examine(
            manifest=Manifest(name="run", question=None, config=config, files=files, skipped=()), receipt=None
        )

    return task


async def test_a_run_is_examined_and_analysed_the_same_either_way(tmp_path, each_sandbox):
    write_csv(tmp_path / "samples.csv", time=np.arange(2000), pressure=noisy())
    (tmp_path / "test.csv").write_text("name,x\né,1\nb,nan\nc,3\n")
    task = examining(tmp_path, '[datasets."test.csv"]\nrole = "holdout"\n[datasets."samples.csv"]\nrole = "analysis"')
    here, there = await performed(task, hosted=False), await performed(task, hosted=True)
    assert len(there.examinations) == 2
    assert [each.canonical() for each in there.examinations] == [each.canonical() for each in here.examinations]
    assert list(map(to_parquet, there.tables[0])) == list(map(to_parquet, here.tables[0]))

    async def analysing(blobs):
        examination, table = await blobs.put("lab", [here.examinations[1].canonical(), to_parquet(here.tables[1][0])])
        wanted = Expectation(
            kind="stationary", dataset="samples.csv", parameters={"column": "pressure"}, origin="declared"
        )
        view = View(examination_sha256=examination, tables={"samples.csv": table})
        return Analyse(view=view, expectation=wanted, analysis_id="A9", prerequisites=())

    analysis = (await performed(analysing, hosted=True)).analysis
    assert (analysis.status, analysis) == ("completed", (await performed(analysing, hosted=False)).analysis)


async def test_a_file_that_crashes_its_reader_is_skipped_and_the_rest_go_on(tmp_path, bubblewrap, monkeypatch):
    record = tmp_path / "site" / "fragile-1.dist-info"
    record.mkdir(parents=True)
    (record / "METADATA").write_text("Name: fragile\nVersion: 1\n")
    (record / "entry_points.txt").write_text("[isaes]\nfragile = fragile_reader\n")
    (record.parent / "fragile_reader.py").write_text(FRAGILE)
    monkeypatch.setattr(sys, "path", [str(record.parent), *sys.path])
    monkeypatch.setenv("PF_ISAES_READER_SECONDS", "3")
    monkeypatch.setenv("PF_ISAES_SANDBOX_MEMORY_MIB", "512")
    run = healthy_run(tmp_path / "run")
    for name in ("segfault", "hang", "memory"):
        (run / f"{name}.fragile").write_text(json.dumps(name))
    [examination] = (await performed(examining(run), hosted=True)).examinations
    assert examination.verdict == "healthy"
    assert {each.file: each.reason for each in examination.skipped} == {
        "hang.fragile": "its reader did not finish within 3 s",
        "memory.fragile": "its reader needed more than 512 MiB of memory",
        "segfault.fragile": "its reader crashed (Segmentation fault)",
    }


async def test_a_refusal_arrives_as_it_was_worded(tmp_path, bubblewrap):
    with pytest.raises(BadInput, match="declares dataset 'absent"):
        await performed(examining(healthy_run(tmp_path / "run"), '[datasets."absent.csv"]'), hosted=True)


async def test_without_a_sandbox_nothing_is_read(tmp_path, monkeypatch):
    monkeypatch.setenv("PF_ISAES_SANDBOX", "bubblewrap")
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(NoSandbox, match="apt-get install bubblewrap"):
        await performed(examining(healthy_run(tmp_path / "run")), hosted=True)


async def test_values_that_do_not_fit_their_datasets_are_refused(tmp_path):
    values = io.BytesIO()
    answer = write_answer(await performed(examining(healthy_run(tmp_path / "run")), hosted=False), values)
    for damaged in (b"", values.getvalue()[:-8], values.getvalue() + b"n", b"n" + b"\xff" * 8):
        with pytest.raises(ValueError, match=r"dataset|JSON"):
            read_answer(answer, damaged)
