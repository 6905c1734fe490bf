"""The calls that concern owners: signing in, tokens and members. The gateway has checked each caller's role."""

from sqlalchemy import Connection

from isaes.policy import credentials, directory, standalone
from isaes.policy.passwords import Passwords
from isaes.runtime import audit
from isaes.runtime.service import Runtime, Servicer
from isaes.sdk.errors import Conflict, Forbidden
from isaes_protos.accounts.v1.accounts_pb2 import (
    Account,
    Audit,
    CreateTokenRequest,
    Credential,
    Identity,
    ListAuditRequest,
    Member,
    MemberName,
    Members,
    Nothing,
    Session,
    SignInCode,
    SignInRequest,
    Token,
    TokenId,
    Tokens,
)
from isaes_protos.common.v1.common_pb2 import Actor


class Accounts(Servicer):
    def __init__(self, runtime: Runtime) -> None:
        super().__init__(runtime)
        self._settings = runtime.settings
        self._passwords = Passwords(runtime.database, runtime.settings.session_hours)

    async def authenticate(self, request: Credential, actor: Actor) -> Identity:
        if self._settings.hosted:
            return await self.database.read(lambda db: credentials.identify(db, request))
        return await self.database.read(lambda db: standalone.identify(db, self._settings, request))

    async def sign_in(self, request: SignInRequest, actor: Actor) -> Session:
        if self._settings.hosted:
            return await self._passwords.sign_in(request)
        return await self.database.write(lambda db: standalone.sign_in(db, self._settings, request.code))

    async def sign_out(self, request: Credential, actor: Actor) -> Nothing:
        def end(connection: Connection) -> None:
            binding = "" if self._settings.hosted else standalone.owner_token(self._settings)
            credentials.spend(connection, "session", request.session, binding)

        await self.database.write(end)
        return Nothing()

    async def get_account(self, request: Nothing, actor: Actor) -> Account:
        projects = {actor.project: actor.role} if actor.project else {}
        if self._settings.hosted and actor.by_session:
            projects = await self.database.read(lambda db: directory.roles_of(db, actor.user))
        return Account(
            user=actor.user,
            project=actor.project,
            role=actor.role,
            organisation=actor.organisation,
            operator=actor.operator,
            hosted=self._settings.hosted,
            projects=projects,
        )

    async def create_sign_in_code(self, request: Nothing, actor: Actor) -> SignInCode:
        if self._settings.hosted:
            raise Conflict("A hosted installation has no sign-in links; sign in with a password.")
        return await self.database.write(lambda db: standalone.create_code(db, self._settings))

    async def create_token(self, request: CreateTokenRequest, actor: Actor) -> Token:
        self._need_hosted()
        if not actor.by_session:
            raise Forbidden("A token cannot make another, which would outlive its revocation; sign in with a password.")
        return await self.database.write(
            lambda db: credentials.create_token(db, actor.user, actor.user, actor.project, request)
        )

    async def list_tokens(self, request: Nothing, actor: Actor) -> Tokens:
        return await self.database.read(lambda db: credentials.tokens_of(db, actor.user, actor.project))

    async def revoke_token(self, request: TokenId, actor: Actor) -> Nothing:
        own = {"user": actor.user, "project": actor.project}
        await self.database.write(lambda db: credentials.revoke_token(db, actor.user, request.id, **own))
        return Nothing()

    async def list_members(self, request: Nothing, actor: Actor) -> Members:
        roles = {actor.user: actor.role}
        if self._settings.hosted:
            roles = await self.database.read(lambda db: directory.members_of(db, actor.project))
        return Members(members=[Member(name=name, role=role) for name, role in roles.items()])

    async def set_member(self, request: Member, actor: Actor) -> Member:
        def change(connection: Connection) -> None:
            directory.set_member(connection, actor.user, actor.project, request.name, request.role)
            directory.keep_an_admin(connection, actor.project)

        self._need_hosted()
        await self.database.write(change)
        return request

    async def remove_member(self, request: MemberName, actor: Actor) -> Nothing:
        def change(connection: Connection) -> None:
            directory.remove_member(connection, actor.user, actor.project, request.name)
            directory.keep_an_admin(connection, actor.project)

        self._need_hosted()
        await self.database.write(change)
        return Nothing()

    async def list_audit(self, request: ListAuditRequest, actor: Actor) -> Audit:
        return await self.database.read(lambda db: audit.page(db, request, actor.project))

    def _need_hosted(self) -> None:
        if not self._settings.hosted:
            raise Conflict("A standalone installation has one owner, one token and the model in its settings.")
