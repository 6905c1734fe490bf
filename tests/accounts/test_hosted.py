"""Accounts and hosted controls, with real services and a scripted model."""

import asyncio
import json
import logging
from contextlib import asynccontextmanager

import pytest
from cryptography.fernet import Fernet
from pydantic import SecretStr
from sqlalchemy import update
from typer.testing import CliRunner

from isaes.cli.main import app
from isaes.cli.wiring import OWNER
from isaes.policy import directory, institution, keys, metering, tables
from isaes.policy.institution import AiPolicy
from isaes.policy.standalone import owner_token
from isaes.sdk.errors import BadInput, Conflict, Denied, Forbidden, Throttled
from isaes.sdk.provider import ProviderError
from isaes_protos.accounts.v1 import accounts_pb2 as pb
from isaes_protos.common.v1.common_pb2 import Actor
from tests.support.lab import PLAN, WRAP_UP, ScriptedModel, open_lab
from tests.support.tls_server import Page, serve_web

KEY, OPERATOR_KEY, PASSWORD = "sk-own-0123456789abcdef", "sk-operator-0123456789", "correct horse battery"
SEAL = Fernet.generate_key().decode()
OPEN = AiPolicy(enabled=True, installation_model=True)
NOBODY = Actor()


@pytest.fixture
def run(tmp_path):
    (folder := tmp_path / "run").mkdir()
    (folder / "energy.csv").write_text("t,energy\n" + "".join(f"{t},1.5\n" for t in range(30)))
    return folder


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("PF_ISAES_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("PF_ISAES_HOSTED", "1")
    monkeypatch.setenv("PF_ISAES_ENCRYPTION_KEYS", SEAL)
    admin("organisation add uni")
    admin("project add local uni")
    admin("user add owner", PASSWORD + "\r\n")
    admin("member set local owner admin")
    admin("organisation ai uni --on --installation-model")
    return tmp_path / "home"


def admin(line, typed=None):
    result = CliRunner().invoke(app, ["admin", *line.split()], typed, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@asynccontextmanager
async def hosting(*plugins, **settings):
    async with open_lab(*plugins, PF_AI_API_KEY=OPERATOR_KEY, **settings) as lab:
        lab.accounts = lab.peers.accounts
        lab.change = lambda work, *given: lab.services.runtime.database.write(lambda db: work(db, "test", *given))
        yield lab


def stored(home):
    return b"".join(file.read_bytes() for file in home.rglob("*") if file.is_file())


@pytest.mark.parametrize(
    ("withdrawal", "reason"),
    [
        ((directory.remove_member, "local", "owner"), "access_revoked"),
        ((directory.set_member, "local", "owner", "viewer"), "access_revoked"),
        ((directory.set_active, "owner", False), "access_revoked"),
        ((keys.remove_key, "owner", "local"), "key_missing"),
        ((institution.set_ai_policy, "uni", AiPolicy()), "ai_forbidden"),
        ((institution.set_ai_policy, "uni", AiPolicy(enabled=True, models=("other",))), "ai_forbidden"),
    ],
)
def test_a_withdrawal_stops_the_next_step_and_outlasts_a_restart(home, run, bubblewrap, withdrawal, reason):
    async def story():
        async def withdraw(_):
            await lab.change(*withdrawal)
            return [PLAN]

        model = ScriptedModel([withdraw, WRAP_UP])
        async with hosting(model) as lab:
            await lab.accounts.set_provider_key(pb.ProviderKey(provider="scripted", model="m", api_key=KEY), OWNER)
            job = await lab.investigate(run, share_with_provider=True)
            assert (job.status, job.stop_reason, job.usage["tool_calls"]) == ("blocked", reason, 0)
            await lab.change(directory.set_active, "owner", True)
            await lab.change(directory.set_member, "local", "owner", "admin")
            await lab.change(institution.set_ai_policy, "uni", OPEN)
        async with hosting(model) as lab:
            assert await lab.services.servicers["investigation"]._workers.sweep() == []
            assert (await lab.do("process", job)).status == "blocked"
            assert len(model.seen) == 1
            await lab.do("retry", job)
            assert (await lab.do("process", job)).status == ("blocked" if reason == "access_revoked" else "completed")

    asyncio.run(story())


def test_an_own_address_is_guarded_and_no_key_is_kept_or_shown(home, run, bubblewrap, caplog):
    caplog.set_level(logging.DEBUG)

    def echo(request):
        complaint = {"error": {"message": f"Bad key {request.headers.get('authorization')}"}}
        return Page(json.dumps(complaint).encode(), "application/json", 401)

    async def story():
        async with (
            serve_web({"https://llm.example/v1/chat/completions": echo}) as web,
            hosting(egress=web.egress, PF_AI_PROVIDER="openai-compatible", PF_AI_MODEL="m") as lab,
        ):

            def save(url, key=KEY):
                own = pb.ProviderKey(provider="openai-compatible", model="m", api_key=key, base_url=url)
                return lab.accounts.set_provider_key(own, OWNER)

            async def again():
                await lab.do("retry", job)
                return await lab.do("process", job)

            with pytest.raises(BadInput, match="https"):
                await save("http://llm.example/v1")
            state = await save("https://llm.example/v1")
            job = await lab.investigate(run, share_with_provider=True)
            assert (state.source, job.stop_reason) == ("own", "provider_key")
            assert "[key]" in job.next_step
            assert KEY not in f"{state}{job}{caplog.text}"
            await save("https://llm.example/v1", "")
            await again()
            assert [request.headers.get("authorization") for request in web.requests] == [f"Bearer {KEY}", None]
            web.addresses["llm.example"] = ["127.0.0.1"]
            assert "public_address" in (await again()).next_step
            await lab.change(institution.set_ai_policy, "uni", AiPolicy(enabled=True, models=("m",)))
            assert (await again()).stop_reason == "ai_forbidden"
            assert len(web.dialled) == 2
            assert not any(secret.encode() in stored(home) for secret in (KEY, OPERATOR_KEY, PASSWORD))

    asyncio.run(story())


def test_an_abandoned_reservation_counts_until_an_operator_reconciles_it(home, run, bubblewrap):
    admin("quota project local --tokens 20000")

    async def story():
        async with hosting(ScriptedModel([ProviderError("uncertain_request", "No reply"), WRAP_UP])) as lab:
            job = await lab.investigate(run, share_with_provider=True)
            await lab.do("retry", job)
            assert (await lab.do("process", job)).stop_reason == "quota_exhausted"
            (lost,) = (await lab.accounts.list_reservations(pb.Nothing(), OWNER)).reservations
            with pytest.raises(Forbidden):
                await lab.accounts.reconcile(pb.Settlement(id=lost.id, tokens=0), Actor(user="owner", role="admin"))
            await lab.accounts.reconcile(pb.Settlement(id=lost.id, tokens=7), OWNER)
            await lab.do("retry", job)
            assert (await lab.do("process", job)).status == "completed"
            assert await lab.services.runtime.database.read(lambda db: metering.used(db, "user", "owner")) == (117, 2)

    asyncio.run(story())
    assert "117 of 20,000 tokens" in admin("list")
    assert {"policy.saved", "quota.set", "reservation.reconciled"} <= set(admin("audit --project local").split())


def test_rotation_lets_the_old_encryption_key_go(home):
    new = admin("encryption new").strip()

    async def story():
        async with hosting() as lab:
            await lab.accounts.set_provider_key(pb.ProviderKey(provider="openai", model="m", api_key=KEY), OWNER)
            with pytest.raises(Conflict, match="cannot open"):
                await lab.change(keys.rotate, keys.Vault(SecretStr(new)))
            await lab.change(keys.rotate, keys.Vault(SecretStr(f"{new},{SEAL}")))
            assert "cannot open" in (await lab.accounts.get_provider_state(pb.Nothing(), OWNER)).obstacle
        async with hosting(encryption_keys=new) as lab:
            assert (await lab.accounts.get_provider_access(pb.ProviderAccessRequest(), OWNER)).own.api_key == KEY

    asyncio.run(story())


def test_sessions_and_tokens_follow_the_records(home):
    token = admin("token create owner local").strip()

    async def story():
        async with hosting() as lab:

            async def who(**credential):
                return (await lab.accounts.authenticate(pb.Credential(**credential), NOBODY)).actor

            started = await lab.accounts.sign_in(pb.SignInRequest(username="Owner", password=PASSWORD), NOBODY)
            assert (await who(session=started.session, project="other")).role == ""
            made = await lab.accounts.create_token(pb.CreateTokenRequest(), await who(session=started.session))
            with pytest.raises(Forbidden):
                await lab.accounts.create_token(pb.CreateTokenRequest(), await who(token=token))
            assert not any(secret.encode() in stored(home) for secret in (token, started.session, made.token))
            await lab.accounts.revoke_token(pb.TokenId(id=made.id), OWNER)
            await lab.change(directory.set_member, "local", "owner", "viewer")
            assert (await who(token=token)).role == "viewer"
            expire = update(tables.credentials).filter_by(kind="session").values(expires_at="2000")
            await lab.services.runtime.database.write(lambda db: db.execute(expire))
            for ended in ({"token": made.token}, {"session": started.session}, {"session": token}, {}):
                with pytest.raises(Denied):
                    await who(**ended)

    asyncio.run(story())


def test_throttling_treats_known_and_unknown_names_alike(home):
    async def story():
        async with hosting() as lab:

            async def guesses(name):
                wrong = pb.SignInRequest(username=name, password="wrong", address="a")
                tries = [lab.accounts.sign_in(wrong, NOBODY) for _ in range(6)]
                errors = await asyncio.gather(*tries, return_exceptions=True)
                return sorted(((type(error), str(error)) for error in errors), key=str)

            known = await guesses("owner")
            assert known == await guesses("nobody")
            assert [kind for kind, _ in known] == [Denied] * 5 + [Throttled]
            assert await lab.accounts.sign_in(
                pb.SignInRequest(username="owner", password=PASSWORD, address="b"), NOBODY
            )

    asyncio.run(story())


@pytest.mark.embedded
def test_a_standalone_code_works_once_and_a_new_token_ends_its_session(tmp_path):
    async def story():
        async with hosting(home=tmp_path) as lab:
            assert (
                await lab.accounts.authenticate(pb.Credential(token=owner_token(lab.services.runtime.settings)), NOBODY)
            ).actor == OWNER
            assert (tmp_path / "token").stat().st_mode & 0o777 == 0o600
            link = pb.SignInRequest(code=(await lab.accounts.create_sign_in_code(pb.Nothing(), OWNER)).code)
            session = pb.Credential(session=(await lab.accounts.sign_in(link, NOBODY)).session)
            assert (await lab.accounts.authenticate(session, NOBODY)).csrf_token
            with pytest.raises(Denied):
                await lab.accounts.sign_in(link, NOBODY)
            (tmp_path / "token").unlink()
            with pytest.raises(Denied):
                await lab.accounts.authenticate(session, NOBODY)

    asyncio.run(story())
