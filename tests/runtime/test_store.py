import socket
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from isaes.runtime import home as home_module
from isaes.runtime.database import metadata
from isaes.runtime.home import Home
from isaes.runtime.idempotency import once
from isaes.runtime.settings import load_settings
from isaes.sdk.errors import BadInput, NotFound, StorageFailure
from isaes_protos.common.v1.common_pb2 import Artifact
from tests.support.lab import open_lab

pytestmark = pytest.mark.anyio


async def test_the_migrations_build_the_tables_that_the_code_uses():
    async with open_lab() as lab:
        database = lab.services.runtime.database
        assert await database.read(lambda db: compare_metadata(MigrationContext.configure(db), metadata)) == []


async def test_a_damaged_blob_is_noticed():
    async with open_lab() as lab:
        blobs = lab.services.runtime.blobs
        [digest] = await blobs.put("local", [b"evidence"])
        assert blobs.read("local", digest) == b"evidence"
        with pytest.raises(StorageFailure):
            blobs.read("other", digest)
        with pytest.raises(NotFound):
            blobs.read("local", "../isaes.db")
        blobs.path("local", digest).write_bytes(b"tampered")
        with pytest.raises(StorageFailure, match="damaged"):
            blobs.read("local", digest)


async def test_a_repeated_key_returns_the_first_result():
    results = iter("abc")

    async def work():
        return Artifact(name=next(results)), []

    async with open_lab() as lab:
        database = lab.services.runtime.database
        assert [(await once(database, "local", key, Artifact, work)).name for key in ("1", "1", "2")] == ["a", "a", "b"]


def test_a_second_host_is_refused_only_while_a_network_home_is_in_use(tmp_path, monkeypatch):
    assert not home_module.on_network_filesystem(tmp_path)
    monkeypatch.setattr(home_module, "on_network_filesystem", lambda folder: True)
    with closing(Home(tmp_path).open_database()):
        monkeypatch.setattr(socket, "gethostname", lambda: "another-node")
        with pytest.raises(BadInput, match="network filesystem"):
            Home(tmp_path).open_database()
    Home(tmp_path).open_database().close()


def test_settings_can_be_in_a_file_and_the_environment_wins(tmp_path, monkeypatch):
    (tmp_path / "settings.env").write_text("\ufeffPF_AI_MODEL=filed\r\nPF_AI_PROVIDER=filed\r\n")
    monkeypatch.setenv("PF_ISAES_HOME", str(tmp_path))
    monkeypatch.setenv("PF_AI_PROVIDER", "exported")
    assert (load_settings().model, load_settings().provider) == ("filed", "exported")
    monkeypatch.setenv("PF_ISAES_SEGMENT_ROUNDS", "1")
    with pytest.raises(BadInput, match="segment_rounds"):
        load_settings()
