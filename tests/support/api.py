"""A small synchronous OpenStack client, so that tests see the cloud without going through the code under test."""

import json
import ssl
import time
import urllib.error
import urllib.request
from typing import Any, NamedTuple
from urllib.parse import urlsplit

SERVICE_TYPES = {"volume": ("block-storage", "volumev3", "volume"), "share": ("sharev2", "shared-file-system")}
VERSION_PREFIXES = {
    "network": "/v2.0",
    "image": "/v2",
    "identity": "/v3",
    "load-balancer": "/v2",
    "dns": "/v2",
    "key-manager": "/v1",
}
DEFAULT_VERSIONS = {"compute": "2.87", "volume": "3.60"}


class Reply(NamedTuple):
    status: int
    headers: Any
    body: Any


class Refused(Exception):
    """The cloud answered with a status of 400 or more."""

    def __init__(self, request, reply):
        super().__init__(f"{request}: {reply.status} {reply.body}")
        self.status, self.headers, self.body = reply


def until(predicate, timeout=120, shortest=0.001):
    """Call `predicate` until it returns something true, and return that."""
    deadline, pause = time.monotonic() + timeout, shortest
    while not (result := predicate()):
        assert time.monotonic() < deadline, f"still false after {timeout} s"
        time.sleep(pause)
        pause = max(min(pause * 1.5, 0.5), shortest)
    return result


class Api:
    """`api("compute", "GET", "/servers/detail")` for one clouds.yaml entry.

    Services are compute, volume, network, image and identity. Paths leave out `/v2.0`, `/v2` and the project.
    """

    def __init__(self, cloud_config):
        self.config = cloud_config
        context = None
        if cloud_config["auth"]["auth_url"].startswith("https"):
            context = ssl.create_default_context(cafile=cloud_config.get("cacert"))
        self._open = urllib.request.build_opener(*self._handlers(context)).open
        self.login()

    def _handlers(self, context):
        if urlsplit(self.config["auth"]["auth_url"]).hostname in ("127.0.0.1", "localhost"):
            yield urllib.request.ProxyHandler({})
        yield urllib.request.HTTPSHandler(context=context or ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))

    def login(self):
        auth = self.config["auth"]
        url = auth["auth_url"].rstrip("/").removesuffix("/v3") + "/v3/auth/tokens"
        reply = self.send("POST", url, {"auth": _login_body(auth)})
        if reply.status >= 400:
            raise Refused(f"POST {url}", reply)
        self.token, token = reply.headers["X-Subject-Token"], reply.body["token"]
        self.project_id, self.user_id, self.catalog = token["project"]["id"], token["user"]["id"], token["catalog"]

    def endpoint(self, service):
        url = next(
            endpoint["url"].rstrip("/")
            for name in SERVICE_TYPES.get(service, (service,))
            for entry in self.catalog
            if entry["type"] == name
            for endpoint in entry["endpoints"]
            if endpoint["interface"] == self.config.get("interface", "public")
            and self.config.get("region_name") in (None, endpoint["region"])
        )
        prefix = VERSION_PREFIXES.get(service, "")
        return url.removesuffix(prefix) + prefix

    def send(self, method, url, body=None, headers=None):
        """One request as given, with no token."""
        raw = isinstance(body, bytes)
        media = {} if body is None else {"Content-Type": "application/octet-stream" if raw else "application/json"}
        data = body if raw or body is None else json.dumps(body).encode()
        headers = {"Accept": "application/json", "User-Agent": "tests", **media, **(headers or {})}
        try:
            response = self._open(urllib.request.Request(url, data, headers, method=method), timeout=120)
        except urllib.error.HTTPError as error:
            response = error
        with response:
            content = response.read()
        is_json = content and "json" in response.headers.get("Content-Type", "")
        return Reply(response.status, response.headers, json.loads(content) if is_json else content or None)

    def reply(self, service, method, path, body=None, version=None, headers=None):
        """The whole reply, whatever its status. `path` may be a full URL, such as a link to the next page."""
        headers = dict(headers or {})
        if version := version or DEFAULT_VERSIONS.get(service):
            headers["OpenStack-API-Version"] = f"{service} {version}"
        if service == "share":
            headers.setdefault("X-OpenStack-Manila-API-Version", "2.55")
        if service == "image" and method == "PATCH":
            headers.setdefault("Content-Type", "application/openstack-images-v2.1-json-patch")
        url = path if "://" in path.partition("?")[0] else self.endpoint(service) + path
        reply = self.send(method, url, body, {"X-Auth-Token": self.token, **headers})
        if reply.status == 401:
            self.login()
            reply = self.send(method, url, body, {"X-Auth-Token": self.token, **headers})
        return reply

    def __call__(self, service, method, path, body=None, version=None, headers=None):
        reply = self.reply(service, method, path, body, version, headers)
        if reply.status >= 400:
            raise Refused(f"{method} {path}", reply)
        return reply.body


def _login_body(auth):
    if "application_credential_id" in auth:
        credential = {"id": auth["application_credential_id"], "secret": auth["application_credential_secret"]}
        return {"identity": {"methods": ["application_credential"], "application_credential": credential}}

    def named(kind, name_key):
        if f"{kind}_id" in auth:
            return {"id": auth[f"{kind}_id"]}
        domain_name = auth.get(f"{kind}_domain_name")
        domain = {"name": domain_name} if domain_name else {"id": auth.get(f"{kind}_domain_id", "default")}
        return {"name": auth[name_key], "domain": domain}

    user = {**named("user", "username"), "password": auth["password"]}
    return {
        "identity": {"methods": ["password"], "password": {"user": user}},
        "scope": {"project": named("project", "project_name")},
    }
