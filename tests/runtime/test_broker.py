"""Events over a real NATS server."""

import asyncio
import itertools
import time
from contextlib import asynccontextmanager
from urllib.parse import quote

import pytest
from sqlalchemy import select

from isaes.runtime import broker
from isaes.runtime.events import Dispatcher, emit, outbox
from isaes.runtime.records import open_records
from isaes.runtime.settings import Settings
from isaes.sdk.errors import BadInput
from isaes_protos.common.v1.common_pb2 import Actor
from isaes_protos.workflow.v1.workflow_pb2 import RunCompleted
from tests.support.cluster import free_port, process, until

pytestmark = pytest.mark.anyio


@pytest.fixture
def database():
    with open_records(Settings()) as (opened, _):
        yield opened


async def announce(database, project, count=1):
    runs, actor = [f"{project}-{number}" for number in range(count)], Actor(project=project)
    await database.write(lambda connection: [emit(connection, RunCompleted(run_id=run), actor, run) for run in runs])


async def waiting(database):
    return await database.read(lambda connection: connection.execute(select(outbox)).all())


@asynccontextmanager
async def replica(url, database, handler, at_once=1):
    dispatcher = Dispatcher(database, {RunCompleted: handler})
    task = asyncio.create_task(broker.exchange_events(url, database, dispatcher, at_once))
    try:
        yield task
    finally:
        task.cancel()
        await asyncio.wait([task])


async def test_events_are_handled_side_by_side_up_to_the_bound(nats_url, database):
    begun, go_on = [], asyncio.Event()

    async def handle(event, actor):
        begun.append(event.run_id)
        await go_on.wait()

    await announce(database, "a", 7)
    async with replica(nats_url, database, handle, at_once=3):
        await until(lambda: len(begun) >= 3)
        await asyncio.sleep(0.3)
        assert len(begun) == 3
        go_on.set()
        await until(lambda: len(begun) == 7)
    assert len(set(begun)) == 7
    assert not await waiting(database)


async def test_a_backlog_does_not_hold_up_another_project(nats_url, database, monkeypatch):
    monkeypatch.setattr(broker, "OWNER_SHARE", 4)
    order = []

    async def handle(event, actor):
        order.append(actor.project)
        if len(order) == 1:
            await announce(database, "small")

    await announce(database, "large", 40)
    async with replica(nats_url, database, handle):
        await until(lambda: "small" in order)
    assert order.index("small") <= 8


async def test_a_failing_event_backs_off_and_holds_up_no_other(nats_url, database, monkeypatch):
    monkeypatch.setattr(broker, "OWNER_SHARE", 1)
    tries, others = [], []

    async def handle(event, actor):
        (tries if event.run_id == "a-0" else others).append(time.time())
        if event.run_id == "a-0" and len(tries) < 3:
            raise RuntimeError

    await announce(database, "a", 3)
    async with replica(nats_url, database, handle):
        await until(lambda: len(tries) == 3)
    first, second = (later - earlier for earlier, later in itertools.pairwise(tries))
    assert first >= 1
    assert second >= 2
    assert max(others) < tries[1]
    assert not await waiting(database)


async def test_a_slow_event_stays_with_its_replica_and_is_finished_on_stopping(nats_url, database, monkeypatch):
    monkeypatch.setattr(broker, "ACK_SECONDS", 1.5)
    monkeypatch.setattr(broker, "REPUBLISH_SECONDS", 1.5)
    begun, go_on = [], asyncio.Event()

    async def handle(event, actor):
        begun.append(event.run_id)
        await go_on.wait()

    await announce(database, "a")
    async with replica(nats_url, database, handle), replica(nats_url, database, handle):
        await until(lambda: begun)
        await asyncio.sleep(2.5)
        asyncio.get_running_loop().call_later(0.2, go_on.set)
    assert begun == ["a-0"]
    assert not await waiting(database)


@pytest.mark.parametrize("user", ["isaes", ""])
async def test_a_server_that_asks_for_credentials(user, program, database, tmp_path, caplog):
    port, secret, handled = free_port(), "p@ss/w:rd", []
    login = ["--user", user, "--pass", secret] if user else ["--auth", secret]
    command = [program("nats-server", "nats-server"), "-js", "-a", "127.0.0.1", "-p", str(port), "-sd", tmp_path]

    async def handle(event, actor):
        handled.append(event)

    def url(password):
        return f"nats://{user and user + ':'}{quote(password, safe='')}@127.0.0.1:{port}"

    await announce(database, "a")
    with process(command + login, tmp_path / "log"):
        async with replica(url("mistaken"), database, handle):
            await until(lambda: "Authorization Violation" in caplog.text)
        assert not handled
        async with replica(url(secret), database, handle):
            await until(lambda: handled)
    assert "mistaken" not in caplog.text


async def test_a_malformed_address_is_refused_without_being_quoted(database):
    with pytest.raises(BadInput, match="must be nats://") as refusal:
        await broker.exchange_events("nats://u:hu/sh@127.0.0.1", database, Dispatcher(database, {RunCompleted: 0}), 1)
    assert "hu/sh" not in str(refusal.value)
