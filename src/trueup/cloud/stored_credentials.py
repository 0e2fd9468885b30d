"""A login from a credential that is stored in the cloud, as Heat's `credential_secret_id` names one."""

from typing import Literal

import msgspec
from msgspec import Struct, structs

from trueup.cloud.identity import normal_auth_url
from trueup.cloud.login import Login
from trueup.cloud.settings import Settings, resolve
from trueup.model.diagnostics import LoginError

# Whoever wrote the template chose these values, so none may name a file, a profile or a second address.
_AuthType = Literal["password", "v3password", "token", "v3token", "v3applicationcredential"]
_AuthKey = Literal[
    "auth_url", "username", "user_id", "user_domain_name", "user_domain_id", "password", "token",
    "project_name", "project_id", "project_domain_name", "project_domain_id", "tenant_name", "tenant_id",
    "application_credential_id", "application_credential_name", "application_credential_secret",
]  # fmt: skip
_FORM = 'It is JSON, as in {"auth_type": "v3applicationcredential", "auth": {"auth_url": "...", ...}}.'


class _Credential(Struct):
    auth_type: _AuthType
    auth: dict[_AuthKey, str]


def login_from(credential: bytes, reader: Settings, listed_url: str) -> Login:
    """Return the login that a credential describes. `reader` has read it, and its catalog has Keystone at `listed_url`.

    The server and the sandbox log in only at their own Keystone. No file or variable adds to the credential.
    """
    try:
        stated = msgspec.json.decode(credential, type=_Credential)
        url = normal_auth_url(stated.auth["auth_url"])
    except (msgspec.DecodeError, KeyError, ValueError):  # The error's own text may quote the secret.
        raise LoginError(
            "the secret does not hold a password, a token or an application credential", hint=_FORM
        ) from None
    is_same_cloud = url in (normal_auth_url(reader.auth_url), normal_auth_url(listed_url))
    if not is_same_cloud and (reader.login.acting or reader.login.isolated):
        hint = "Only the command line and the Python API reach a second cloud, and not from the sandbox."
        raise LoginError("the secret's auth_url is not this cloud's", hint=hint)
    auth = stated.auth | {"auth_url": reader.auth_url} if is_same_cloud else stated.auth
    settings = resolve(Login(settings={"auth_type": stated.auth_type, "auth": auth}, isolated=True))
    if is_same_cloud:  # The certificates and the interface are the reader's.
        settings = structs.replace(settings, region=reader.region, by_service=reader.by_service)
    return structs.replace(reader.login, acting=lambda: settings)
