"""What a service needs of Keystone: to check a user's token, and to act for that user, now or later."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote

import aiohttp
from keystoneauth1 import access, exceptions
from keystoneauth1.identity import v3
from keystoneauth1.identity.base import BaseIdentityPlugin
from msgspec import Struct, structs

from trueup.cloud.identity import Identity, normal_auth_url
from trueup.cloud.login import Login
from trueup.cloud.replies import Reply, describe, root_cause
from trueup.cloud.settings import Settings, resolve
from trueup.cloud.timing import Backoff
from trueup.cloud.transport import new_session
from trueup.model.cloud import CloudError
from trueup.model.diagnostics import TrueupError
from trueup.model.values import Json

_REPLY_SECONDS = 60
_TRUST_SPREAD = 86400
_Obtain = Callable[[Any], access.AccessInfo]
"""Gets a token, given keystoneauth1's session."""


class Caller(Struct, frozen=True, kw_only=True):
    """Whom a valid token stands for."""

    token: str
    body: Json
    user_id: str
    user_name: str
    project_id: str
    """Empty for a token that is not for a project."""
    roles: frozenset[str]
    expires_at: float

    def __repr__(self) -> str:
        return f"Caller({self.user_id}, {self.project_id})"


class _Obtained(BaseIdentityPlugin):
    def __init__(self, auth_url: str, obtain: _Obtain) -> None:
        super().__init__(auth_url)
        self._obtain = obtain

    def get_auth_ref(self, session: Any) -> access.AccessInfo:
        return self._obtain(session)


class Keystone:
    def __init__(self, settings: Settings, identity: Identity, session: aiohttp.ClientSession) -> None:
        self._settings, self._identity, self._session = settings, identity, session
        self.url = f"{normal_auth_url(settings.auth_url)}/v3"
        self._route: dict[str, Any] = {"proxy": identity.proxy_for(self.url)}
        if self.url.startswith("https"):
            self._route["ssl"] = identity.tls
        own = getattr(settings.plugin, "auth_ref", None)
        if own is None or isinstance(settings.plugin, v3.ApplicationCredential):
            hint = "Keystone lets no application credential use a trust. Give the service user a password."
            raise TrueupError("the service cannot work through this kind of login", hint=hint)
        self._user_id = own.user_id

    async def _call(self, method: str, path: str, token: str, body: Json | None = None, **headers: str) -> Reply:
        """A busy process can miss that a kept connection was closed. A trust that is made twice only expires unused."""
        backoff = Backoff()
        while True:
            try:
                return await self._send(method, path, token, body, headers)
            except CloudError as error:
                has_waited = isinstance(error.__cause__, aiohttp.SocketTimeoutError)
                if error.is_refusal or has_waited or (pause := backoff.pause(0)) is None:
                    raise
            await asyncio.sleep(pause)

    async def _send(self, method: str, path: str, token: str, body: Json | None, headers: dict[str, str]) -> Reply:
        headers = {"X-Auth-Token": token, **{name.replace("_", "-"): value for name, value in headers.items()}}
        what = f"identity {method} {path}"
        try:
            async with self._session.request(
                method, self.url + path, json=body, headers=headers, allow_redirects=False, **self._route
            ) as response:
                reply = Reply(response.status, response.headers, await response.read())
        except (aiohttp.ClientError, OSError) as error:
            raise CloudError(describe(what, 0, root_cause(error))) from error
        if reply.status >= 300:
            reason = reply.fault()[1]
            raise CloudError(describe(what, reply.status, reason, reply.request_id), status=reply.status, reason=reason)
        return reply

    async def _validate(self, token: str) -> Reply:
        """Most tokens may check themselves. One from a trust may not, and takes a service user with the role for it."""
        try:
            return await self._call("GET", "/auth/tokens", token, X_Subject_Token=token)
        except CloudError as error:
            if error.status != 403:
                raise
        if self._settings.plugin.auth_ref is None or self._settings.plugin.auth_ref.will_expire_soon():
            await self._identity.renew(self._identity.headers)
        return await self._call("GET", "/auth/tokens", self._settings.plugin.auth_ref.auth_token, X_Subject_Token=token)

    async def check(self, token: str) -> Caller | None:
        """None for a token that is not valid."""
        if not (token.isascii() and token.isprintable()):
            return None
        try:
            reply = await self._validate(token)
            body = reply.json["token"]
            return Caller(
                token=token,
                body=reply.json,
                user_id=body["user"]["id"],
                user_name=body["user"]["name"],
                project_id=body.get("project", {}).get("id", ""),
                roles=frozenset(role["name"] for role in body.get("roles", ())),
                expires_at=datetime.fromisoformat(body["expires_at"]).timestamp(),
            )
        except (LookupError, TypeError, ValueError):
            raise CloudError("Keystone's reply is not a token") from None
        except CloudError as error:
            if error.status in (400, 401, 403, 404):
                return None
            raise

    async def entrust(self, caller: Caller, until: float) -> str:
        """The id of a trust that lasts at least `until`; "" if the token may make none, as one from a trust."""
        attempts = 5
        trust = {
            "trustor_user_id": caller.user_id,
            "trustee_user_id": self._user_id,
            "project_id": caller.project_id,
            "impersonation": True,  # A key pair belongs to its user.
            "roles": [{"id": role["id"]} for role in caller.body["token"]["roles"]],
        }
        while True:
            # Keystone takes two trusts that end in the same second for one.
            ends = datetime.fromtimestamp(until + secrets.randbelow(_TRUST_SPREAD), UTC)
            body = {"trust": trust | {"expires_at": ends.strftime("%Y-%m-%dT%H:%M:%S.000000Z")}}
            try:
                return str((await self._call("POST", "/OS-TRUST/trusts", caller.token, body)).json["trust"]["id"])
            except CloudError as error:
                if error.status == 403:
                    return ""
                if error.status != 409 or not (attempts := attempts - 1):
                    raise

    async def end_trust(self, trust: str) -> None:
        """Only its maker may delete a trust, and through it we are that user."""
        identity = Identity(self._settings_for(self._through(trust)))
        try:
            await identity.log_in()
        finally:
            identity.close()
        await self._call("DELETE", f"/OS-TRUST/trusts/{quote(trust, '')}", identity.headers["X-Auth-Token"])

    def _settings_for(self, obtain: _Obtain) -> Settings:
        return structs.replace(self._settings, plugin=_Obtained(self.url, obtain))

    def _login(self, obtain: _Obtain) -> Login:
        return structs.replace(self._settings.login, acting=lambda: self._settings_for(obtain))

    def login_as(self, caller: Caller) -> Login:
        """Good for as long as the caller's token is, and it costs no request."""
        return self._login(lambda session: access.create(body=caller.body, auth_token=caller.token))

    def login_through(self, trust: str) -> Login:
        return self._login(self._through(trust))

    def _through(self, trust: str) -> _Obtain:
        own = self._settings.plugin

        def exchange(session: Any) -> access.AccessInfo:
            return v3.Token(self.url, own.get_token(session), trust_id=trust).get_auth_ref(session)

        def obtain(session: Any) -> access.AccessInfo:
            try:
                return exchange(session)
            except (exceptions.Unauthorized, exceptions.NotFound):
                own.invalidate()  # It may be our own token that was revoked.
                return exchange(session)

        return obtain


@asynccontextmanager
async def keystone(login: Login) -> AsyncIterator[Keystone]:
    """Log in as the service user."""
    settings = await asyncio.to_thread(resolve, login)
    identity = Identity(settings)
    try:
        await identity.log_in()
        async with new_session(_REPLY_SECONDS) as session:
            yield Keystone(settings, identity, session)
    finally:
        identity.close()
