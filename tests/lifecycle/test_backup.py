import asyncio
import json
import random
import zipfile

import pytest

from isaes.lifecycle import backup
from isaes.runtime.settings import Settings
from isaes.sdk.errors import BadInput
from tests.lifecycle.test_deletion import delete, home, imported, stored, sweep
from tests.support.commands import isaes, query
from tests.support.lab import open_lab
from tests.support.runs import healthy_run


def everything(folder):
    tables = [name for (name,) in query("SELECT name FROM sqlite_master WHERE type = 'table'", folder)]
    rows = {name: set(query(f'SELECT * FROM "{name}"', folder)) for name in tables}
    return rows, {file.name: file.read_bytes() for file in folder.glob("blobs/*/*/*")}


def test_the_commands_back_up_restore_archive_and_delete(tmp_path):
    file, new = tmp_path / "backup.zip", tmp_path / "new"
    isaes("investigate", healthy_run(tmp_path / "run"), "--formats", "json", "--out", tmp_path / "out")
    assert isaes("backup", file).returncode == 0
    assert file.stat().st_mode & 0o077 == 0
    assert "already exists" in isaes("backup", file).stderr
    assert "overwrites nothing" in isaes("restore", file).stderr
    assert isaes("restore", file, PF_ISAES_HOME=str(new)).returncode == 0
    assert everything(new) == everything(home())

    [(found, run)] = query("SELECT id, run_id FROM investigations")
    assert found in isaes("dependents", run).stdout
    assert "archived" in isaes("archive", found).stdout
    assert json.loads(isaes("list", "--json").stdout) == []
    assert found in isaes("list", "--archived").stdout
    assert f"{found} depends on it" in " ".join(isaes("delete", run).stderr.split())
    assert "Erased" in isaes("delete", run, "--cascade").stdout
    assert stored() == set()


@pytest.mark.anyio
async def test_a_deletion_during_a_backup_takes_nothing_from_it(tmp_path, monkeypatch):
    loop, add_blobs = asyncio.get_running_loop(), backup._add_blobs
    async with open_lab() as lab:
        run, before = await imported(lab, healthy_run(tmp_path / "run")), stored()

        def after_a_deletion(*arguments):
            assert asyncio.run_coroutine_threadsafe(delete(lab, run.id), loop).result().waiting_files == len(before)
            add_blobs(*arguments)

        monkeypatch.setattr(backup, "_add_blobs", after_a_deletion)
        await backup.back_up(lab.services.runtime.database, lab.services.runtime.blobs, tmp_path / "backup.zip")
        await sweep(lab)
    await backup.restore(tmp_path / "backup.zip", Settings(home=tmp_path / "new"))
    assert (stored(), set(everything(tmp_path / "new")[1])) == (set(), before)
    assert query("SELECT id FROM runs", tmp_path / "new") == [(run.id,)]


@pytest.mark.anyio
async def test_a_damaged_backup_is_refused_or_restores_the_very_same(tmp_path):
    file, damaged, rng = tmp_path / "backup.zip", tmp_path / "damaged.zip", random.Random(0)
    async with open_lab() as lab:
        await imported(lab, healthy_run(tmp_path / "run"))
        contents = await backup.back_up(lab.services.runtime.database, lab.services.runtime.blobs, file)
    sound = file.read_bytes()

    def rewritten(changed, content):
        with zipfile.ZipFile(file) as old, zipfile.ZipFile(damaged, "w") as new:
            for name in old.namelist():
                if (data := content if name == changed else old.read(name)) is not None:
                    new.writestr(name, data)
        return damaged.read_bytes()

    first_blob = "blobs/{}/{}".format(*contents.blobs[0])
    variants = [b"", sound[:-30], rewritten(first_blob, b"x"), rewritten(first_blob, None)]
    variants += [rewritten("tables/runs.jsonl", b"\n")]
    for variant in variants:
        damaged.write_bytes(variant)
        with pytest.raises(BadInput, match="Nothing was restored"):
            await backup.restore(damaged, Settings(home=tmp_path / "new"))
        assert not (tmp_path / "new").exists()
    for at in rng.sample(range(len(sound)), 30):
        damaged.write_bytes(sound[:at] + bytes([sound[at] ^ 0x55]) + sound[at + 1 :])
        try:
            await backup.restore(damaged, Settings(home=tmp_path / str(at)))
        except BadInput:
            continue
        assert everything(tmp_path / str(at)) == everything(home())
