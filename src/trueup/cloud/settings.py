"""`resolve`, which merges a Login, clouds.yaml and OS_* into one cloud's settings, as the `openstack` command does."""

import getpass
import os
import re
import sys
import warnings
from functools import cache
from typing import Any

from keystoneauth1 import exceptions as keystone_errors
from keystoneauth1 import loading
from msgspec import Struct
from openstack.config.cloud_region import CloudRegion
from openstack.config.loader import OpenStackConfig
from openstack.exceptions import ConfigException

from trueup.cloud.config_files import load_config
from trueup.cloud.login import Login
from trueup.model.diagnostics import LoginError, did_you_mean
from trueup.model.remedies import Repeat
from trueup.model.values import Json, reveal

# The names of connection settings. All other settings go to the auth plugin.
_CONNECTION = re.compile(
    r"auth_type|auth_methods|profile|cacert|cert|key|insecure|verify|api_timeout|default_domain|.+_endpoint"
    r"|(.+_)?(region_name|interface|endpoint_type|endpoint_override|service_type|service_name|api_version)"
)
_SYNONYMS = {
    "tenant_id": "project_id",
    "tenant_name": "project_name",
    "auth_token": "token",
    "auth_plugin": "auth_type",
    "endpoint_type": "interface",
}
# Pairs that name the same thing. If the Login states one of a pair, the other is dropped from weaker sources.
_NAME_AND_ID = [
    ("username", "user_id"),
    ("project_name", "project_id"),
    ("user_domain_name", "user_domain_id"),
    ("project_domain_name", "project_domain_id"),
    ("application_credential_name", "application_credential_id"),
]
_SCOPE = ("project_id", "project_name", "project_domain_id", "project_domain_name", "domain_id", "domain_name")
_CHOOSE_CLOUD = Repeat("Or pass {}.", "cloud", ("NAME",))
_TRY_SANDBOX = Repeat("To try trueup with no cloud, pass {}.", "sandbox")


class Settings(Struct):
    """One cloud's resolved settings, with the auth plugin that logs in to it."""

    region: CloudRegion
    plugin: Any
    """keystoneauth1's auth plugin."""
    auth_url: str
    login: Login
    expected_project: Json = {}
    """The `project_id` or `project_name` that is stated beside an application credential, which has its own project."""
    by_service: dict[str, Json] = {}
    """A cache of `region`'s settings by service type. Copies share it, since the lookups cost more than a login."""
    other_region: str = ""
    """The region that a template asks for, if the cloud's entry is for others."""


def resolve(login: Login) -> Settings:
    """Return the settings for a login. This makes no request, but may prompt for a password at a terminal."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return _resolve(login)
    except (ConfigException, keystone_errors.AuthPluginException) as error:
        raise LoginError(f"the cloud's settings cannot be used: {error}") from error
    except (AttributeError, LookupError, TypeError, ValueError, OSError) as error:
        # openstacksdk checks no shapes, so a list where a map belongs surfaces as one of these.
        raise LoginError(
            f"the cloud's settings are malformed: {error}", hint="Compare them with the clouds.yaml from your cloud."
        ) from error


def _resolve(login: Login) -> Settings:
    environment = {} if login.isolated else _flatten(_os_variables())
    template = {} if login.isolated or login.cloud else _flatten(login.defaults)
    explicit = template | _flatten(login.settings)
    name = login.cloud or explicit.get("cloud") or environment.get("cloud")
    if login.isolated or ("auth_url" in explicit and not login.cloud and "cloud" not in explicit):
        name = None
    # If a template names its cloud, ignore the OS_* variables, which may be for another cloud.
    stated = explicit if "cloud" in explicit else environment | explicit
    stated.pop("cloud", None)

    if login.isolated or (not name and "auth_url" in stated):
        config = OpenStackConfig(load_yaml_config=False, load_envvars=False)
    else:
        config = load_config()
        name = _choose_cloud(config, name)
    try:
        region, other_region = _merged(config, name, stated), ""
    except ConfigException:  # The SDK allows only the regions that clouds.yaml lists, and the provider allows any.
        if "region_name" not in template:
            raise
        other_region = str(stated.pop("region_name"))
        region = _merged(config, name, stated)
    options = _flatten(region.config)
    for pair in _NAME_AND_ID:
        for given, other in (pair, pair[::-1]):
            if given in explicit and other not in explicit:
                options.pop(other, None)
    if "password" in environment:
        options.setdefault("password", environment["password"])
    scope: Json = {}
    if _auth_type(options) == "v3applicationcredential":  # Keystone refuses one that asks for a scope.
        scope = {name: options.pop(name) for name in _SCOPE if name in options}
    plugin = _load_plugin(options, may_ask=not login.isolated)
    expected: Json = {name: str(scope[name]) for name in ("project_id", "project_name") if name in scope}
    return Settings(
        region,
        plugin,
        str(options.get("auth_url") or options.get("endpoint", "")),
        login,
        expected,
        other_region=other_region,
    )


def _merged(config: OpenStackConfig, name: str | None, stated: Json) -> CloudRegion:
    return config.get_one(
        name,
        validate=False,
        auth={key: value for key, value in stated.items() if not _CONNECTION.fullmatch(key)},
        **{key: value for key, value in stated.items() if _CONNECTION.fullmatch(key)},
    )


def _os_variables() -> Json:
    return {name[3:].lower(): value for name, value in os.environ.items() if name.startswith("OS_")}


def _flatten(settings: Json) -> Json:
    """Return the settings with `auth` merged in, each key in its standard spelling, and empty values dropped."""
    merged = reveal(settings | (settings.get("auth") or {}))
    merged.pop("auth", None)
    normalized = {key.replace("-", "_"): value for key, value in merged.items() if value not in (None, "")}
    renamed = {new: normalized.pop(old) for old, new in _SYNONYMS.items() if old in normalized}
    return renamed | normalized


def _choose_cloud(config: OpenStackConfig, name: str | None) -> str:
    """Return the name of the cloud to use: `name` if it is configured, or the only cloud if no name is given."""
    names = [str(each) for each in config.get_cloud_names()]
    listed = f"{config.config_filename or config.secure_config_filename} has: {', '.join(names)}."
    if not name and len(names) == 1:
        return names[0]
    if not name:
        how = "Set OS_CLOUD." if names else "Source your project's openrc file."
        hint = how, _CHOOSE_CLOUD, listed if names else _TRY_SANDBOX
        raise LoginError("no cloud is chosen" if names else "no cloud is configured", hint=hint)
    if name in names:
        return name
    if names:
        raise LoginError(f"there is no cloud named {name!r}", hint=f"{did_you_mean(name, names)} {listed}".strip())
    files = os.environ.get("OS_CLIENT_CONFIG_FILE") or "clouds.yaml here, in ~/.config/openstack or in /etc/openstack"
    raise LoginError(f"there is no cloud named {name!r}", hint=f"No cloud was found in {files}.")


def _auth_type(options: Json) -> str:
    """Return the name of the keystoneauth1 plugin that suits the given credentials."""
    chosen = str(options.get("auth_type", "password"))
    if chosen == "password" and "password" not in options:
        if "application_credential_secret" in options:
            return "v3applicationcredential"
        if "token" in options:
            chosen = "token"
    # The generic plugins spend a request on version discovery, although the URL already says v3.
    if chosen in ("password", "token") and str(options.get("auth_url")).rstrip("/").endswith("/v3"):
        return f"v3{chosen}"
    return chosen


@cache
def _plugin_loader(auth_type: str) -> Any:
    try:
        return type(loading.get_plugin_loader(auth_type))
    except keystone_errors.NoMatchingPlugin:
        hint = did_you_mean(auth_type, loading.get_available_plugin_names())
        raise LoginError(f"there is no auth_type {auth_type!r}", hint=hint) from None


def _load_plugin(options: Json, may_ask: bool) -> Any:
    auth_type = _auth_type(options)
    loader = _plugin_loader(auth_type)()
    methods = options.get("auth_methods", ()) if auth_type == "v3multifactor" else ()
    accepted = [*loader.get_options(), *(each for method in methods for each in loading.get_plugin_options(method))]
    if not auth_type.startswith("v2") and not str(options.get("auth_url")).rstrip("/").endswith("/v2.0"):
        for owner, name in (("user", "username"), ("project", "project_name")):
            if name in options and not options.keys() & {f"{owner}_domain_id", f"{owner}_domain_name"}:
                options[f"{owner}_domain_id"] = options.get("default_domain", "default")

    values: Json = {}
    for option in {each.name: each for each in accepted}.values():
        names = [option.dest, *(each.name.replace("-", "_") for each in [option, *option.deprecated])]
        value = next((options[name] for name in names if name in options), None)
        if value is None and option.prompt and may_ask and sys.stdin and sys.stdin.isatty():
            value = getpass.getpass(option.prompt)
        if value is not None:
            values[option.dest] = str(value) if isinstance(value, int | float) and option.type is str else value
        elif option.required or (option.dest == "password" and auth_type.endswith("password")):
            hint = f"Set auth.{option.dest} in clouds.yaml or secure.yaml, or set OS_{option.dest.upper()}."
            raise LoginError(f"the cloud's settings lack {option.dest}", hint=hint)
    if "auth_url" in values and not re.match(r"https?://[^/]", values["auth_url"], re.IGNORECASE):
        raise LoginError(f"auth_url must start with https:// or http://, and it is {values['auth_url']!r}")
    if auth_type.startswith("v3") and "auth_url" in values and not re.search(r"/v3\b", values["auth_url"]):
        values["auth_url"] = values["auth_url"].rstrip("/") + "/v3"
    return loader.load_from_options(**values)
