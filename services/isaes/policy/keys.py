"""Users' own provider keys. The key and base URL are sealed with a secret that the database never holds."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

from pydantic import SecretStr
from sqlalchemy import Connection, Row, delete, insert, select, update

from isaes.policy.directory import editor
from isaes.policy.tables import provider_keys
from isaes.runtime import audit
from isaes.runtime.database import new_id
from isaes.runtime.egress import vet_url
from isaes.sdk.errors import BadInput, Conflict, Forbidden
from isaes.sdk.plugins import Plugins
from isaes_protos.accounts.v1.accounts_pb2 import ProviderKey
from isaes_protos.common.v1.common_pb2 import Actor

if TYPE_CHECKING:
    from cryptography.fernet import MultiFernet

MODEL = re.compile(r"(?!.*\.\.)[A-Za-z0-9@][A-Za-z0-9._:/@+-]{0,199}")
# Adapters strike a key out of a provider's messages only if it has at least eight characters.
KEY = re.compile(r"[!-~]{8,4096}")
LONGEST_URL = 2048


class Vault:
    """The first of the encryption keys seals, and any of them opens."""

    def __init__(self, keys: SecretStr | None) -> None:
        self._keys = keys

    def seal(self, key: ProviderKey, user: str, project: str) -> bytes:
        return self._cipher().encrypt(_holder(user, project) + key.SerializeToString())

    def open(self, row: Row[Any]) -> ProviderKey:
        from cryptography.fernet import InvalidToken

        holder = _holder(row.user, row.project)
        try:
            clear = self._cipher().decrypt(row.sealed)
        except InvalidToken:
            clear = b""
        if not clear.startswith(holder):
            raise Conflict(f"PF_ISAES_ENCRYPTION_KEYS cannot open the key of {row.user} in {row.project}.")
        return ProviderKey.FromString(clear.removeprefix(holder))

    def _cipher(self) -> MultiFernet:
        from cryptography.fernet import Fernet, MultiFernet

        try:
            listed = self._keys.get_secret_value().split(",") if self._keys else []
            return MultiFernet([Fernet(key.strip()) for key in listed])
        except ValueError:
            remedy = "an operator makes one with `isaes admin encryption new`"
            raise Conflict(f"PF_ISAES_ENCRYPTION_KEYS is not set to valid keys; {remedy}.") from None


def save_key(connection: Connection, vault: Vault, plugins: Plugins, actor: Actor, key: ProviderKey) -> None:
    key.api_key, key.base_url = key.api_key.strip(), key.base_url.strip()
    host = _vet(key, plugins)
    if not editor(connection, actor):
        raise Forbidden("Only an editor of the project can save a key for it.")
    holder = {"user": actor.user, "project": actor.project}
    described = {"provider": key.provider, "model": key.model, "host": host}
    key_id, sealed = new_id("key"), vault.seal(key, **holder)
    connection.execute(delete(provider_keys).filter_by(**holder))
    connection.execute(insert(provider_keys).values(id=key_id, sealed=sealed, **holder, **described))
    detail = f"{key.provider}/{key.model} {host}".strip()
    audit.record(connection, actor.user, "key.saved", key_id, detail, project=actor.project)


def remove_key(connection: Connection, by: str, user: str, project: str) -> bool:
    removal = delete(provider_keys).filter_by(user=user, project=project).returning(provider_keys.c.id)
    if key_id := connection.scalar(removal):
        audit.record(connection, by, "key.removed", key_id, user, project=project)
    return bool(key_id)


def key_of(connection: Connection, actor: Actor) -> Row[Any] | None:
    return connection.execute(select(provider_keys).filter_by(user=actor.user, project=actor.project)).first()


def rotate(connection: Connection, by: str, vault: Vault) -> int:
    """Seals every key afresh with the first encryption key, or changes nothing. Work in progress is not stopped."""
    rows = connection.execute(select(provider_keys).with_for_update()).all()
    for row in rows:
        holder = {"user": row.user, "project": row.project}
        connection.execute(
            update(provider_keys).filter_by(**holder).values(sealed=vault.seal(vault.open(row), **holder))
        )
    audit.record(connection, by, "encryption.rotated", f"{len(rows)} keys")
    return len(rows)


def _vet(key: ProviderKey, plugins: Plugins) -> str:
    """The base URL's host. No message quotes a field, since a key may have been pasted into any of them."""
    import httpx

    if key.provider not in plugins.providers:
        raise BadInput(f"provider must be one of {', '.join(plugins.providers)}.")
    if not MODEL.fullmatch(key.model) or key.model == key.api_key:
        raise BadInput("model must be a model's name, of up to 200 letters, digits and . _ : / @ + -")
    if (key.api_key or not key.base_url) and not KEY.fullmatch(key.api_key):
        raise BadInput("api_key must have 8 to 4,096 ASCII characters and no spaces; copy it again.")
    if not key.base_url:
        return ""
    if not plugins.providers[key.provider].takes_transport:
        raise BadInput(f"The provider {key.provider} cannot be given a base_url of your own.")
    if len(key.base_url) > LONGEST_URL:
        raise BadInput(f"base_url is longer than {LONGEST_URL:,} characters.")
    try:
        return vet_url(httpx.URL(key.base_url), ())
    except (httpx.InvalidURL, UnicodeError):
        raise BadInput("base_url is not an address such as https://models.example.org/v1.") from None


def _holder(user: str, project: str) -> bytes:
    """Sealed in with the key, so that a row copied to another user opens for nobody."""
    return f"{user}\n{project}\n".encode()
