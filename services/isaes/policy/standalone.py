"""The one owner of a standalone installation. Sessions and codes are bound to the token, and end with it."""

import secrets
import tempfile
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

from sqlalchemy import Connection

from isaes.policy.credentials import NOT_VALID, csrf_token, find, issue, open_session, spend
from isaes.runtime.settings import Settings
from isaes.sdk.errors import BadInput, Denied, StorageFailure
from isaes_protos.accounts.v1.accounts_pb2 import Credential, Identity, Session, SignInCode
from isaes_protos.common.v1.common_pb2 import Actor

OWNER = Actor(user="owner", project="local", role="admin", operator=True)
CODE_LIFETIME = timedelta(minutes=10)
SHORTEST_TOKEN = 16


def owner_token(settings: Settings) -> str:
    """Replicas share no home, so on PostgreSQL it is a setting."""
    if not settings.database_url:
        return _token_in(settings.home)
    token = settings.token.get_secret_value().strip() if settings.token else ""
    if len(token) < SHORTEST_TOKEN:
        raise BadInput(
            f"On PostgreSQL, set PF_ISAES_TOKEN to the owner's token, of {SHORTEST_TOKEN} characters or more; "
            "or set PF_ISAES_HOSTED for accounts."
        )
    return token


def _token_in(home: Path) -> str:
    """The token in the home, which is made if there is none. Only the file's owner can read it."""
    file = home / "token"
    try:
        if not file.exists():
            # A link appears whole or not at all, and never replaces what another process has just made.
            with tempfile.NamedTemporaryFile("w", dir=home) as draft, suppress(FileExistsError):
                print(f"isaes_{secrets.token_urlsafe(32)}", file=draft, flush=True)
                file.hardlink_to(draft.name)
        if file.stat().st_mode & 0o077:
            file.chmod(0o600)
        token = file.read_text("utf-8-sig").strip()
    except (OSError, UnicodeError) as error:
        raise StorageFailure(f"The token file in the state folder cannot be used ({type(error).__name__}).") from None
    if len(token) < SHORTEST_TOKEN:
        raise StorageFailure("The token in the state folder is too short to be safe; delete the file for a new one.")
    return token


def identify(connection: Connection, settings: Settings, credential: Credential) -> Identity:
    token = owner_token(settings)
    if _same(credential.token, token):
        return Identity(actor=OWNER)
    if credential.token or not find(connection, "session", credential.session, token):
        raise Denied(NOT_VALID)
    identity = Identity(actor=OWNER, csrf_token=csrf_token(credential.session))
    identity.actor.by_session = True
    return identity


def create_code(connection: Connection, settings: Settings) -> SignInCode:
    code, row = issue(connection, "code", OWNER.user, CODE_LIFETIME, binding=owner_token(settings))
    return SignInCode(code=code, expires_at=row.expires_at)


def sign_in(connection: Connection, settings: Settings, code: str) -> Session:
    token = owner_token(settings)
    if not _same(code, token) and not spend(connection, "code", code, token):
        raise Denied("That is neither the owner's token nor a sign-in link that is still good.")
    return open_session(connection, OWNER.user, settings.session_hours, token)


def _same(given: str, token: str) -> bool:
    return secrets.compare_digest(given.encode(), token.encode())
