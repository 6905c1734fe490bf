"""`isaes admin`: the operator's commands. They work on the installation's database, and need no running server."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

if TYPE_CHECKING:
    from sqlalchemy import Connection

T = TypeVar("T")
Many = Annotated[list[str] | None, typer.Option(metavar="NAME", help="Allow only those named; may be repeated.")]

app = typer.Typer(help="Manage a hosted installation's accounts and controls.", no_args_is_help=True)


def _group(name: str, summary: str) -> typer.Typer:
    app.add_typer(group := typer.Typer(help=summary, no_args_is_help=True), name=name)
    return group


organisation_app = _group("organisation", "Organisations and their external-AI policies.")
project_app = _group("project", "Projects, which own all evidence.")
user_app = _group("user", "Users and their passwords.")
member_app = _group("member", "Users' roles in projects.")
token_app = _group("token", "API tokens.")
reservation_app = _group("reservation", "Tokens set aside for requests whose outcome is unknown.")
encryption_app = _group("encryption", "The keys that seal users' provider keys.")


@organisation_app.command("add")
def add_organisation(name: str) -> None:
    """Add an organisation, with external AI off."""
    from isaes.policy import directory

    _change(directory.add_organisation, name)


@organisation_app.command("ai")
def set_ai_policy(
    name: str,
    enabled: Annotated[bool, typer.Option("--on/--off", help="Whether evidence may go to a model at all.")],
    provider: Many = None,
    model: Many = None,
    host: Many = None,
    installation_model: Annotated[bool, typer.Option(help="Let members with no key use the operator's.")] = False,
) -> None:
    """Replace an organisation's external-AI policy."""
    from isaes.policy import institution

    allowed = {"providers": provider or (), "models": model or (), "hosts": host or ()}
    policy = institution.AiPolicy(enabled=enabled, installation_model=installation_model, **allowed)
    _change(institution.set_ai_policy, name, policy)


@project_app.command("add")
def add_project(name: str, organisation: str) -> None:
    """Add a project to an organisation."""
    from isaes.policy import directory

    _change(directory.add_project, name, organisation)


@user_app.command("add")
def add_user(name: str) -> None:
    """Add a user. The password is asked for, or read from standard input."""
    from isaes.policy import directory

    _change(directory.add_user, name, _password_hash())


@user_app.command("password")
def set_password(name: str) -> None:
    """Set a password, read as for `add`, and end the user's sessions."""
    from isaes.policy import directory

    _change(directory.set_password, name, _password_hash())


@user_app.command("disable")
def disable_user(name: str) -> None:
    """End a user's sessions, tokens and delegations, and refuse their password."""
    from isaes.policy import directory

    _change(directory.set_active, name, False)


@user_app.command("enable")
def enable_user(name: str) -> None:
    """Let a disabled user sign in again."""
    from isaes.policy import directory

    _change(directory.set_active, name, True)


@user_app.command("operator")
def set_operator(name: str, operator: Annotated[bool, typer.Option("--on/--off")]) -> None:
    """Give or take away the right to use the operator's routes."""
    from isaes.policy import directory

    _change(directory.set_operator, name, operator)


@member_app.command("set")
def set_member(project: str, user: str, role: str) -> None:
    """Make a user a viewer, editor or admin of a project."""
    from isaes.policy import directory

    _change(directory.set_member, project, user, role)


@member_app.command("remove")
def remove_member(project: str, user: str) -> None:
    """End a membership, with its tokens, its key and its delegations."""
    from isaes.policy import directory

    _change(directory.remove_member, project, user)


@token_app.command("create")
def create_token(
    user: str,
    project: Annotated[str, typer.Argument(help="Leave it out for an operator's token.")] = "",
    role: str = "",
    label: str = "",
    days: Annotated[int, typer.Option(min=1, max=3650)] = 90,
) -> None:
    """Print a new token. It cannot be shown again."""
    from isaes.policy import credentials
    from isaes_protos.accounts.v1.accounts_pb2 import CreateTokenRequest

    request = CreateTokenRequest(role=role if project else "operator", label=label, days=days)
    print(_change(credentials.create_token, user, project, request).token)


@token_app.command("list")
def list_tokens(user: str, project: Annotated[str, typer.Argument()] = "") -> None:
    """List a user's tokens for a project."""
    from isaes.policy import credentials

    for token in _transact(lambda db: credentials.tokens_of(db, user, project)).tokens:
        print(token.id, token.role, token.expires_at, token.label, sep="\t")


@token_app.command("revoke")
def revoke_token(token_id: Annotated[str, typer.Argument(metavar="ID")]) -> None:
    """End a token at once."""
    from isaes.policy import credentials

    _change(credentials.revoke_token, token_id)


@app.command("quota")
def set_quota(scope: str, name: str, tokens: int | None = None, calls: int | None = None) -> None:
    """Replace the monthly quota of an organisation, project or user. With neither option there is none."""
    from isaes.policy import metering

    _change(metering.set_quota, scope, name, tokens, calls)


@reservation_app.command("list")
def list_reservations() -> None:
    """List the abandoned reservations."""
    from isaes.policy import metering

    for each in _transact(metering.abandoned).reservations:
        print(each.id, each.created_at, each.project, each.user, each.purpose, each.model, each.tokens, sep="\t")


@reservation_app.command("reconcile")
def reconcile(
    reservation: Annotated[str, typer.Argument(metavar="ID")],
    tokens: Annotated[int, typer.Option(min=0, max=10**12, help="What the provider billed.")],
) -> None:
    """Close an abandoned reservation."""
    from isaes.policy import metering
    from isaes_protos.accounts.v1.accounts_pb2 import Settlement

    _change(metering.reconcile, Settlement(id=reservation, tokens=tokens))


@encryption_app.command("new")
def new_encryption_key() -> None:
    """Print a new key for PF_ISAES_ENCRYPTION_KEYS."""
    from cryptography.fernet import Fernet

    print(Fernet.generate_key().decode())


@encryption_app.command("rotate")
def rotate() -> None:
    """Seal every provider key with the first of PF_ISAES_ENCRYPTION_KEYS."""
    from isaes.policy import keys
    from isaes.runtime.settings import load_settings

    print(f"Keys sealed afresh: {_change(keys.rotate, keys.Vault(load_settings().encryption_keys))}.")


@app.command("list")
def list_directory() -> None:
    """List the organisations, projects, users, members and quotas."""
    from isaes.policy.overview import overview

    for line in _transact(overview):
        print(*line, sep="\t")


@app.command("audit")
def show_audit(project: str | None = None) -> None:
    """Print the audit log, newest first."""
    from isaes.runtime import audit

    for each in _transact(lambda db: list(audit.entries(db, project))):
        print(each.at, each.user, each.project, each.action, each.subject, each.detail, sep="\t")


def _change(change: Callable[..., T], *arguments: Any) -> T:
    """The audit log names the operating system's user, in a form that no account can have."""
    import getpass

    return _transact(lambda connection: change(connection, f"console:{getpass.getuser()}", *arguments))


def _transact(work: Callable[[Connection], T]) -> T:
    import asyncio

    from isaes.cli.wiring import open_runtime
    from isaes.runtime.channel import InProcessChannel
    from isaes.runtime.settings import load_settings
    from isaes.sdk.errors import BadInput

    if not (settings := load_settings()).hosted:
        raise BadInput("A standalone installation has one owner and no accounts; set PF_ISAES_HOSTED=1 to host others.")
    with open_runtime(settings, InProcessChannel()) as runtime:
        return asyncio.run(runtime.database.write(work))


def _password_hash() -> str:
    from isaes.policy.passwords import hash_password

    if sys.stdin.isatty():
        return hash_password(typer.prompt("Password", hide_input=True, confirmation_prompt=True))
    return hash_password(sys.stdin.readline().rstrip("\r\n"))
