import json
import os
import random

import pytest

from isaes.lifecycle.backup import back_up, restore
from isaes.runtime.blobs import key
from isaes.runtime.settings import Settings
from isaes.sdk.errors import StorageFailure
from tests.lifecycle.test_deletion import delete, home, imported, stored
from tests.support.commands import query
from tests.support.lab import open_lab
from tests.support.runs import healthy_run

pytestmark = [pytest.mark.anyio, pytest.mark.xdist_group("s3")]


def objects(bucket):
    from obstore.store import S3Store

    store = S3Store(**bucket, client_options={"allow_http": True})
    return {each["path"]: bytes(store.get(each["path"]).bytes()) for each in store.list().collect()}


async def test_a_project_keeps_its_evidence_in_its_own_bucket_with_a_manifest(tmp_path, s3_bucket):
    own, shared = s3_bucket(), s3_bucket()
    settings = {"bucket": shared, "project_buckets": {"local": own}}
    async with open_lab(**settings) as lab:
        done = await lab.investigate(healthy_run(tmp_path / "run"))
        assert (await lab.report(done))["status"] == "completed"
        await back_up(lab.services.runtime.database, lab.services.runtime.blobs, tmp_path / "backup.zip")
    held = objects(own)
    listed = json.loads(held.pop("local/manifest.json"))["objects"].values()
    assert {each["key"]: each["size"] for each in listed} == {name: len(data) for name, data in held.items()}
    assert all(each["needed_by"] for each in listed)
    assert (stored(), objects(shared)) == (set(), {})

    await restore(tmp_path / "backup.zip", Settings(home=tmp_path / "restored", bucket=shared))
    assert objects(shared) == held

    for unreachable in ({}, {"project_buckets": {"local": own | {"secret_access_key": "wrong"}}}):
        async with open_lab(**unreachable) as lab:
            with pytest.raises(StorageFailure, match="the bucket evidence"):
                await delete(lab, done.id)
    assert query("SELECT id FROM investigations") == [(done.id,)]

    async with open_lab(**settings) as lab:
        await delete(lab, done.workflow_id, cascade=True)
    assert [json.loads(each)["objects"] for each in objects(own).values()] == [{}]
    assert list(home().glob("cache/*/*/*")) == []


async def test_evidence_from_before_the_bucket_stays_readable_and_can_be_deleted(tmp_path, s3_bucket):
    async with open_lab() as lab:
        run = await imported(lab, healthy_run(tmp_path))
    async with open_lab(bucket=s3_bucket()) as lab:
        assert lab.services.runtime.blobs.read("local", run.manifest_sha256)
        await delete(lab, run.id)
    assert stored() == set()


@pytest.mark.parametrize("place", ["folder", "bucket"])
async def test_a_blob_streams_and_a_damaged_one_never_arrives_whole(place, request, tmp_path):
    content = random.Random(0).randbytes(12 << 20)
    async with open_lab(bucket=request.getfixturevalue("s3_bucket")() if place == "bucket" else None) as lab:
        blobs = lab.services.runtime.blobs
        digest, empty = await blobs.put("local", [content, b""])
        chunks = [chunk async for chunk in blobs.stream("local", digest)]
        assert (b"".join(chunks), len(chunks), blobs.path("local", empty).read_bytes()) == (content, 12, b"")

        (tmp_path / "damaged").write_bytes(content[::-1])
        blobs.stores("local")[0].erase([key("local", digest)])
        blobs.stores("local")[0].put({key("local", digest): tmp_path / "damaged"})
        arrived = []
        with pytest.raises(StorageFailure, match="damaged"):
            arrived.extend(blobs.chunks("local", digest))
        assert len(arrived) == 11


async def test_the_cache_drops_what_was_used_longest_ago(s3_bucket):
    async with open_lab(bucket=s3_bucket(), blob_cache_mib=2) as lab:
        blobs, paths = lab.services.runtime.blobs, []
        for age, digest in enumerate(await blobs.put("local", [bytes([n]) * (1 << 20) for n in range(3)])):
            paths.append(blobs.path("local", digest))
            os.utime(paths[-1], (age, age))
        assert [path.exists() for path in paths] == [False, True, True]
