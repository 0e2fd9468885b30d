"""The client for one OpenStack service: builds URLs, negotiates microversions, and sends and decodes JSON."""

import asyncio
import json
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote, urlencode

import aiohttp

from trueup.cloud.identity import Identity
from trueup.cloud.replies import Reply
from trueup.cloud.transport import Stream, Transport
from trueup.model.cloud import BARE_LIST, OWN_USER, CloudError, Microversion, Query, Service
from trueup.model.diagnostics import LoginError
from trueup.model.services import SERVICES
from trueup.model.values import Json

_ENDPOINT = re.compile(r"(?i)(https?://[^/]+.*?)(/v\d+(?:\.\d+)?(/[^/]+)?)?")


def _dotted(version: Microversion) -> str:
    return f"{version[0]}.{version[1]}"


def _encode_query(query: Query) -> str:
    """Return a query string. A list repeats its parameter, and None leaves the parameter out."""

    def text(value: Any) -> str:
        return json.dumps(value) if isinstance(value, bool | dict) else str(value)

    pairs = [
        (name, text(each))
        for name, value in query.items()
        for each in (value if isinstance(value, list | tuple) else [value])
        if each is not None
    ]
    return urlencode(pairs, quote_via=quote, safe=":,")


class Api:
    """The API of one service.

    Calls assume the baseline microversion. Version discovery costs a request, so it runs only after the cloud answers
    406 or a caller asks for `highest`.
    """

    def __init__(self, service: Service, url: str, identity: Identity, session: aiohttp.ClientSession) -> None:
        parts = _ENDPOINT.fullmatch(url)
        if not parts:
            raise LoginError(f"the {service} endpoint must start with https:// or http://, and it is {url!r}")
        self._service, self._descriptor = service, SERVICES[service]
        self._root = parts[1]
        project = parts[3] or (f"/{identity.project_id}" if self._descriptor.needs_project else "")
        self.url = f"{self._root}/{self._descriptor.root}{project}"
        self._user = quote(identity.user_id, safe="")
        self._transport = Transport(service, url, identity, session)
        self._highest: Microversion | None = None if self._descriptor.baseline else (0, 0)
        self._discovering = asyncio.Lock()

    async def highest(self) -> Microversion:
        """Return the service's highest microversion, or (0, 0) if it has none. The answer is cached."""
        async with self._discovering:
            if self._highest is None:
                self._highest = await self._discover()
        return self._highest

    async def _discover(self) -> Microversion:
        major = self._descriptor.root
        headers = {"Accept": "application/json"}
        try:
            reply = await self._transport.request("GET", f"{self._root}/{major}/", f"/{major}/", headers)
        except CloudError as error:
            if error.status >= 500 or not error.status:
                raise
            reply = await self._transport.request("GET", f"{self._root}/", "/", headers)
        document = reply.json if isinstance(reply.json, dict) else {}
        entries = document.get("versions") or [document.get("version") or {}]
        texts = [str(entry.get("max_version") or entry.get("version")) for entry in entries]
        found = [re.fullmatch(rf"({major[1]})\.(\d+)", text) for text in texts]
        return max(((int(each[1]), int(each[2])) for each in found if each), default=(0, 0))

    async def call(self, *arguments: Any, **options: Any) -> Json:
        """Send a request, with the arguments of `request`, and return its JSON."""
        found = (await self.request(*arguments, **options)).json
        return {BARE_LIST: found} if isinstance(found, list) else found if isinstance(found, dict) else {}

    async def request(
        self,
        method: str,
        path: str,
        body: Any = None,
        query: Query | None = None,
        version: Microversion | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> Reply:
        """Send a request and return its reply. After a 406, send it again if discovery lowers the microversion."""
        all_headers = {"Accept": "application/json"}
        is_json = not isinstance(body, bytes | None)
        if is_json:
            all_headers["Content-Type"] = self._descriptor.patch_type if method == "PATCH" else "application/json"
        all_headers |= {name.title(): value for name, value in (headers or {}).items()}
        content = json.dumps(body).encode() if is_json else body
        path = path.replace(OWN_USER, self._user)
        url = self._url(path, query)
        while True:
            version_headers = self._version_headers(method, path, version)
            try:
                return await self._transport.request(method, url, path, version_headers | all_headers, content)
            except CloudError as error:
                if error.status != 406 or not version_headers:
                    raise
                await self.highest()
                if self._version_headers(method, path, version) == version_headers:
                    raise

    async def put_stream(self, path: str, stream: Stream, more: Mapping[str, str]) -> None:
        """PUT a binary body, such as an image's data."""
        headers = {"Accept": "application/json", "Content-Type": "application/octet-stream"}
        headers |= {name.title(): value for name, value in more.items()}
        await self._transport.request("PUT", self._url(path, None), path, headers, stream)

    def _url(self, path: str, query: Query | None) -> str:
        url = self.url + quote(path, safe="/%?&=:,@+")
        text = _encode_query(query or {})
        return f"{url}{'&' if '?' in url else '?'}{text}" if text else url

    def _version_headers(self, method: str, path: str, version: Microversion | None) -> dict[str, str]:
        """Return the microversion headers. Raise a 406 CloudError if the cloud is known to lack `version`."""
        if not (baseline := self._descriptor.baseline):
            return {}
        if version and self._highest is not None and version > self._highest:
            offer = f"at most {_dotted(self._highest)}" if any(self._highest) else "none"
            reason = f"needs microversion {_dotted(version)}, and this cloud offers {offer}"
            raise CloudError(f"{self._service} {method} {path} {reason}", status=406, reason=reason)
        version = version or min(baseline, self._highest or baseline)
        if not any(version):
            return {}
        headers = {"OpenStack-API-Version": f"{self._service} {_dotted(version)}"}
        if (old := self._descriptor.old_version_header) and version < old[1]:
            headers[old[0]] = _dotted(version)
        return headers
