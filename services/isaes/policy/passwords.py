"""Password sign-in. A name that exists and one that does not get the same work, words and throttling."""

import asyncio
import secrets
import unicodedata
from datetime import timedelta
from functools import cache

from sqlalchemy import Connection, delete, func, insert, select

from isaes.policy.credentials import later, open_session
from isaes.policy.directory import NAME
from isaes.policy.tables import sign_in_attempts, users
from isaes.runtime.database import Database, timestamp
from isaes.sdk.errors import BadInput, Denied, Throttled
from isaes.sdk.record import sha256
from isaes_protos.accounts.v1.accounts_pb2 import Session, SignInRequest

SHORTEST_PASSWORD = 12
LONGEST_PASSWORD = 1024
WINDOW_MINUTES = 15
# The limit for a name alone is the looser, so that one stranger cannot lock a user out.
FAILURES_FOR_NAME_AT_ADDRESS = 5
FAILURES_FOR_NAME = 50
FAILURES_AT_ADDRESS = 100
HASHES_AT_ONCE = 2
"""Each takes 64 MiB."""
WRONG = "The user name or password is wrong."


class Passwords:
    def __init__(self, database: Database, session_hours: float) -> None:
        self._database = database
        self._hours = session_hours
        self._hashing = asyncio.Semaphore(HASHES_AT_ONCE)

    async def sign_in(self, request: SignInRequest) -> Session:
        name = request.username.strip().lower()
        # Hashed, because people type passwords into the wrong box.
        limits = {
            sha256(f"both\n{request.address}\n{name}".encode()): FAILURES_FOR_NAME_AT_ADDRESS,
            sha256(f"name\n{name}".encode()): FAILURES_FOR_NAME,
            sha256(f"address\n{request.address}".encode()): FAILURES_AT_ADDRESS,
        }
        attempt = await self._database.write(lambda connection: _count_attempt(connection, limits))
        stored = await self._database.read(lambda connection: _stored_hash(connection, name))
        async with self._hashing:
            if not await asyncio.to_thread(_matches, stored, request.password):
                raise Denied(WRONG)

        def admit(connection: Connection) -> Session:
            if _stored_hash(connection, name) != stored:
                raise Denied(WRONG)
            connection.execute(delete(sign_in_attempts).where(sign_in_attempts.c.id.in_(attempt)))
            return open_session(connection, name, self._hours)

        return await self._database.write(admit)


def hash_password(password: str) -> str:
    from argon2 import PasswordHasher

    if not SHORTEST_PASSWORD <= len(password) <= LONGEST_PASSWORD:
        raise BadInput(f"A password has from {SHORTEST_PASSWORD} to {LONGEST_PASSWORD:,} characters.")
    return PasswordHasher().hash(unicodedata.normalize("NFKC", password))


def _count_attempt(connection: Connection, limits: dict[str, int]) -> list[int]:
    """It counts as a failure until it succeeds, so that simultaneous guesses are all counted."""
    column = sign_in_attempts.c
    connection.execute(delete(sign_in_attempts).where(column.expires_at <= timestamp()))
    for subject, limit in limits.items():
        if connection.execute(select(func.count()).where(column.subject == subject)).scalar_one() >= limit:
            raise Throttled(f"Too many sign-ins have failed. Try again in {WINDOW_MINUTES} minutes.")
    new = insert(sign_in_attempts).values(expires_at=later(timedelta(minutes=WINDOW_MINUTES))).returning(column.id)
    return [connection.execute(new.values(subject=subject)).scalar_one() for subject in limits]


def _stored_hash(connection: Connection, name: str) -> str | None:
    query = select(users.c.password_hash).filter_by(name=name, active=True)
    return connection.scalar(query) if NAME.fullmatch(name) else None


def _matches(stored: str | None, password: str) -> bool:
    from argon2 import PasswordHasher
    from argon2.exceptions import VerificationError

    decoy = _decoy()
    try:
        return PasswordHasher().verify(stored or decoy, unicodedata.normalize("NFKC", password[: LONGEST_PASSWORD + 1]))
    except VerificationError:
        return False


@cache
def _decoy() -> str:
    return hash_password(secrets.token_urlsafe(32))
