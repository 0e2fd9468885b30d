"""A Keystone login: its token, its service catalog, and the TLS and proxy settings that reach the cloud."""

import asyncio
import logging
import math
import os
import re
import ssl
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from typing import Any, TypeVar
from urllib.parse import urlsplit

import requests
from keystoneauth1 import exceptions as keystone_errors
from keystoneauth1.identity.base import BaseIdentityPlugin
from keystoneauth1.session import Session

from trueup.cloud.replies import Reply, describe
from trueup.cloud.settings import Settings
from trueup.cloud.timing import TIMING, Backoff
from trueup.model.cloud import CloudError, Service
from trueup.model.connections import USER_AGENT, proxy_for, root_cause
from trueup.model.diagnostics import Code, Diagnostic, LoginError, did_you_mean
from trueup.model.records import Location
from trueup.model.remedies import Hint
from trueup.model.services import SERVICES
from trueup.model.urls import without_secrets
from trueup.model.values import Json

log = logging.getLogger("trueup.cloud")

CERTIFICATE_HINT = "If the cloud has its own certificate authority, name its file as cacert or OS_CACERT."
T = TypeVar("T")
_REQUEST_THREADS = ThreadPoolExecutor(requests.adapters.DEFAULT_POOLSIZE, "trueup-keystone")
"""Anyone can have the server validate a token, so those requests must not take the threads that logins need."""


def with_hint(error: CloudError, hint: Hint) -> CloudError:
    """Set the error's hint, and return the same error."""
    error.diagnostics = [Diagnostic(str(error), hint=hint, code=error.diagnostics[0].code)]
    return error


def normal_auth_url(url: str) -> str:
    """Return an auth URL in a form that can be compared: without credentials, default port or version suffix."""
    parts = urlsplit(url)
    scheme, host = parts.scheme.lower(), parts.netloc.rpartition("@")[2].lower()
    host = host.removesuffix(":443" if scheme == "https" else ":80")
    return f"{scheme}://{host}{re.sub(r'(/+v3|/+v2[.]0)?/*$', '', parts.path, count=1)}"


class _Session(Session):
    def request(self, *arguments: Any, **options: Any) -> requests.Response:
        # A user agent that is set on the session would get three libraries' versions appended.
        options["user_agent"] = USER_AGENT
        return super().request(*arguments, **options)


class Identity:
    """One login. `log_in` sets `location`, `project_id`, `user_id`, `catalog`, `endpoints` and `headers`."""

    location: Location
    user_id: str = ""
    """Empty if the login names no user, as in a cloud without Keystone."""
    endpoints: dict[Service, str]

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.before_write, self.allowed_urls = settings.login.before_write, settings.login.allowed_urls
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            verify, self._cert = settings.region.get_requests_verify_args()
        self._verify = False if str(verify).lower() == "false" else True if str(verify).lower() == "true" else verify
        if self._verify is False:
            warnings.filterwarnings("ignore", message="Unverified HTTPS request")
        try:
            self.reply_timeout = float(settings.region.config.get("api_timeout") or TIMING.reply_timeout)
        except (TypeError, ValueError):
            raise LoginError("api_timeout must be a number of seconds") from None
        self._http = requests.Session()
        self._http.trust_env = not settings.login.isolated
        self._renewal: asyncio.Task[None] | None = None
        self._renew_at = math.inf
        self._early_renewal: asyncio.Task[None] | None = None
        self.headers: dict[str, str] = {}
        """The authentication headers. Each login makes a new dict, so `renew` can tell whether they are current."""

    @property
    def settings(self) -> Settings:
        return self._settings

    def close(self) -> None:
        for task in filter(None, (self._renewal, self._early_renewal)):
            task.cancel()
        self._http.close()

    def proxy_for(self, url: str) -> str | None:
        return None if self._settings.login.isolated else proxy_for(url)

    @cached_property
    def tls(self) -> ssl.SSLContext:
        """The TLS context for aiohttp, with the same CA and client certificate as the login uses."""
        ca_path = self._verify if isinstance(self._verify, str) else None
        if not ca_path and not self._settings.login.isolated:
            ca_path = os.environ.get("REQUESTS_CA_BUNDLE") or os.environ.get("CURL_CA_BUNDLE")
        ca_path = ca_path or requests.utils.DEFAULT_CA_BUNDLE_PATH
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        subject = f"the CA file {ca_path}"
        try:
            if self._verify is False:
                context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
            elif os.path.isdir(ca_path):
                context.load_verify_locations(capath=ca_path)
            else:
                context.load_verify_locations(ca_path)
            if self._cert:
                files = (self._cert,) if isinstance(self._cert, str) else self._cert
                subject = f"the client certificate {' with the key '.join(files)}"
                context.load_cert_chain(*files)
        except OSError as error:
            raise LoginError(f"{subject} cannot be used: {root_cause(error)}") from error
        return context

    async def log_in(self) -> None:
        """Get a token and read the catalog. Call this once, before any request."""
        if self._settings.auth_url.lower().startswith("https"):
            _ = self.tls  # Report a bad certificate file as such, and not as a failed handshake.
        await self._fetch_token()
        self._read_catalog()

    async def renew(self, rejected: dict[str, str]) -> None:
        """Get a new token after the `rejected` headers got a 401. Requests that had the same token share one login."""
        if rejected is not self.headers:
            return
        if not self._renewal or self._renewal.done():
            self._renewal = asyncio.create_task(self._fetch_token())
        await asyncio.shield(self._renewal)

    def renew_if_due(self) -> None:
        """Start to get a new token if this one expires soon. Requests go on with the old one meanwhile.

        Nova passes a request's token on to Cinder and Neutron for as long as it builds, and fails if it has expired.
        """

        async def renew() -> None:
            with suppress(CloudError):  # The old token still works, and its 401 will bring another attempt.
                await self.renew(self.headers)

        if time.monotonic() >= self._renew_at:
            self._renew_at, self._early_renewal = math.inf, asyncio.create_task(renew())

    @cached_property
    def _session(self) -> Session:
        return _Session(
            auth=self._settings.plugin,
            session=self._http,
            verify=self._verify,
            cert=self._cert,
            timeout=min(self.reply_timeout, 2 * TIMING.connect_timeout),
        )

    async def _fetch_token(self) -> None:
        def log_in() -> dict[str, str]:
            self._settings.plugin.invalidate()
            return dict(self._session.get_auth_headers() or {})

        self.headers = await self._retrying("identity login", log_in)
        with suppress(AttributeError, KeyError):  # Both times are by Keystone's clock, which may differ from ours.
            token = self._settings.plugin.auth_ref
            if (lifetime := (token.expires - token.issued).total_seconds()) > TIMING.shortest_renewed:
                self._renew_at = time.monotonic() + max(lifetime - TIMING.token_margin, lifetime / 2)

    async def request(self, method: str, url: str, headers: dict[str, str], body: Json | None = None) -> Reply:
        """Send Keystone a request that is safe to repeat, with the token in `headers`. Raise CloudError if it fails.

        A user waits for the reply, so a failure is retried only `Backoff.MIN_RETRIES` times, and a timeout is not.
        """

        def send() -> Reply:
            # A redirect would carry the token to wherever it points.
            response = self._session.request(
                url, method, json=body, headers=dict(headers), authenticated=False, redirect=False, log=False
            )
            if response.status_code >= 300:
                raise keystone_errors.HttpError(response=response)
            return Reply(response.status_code, response.headers, response.content)

        return await self._retrying(f"identity {method} {urlsplit(url).path}", send, is_brief=True)

    async def _retrying(self, label: str, call: Callable[[], T], *, is_brief: bool = False) -> T:
        """Run a blocking call of keystoneauth1 in a thread, and again while that may help. `label` names it."""
        subject = label if is_brief else f"the login at {without_secrets(self._settings.auth_url)}"
        backoff = Backoff()
        while True:
            try:
                result = await asyncio.get_running_loop().run_in_executor(_REQUEST_THREADS if is_brief else None, call)
                log.debug("%s: done", label)
                return result
            except (keystone_errors.ClientException, OSError, ValueError) as error:
                failure, patience, retry_after = self._classify(subject, error)
                log.debug("%s: %s", label, failure.status or "no reply")
                if not patience or (is_brief and failure.reason == "timed out"):
                    raise failure from error
                if (pause := backoff.pause(0) if is_brief else backoff.pause(patience, retry_after)) is None:
                    raise failure from error
            await asyncio.sleep(pause)

    def _classify(self, subject: str, error: Exception) -> tuple[CloudError, float, float | None]:
        """Return the error to show, the seconds to keep retrying (0 for no retry), and the reply's Retry-After."""
        if isinstance(error, keystone_errors.DiscoveryFailure) and isinstance(error.__context__, Exception):
            error = error.__context__
        response = getattr(error, "response", None)
        if response is not None:
            reply = Reply(response.status_code, response.headers, response.content)
            status, (kind, reason) = reply.status, reply.fault()
            if status < 400:
                status, reason = 502, "the reply is not a token"
            message = describe(subject, status, reason, reply.request_id)
            failure = CloudError(message, status=status, reason=reason, type=kind, request_id=reply.request_id)
            if reply.status == 500:
                return failure, TIMING.error_patience, None
            if reply.status > 500 or reply.status == 429 or (self.headers and reply.is_proxy_page):
                return failure, TIMING.patience, reply.retry_after
            credentials = "the user, the password or secret, the project and their domains"
            check = credentials if status in (400, 401) else "auth_url"
            return with_hint(failure, f"Check {check}."), 0, None
        reason = root_cause(error)
        if not isinstance(error, keystone_errors.ConnectionError | keystone_errors.DiscoveryFailure):
            return CloudError(f"{subject} failed: {reason}", reason=reason), 0, None
        failure = CloudError(describe(subject, 0, reason), reason=reason)
        if isinstance(error, keystone_errors.SSLError) and "certificate" in reason.lower():
            return with_hint(failure, CERTIFICATE_HINT), 0, None
        if self.headers:
            return failure, TIMING.patience, None
        hint = "Check auth_url, and your network, VPN and proxy settings."
        return with_hint(failure, hint), 0 if reason == "timed out" else TIMING.first_contact_patience, None

    def _read_catalog(self) -> None:
        plugin, config = self._settings.plugin, self._settings.region
        access: Any = plugin.auth_ref if isinstance(plugin, BaseIdentityPlugin) else None
        project_id = access.project_id if access else config.config["auth"].get("project_id")
        if not project_id:
            raise LoginError("the login is not for a project", hint="Set project_name or OS_PROJECT_NAME.")
        for name, stated in self._settings.expected_project.items():
            if (found := str(getattr(access, name))).casefold() != stated.casefold():
                message = f"the application credential is for the project {found}, and {name} is {stated}"
                raise LoginError(message, hint=f"Use a credential of that project, or take {name} out.")
        with suppress(KeyError):
            self.user_id = str((access and access.user_id) or "")
        self.catalog, self.project_id = access and access.service_catalog, str(project_id)
        self.location, self.endpoints = self.find_endpoints()

    def find_endpoints(self, other_region: str = "") -> tuple[Location, dict[Service, str]]:
        """Return the location and the endpoints of the configured region, or of another. This makes no request.

        A service's own endpoint or region in the settings is for the configured region alone.
        """
        config, endpoints = self._settings.region, {}
        region = other_region or config.get_region_name() or ""
        for service, descriptor in SERVICES.items():
            # If no region is configured, the first service's region is used for the other services.
            wanted = self._service_settings(descriptor.catalog_type) | (
                {"region": "", "url": ""} if other_region else {}
            )
            found = self.catalog is not None and self._catalog_entry(self.catalog, wanted, wanted["region"] or region)
            region = region or (found and found.region_name) or ""
            if url := wanted["url"] or (found and found.catalog_url):
                endpoints[service] = re.sub(r"[%$]\((project|tenant)_id\)s", self.project_id, url).rstrip("/")
        if not endpoints:
            entries = (self.catalog and self.catalog.catalog) or []
            regions = sorted({str(each.get("region")) for entry in entries for each in entry.get("endpoints", [])})
            message = f"the cloud's catalog has no {config.get_interface()} endpoints in the region {region!r}"
            hint = f"{did_you_mean(region, regions)} Its regions: {', '.join(regions) or 'none'}.".strip()
            code: Code = "region" if other_region else "login"
            raise LoginError(Diagnostic(message, hint="" if region in regions else hint, code=code, details=(region,)))
        if self.catalog is not None:  # Keystone serves every region, though the catalog often lists it in only one.
            endpoints.setdefault("identity", self._settings.auth_url.rstrip("/"))
        auth_url = self._settings.login.known_as or normal_auth_url(self._settings.auth_url)
        return Location(auth_url, region, self.project_id), endpoints

    def _service_settings(self, service_type: str) -> dict[str, Any]:
        """Return the region, endpoint override, type, name and interface that are configured for a service."""
        config, known = self._settings.region, self._settings.by_service
        if service_type not in known:
            known[service_type] = {
                "region": config.get_region_name(service_type),
                "url": config.get_endpoint(service_type),
                "type": config.get_service_type(service_type),
                "name": config.get_service_name(service_type),
                "interface": config.get_interface(service_type) or "public",
            }
        return known[service_type]

    def _catalog_entry(self, catalog: Any, wanted: dict[str, Any], region: str) -> Any:
        try:
            return catalog.endpoint_data_for(
                service_type=wanted["type"],
                service_name=wanted["name"],
                interface=wanted["interface"],
                region_name=region or None,
            )
        except (keystone_errors.EndpointNotFound, ValueError):  # The latter, if two aliases both lack the region.
            return None
