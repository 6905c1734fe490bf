"""What PostgreSQL must do just as SQLite does, with real races and a server that really goes away."""

import asyncio
import threading
from contextlib import ExitStack, suppress

import pytest
from sqlalchemy import delete, event, func, insert, select

from isaes.cli.wiring import OWNER
from isaes.policy import directory
from isaes.policy.standalone import owner_token
from isaes.policy.tables import quotas
from isaes.runtime import audit
from isaes.runtime.home import Busy
from isaes.runtime.records import open_records
from isaes.runtime.settings import Settings
from isaes.sdk.errors import BadInput, Conflict
from isaes_protos.policy.v1.policy_pb2 import Policy, SetPolicyRequest
from isaes_protos.workflow.v1.workflow_pb2 import OpenWorkflowRequest
from tests.support.commands import isaes, launch, rows_in
from tests.support.lab import open_lab
from tests.support.postgres import PROGRAMS, Databases, local_postgres
from tests.support.runs import healthy_run
from tests.support.servers import import_local_programs, in_containers

pytestmark = pytest.mark.anyio
shares_a_server = pytest.mark.xdist_group("postgres")


@pytest.fixture(scope="module")
def server(program):
    with local_postgres(program("initdb", "postgresql", PROGRAMS)) as running:
        running.database = Databases(running.url)
        yield running


@pytest.fixture
def replicas(server):
    settings = Settings(database_url=server.database())
    with ExitStack() as stack:
        yield [stack.enter_context(open_records(settings)) for _ in range(2)]


def note(connection, text="noted"):
    audit.record(connection, "test", "test", text)


def count(connection):
    return connection.scalar(select(func.count()).select_from(audit.audit_log))


@shares_a_server
async def test_a_limit_holds_and_no_writer_starves_however_many_race(replicas):
    def take_a_place(connection):
        if count(connection) >= 150:
            return False
        note(connection)
        return True

    taken = await asyncio.gather(*(database.write(take_a_place) for database, _ in replicas * 100))
    assert sum(taken) == await replicas[0][0].read(count) == 150


@shares_a_server
async def test_two_admins_cannot_remove_each_other(replicas):
    def found(connection):
        directory.add_organisation(connection, "test", "uni")
        directory.add_project(connection, "test", "lab", "uni")
        for name in "ab":
            directory.add_user(connection, "test", name * 3, "")
            directory.set_member(connection, "test", "lab", name * 3, "admin")

    both_have_looked = threading.Barrier(2, timeout=1)

    def remove(name, connection):
        directory.remove_member(connection, "test", "lab", name)
        directory.keep_an_admin(connection, "lab")
        with suppress(threading.BrokenBarrierError):
            both_have_looked.wait()

    (first, _), (second, _) = replicas
    await first.write(found)
    removals = first.write(lambda db: remove("aaa", db)), second.write(lambda db: remove("bbb", db))
    assert {type(each) for each in await asyncio.gather(*removals, return_exceptions=True)} == {type(None), Conflict}


@shares_a_server
async def test_one_of_many_saves_of_a_revision_wins(server):
    url = server.database()
    async with open_lab(database_url=url) as one, open_lab(database_url=url) as other:
        workflow = await one.peers.workflow.open_workflow(OpenWorkflowRequest(key="k", name="n"), OWNER)
        request = SetPolicyRequest(workflow_id=workflow.id, expected_revision=0, policy=Policy())
        saves = [lab.peers.policy.set_policy(request, OWNER) for lab in (one, other) * 8]
        assert sum(isinstance(each, Conflict) for each in await asyncio.gather(*saves, return_exceptions=True)) == 15


@shares_a_server
@pytest.mark.parametrize("committed", [False, True])
async def test_a_write_whose_answer_is_lost_happens_once(replicas, committed):
    database, _ = replicas[0]

    @event.listens_for(database.engine, "commit", once=True)
    def lose_the_answer(connection):
        driver = connection.connection.driver_connection
        if committed:
            driver.commit()
        driver.close()

    assert await database.write(lambda db: note(db) or count(db)) == await database.read(count) == 1
    assert database.interrupted_at > 0


@shares_a_server
async def test_writes_and_locks_outlast_a_crash_of_the_server(server, replicas):
    (database, locks), (_, other_locks) = replicas
    async with locks.lock("run"):
        writes = [asyncio.ensure_future(database.write(note)) for _ in range(300)]
        await writes[20]
        server.crash()
        server.start()
        await asyncio.gather(*writes)
        assert await database.read(count) == 300
        async with locks.lock("another"):
            for each in (locks, other_locks):
                with pytest.raises(Busy):
                    await each.lock("run").__aenter__()
    async with other_locks.lock("run"):
        pass


@shares_a_server
async def test_text_numbers_and_order_are_as_in_python(replicas):
    database, _ = replicas[0]
    names = ["a\0b", "\uffff0", "\uffff\0", "B", "a", "_c", "é", "a-b", "ab", ""]
    rows = [{"scope": "user", "name": name, "tokens": 2**62} for name in names]
    await database.write(lambda db: db.execute(insert(quotas), rows))
    named = select(quotas.c.name, quotas.c.tokens).where(quotas.c.name.in_(names)).order_by(quotas.c.name)
    found = dict(await database.read(lambda db: db.execute(named).all()))
    assert found == dict.fromkeys(names, 2**62)
    assert [name for name in found if name.isprintable()] == sorted(filter(str.isprintable, names))
    assert await database.write(lambda db: db.execute(delete(quotas).filter_by(name="a\0b")).rowcount) == 1
    endless = "".join(str(hash((number,))) for number in range(2000))
    with pytest.raises(BadInput, match="too large"):
        await database.write(lambda db: db.execute(insert(quotas).values(scope="user", name=endless)))


@shares_a_server
async def test_a_snapshot_sees_one_moment(replicas):
    (database, _), (other, _) = replicas

    def look_twice(connection):
        before = count(connection)
        asyncio.run(other.write(note))
        return before, count(connection)

    assert await database.snapshot(look_twice) == (0, 0)
    await database.scrub()


@shares_a_server
def test_migrations_may_start_together_and_a_bad_setting_is_named(server):
    url = server.database("template0")
    started = [launch("migrate", PF_ISAES_DATABASE_URL=url) for _ in range(2)]
    assert [(each.communicate()[1], each.returncode) for each in started] == [("", 0)] * 2
    for wrong in (f"{server.url}/absent", "postgres:/isaes:secret@"):
        with (
            pytest.raises(BadInput, match="PF_ISAES_DATABASE_URL") as refusal,
            open_records(Settings(database_url=wrong)),
        ):
            pass
        assert "secret" not in str(refusal.value)
    with pytest.raises(BadInput, match="PF_ISAES_TOKEN"):
        owner_token(Settings(database_url=url, token=None))


@shares_a_server
async def test_a_backup_moves_from_sqlite_to_postgresql_and_back(server, tmp_path):
    async with open_lab() as lab:
        done = await lab.investigate(healthy_run(tmp_path / "run"))
        expected = await lab.report(done)
    url, there, back = server.database(), tmp_path / "there.zip", tmp_path / "back.zip"
    on_postgres = {"PF_ISAES_DATABASE_URL": url, "PF_ISAES_HOME": str(tmp_path / "blobs")}
    assert isaes("backup", there).returncode == isaes("restore", there, **on_postgres).returncode == 0
    assert "not empty" in isaes("restore", there, **on_postgres).stderr
    async with open_lab(database_url=url, home=tmp_path / "blobs") as lab:
        await lab.services.runtime.database.write(note)  # Its id must follow the restored ones.
    assert isaes("backup", back, **on_postgres).returncode == 0
    assert isaes("restore", back, PF_ISAES_HOME=str(tmp_path / "again")).returncode == 0
    async with open_lab(home=tmp_path / "again") as lab:
        assert await lab.report(done) == expected


@pytest.mark.xdist_group("docker")
async def test_the_servers_also_run_in_containers(program, docker_host, tmp_path):
    import nats

    programs = [program("initdb", "postgresql", PROGRAMS), program("weed", "seaweedfs"), program("nats-server", "nats")]
    with in_containers(docker_host, import_local_programs(docker_host, programs, "isaes-test-servers")) as servers:
        url = servers.database()
        with servers.nats(tmp_path) as broker:
            async with open_lab(database_url=url, bucket=servers.bucket()) as lab:
                await lab.investigate(healthy_run(tmp_path / "run"))
            async with await nats.connect(broker) as connection:
                assert await connection.jetstream().streams_info() == []
        assert rows_in(url, "SELECT status FROM investigations") == [("completed",)]
