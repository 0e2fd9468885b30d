"""The implementation of `model.cloud.Cloud` over HTTP."""

import asyncio
from collections.abc import Iterable, Mapping
from typing import Any

from trueup.cloud import collections
from trueup.cloud.api import Api
from trueup.cloud.bulk_creates import Batch, create_one
from trueup.cloud.identity import Identity
from trueup.cloud.login import Login
from trueup.cloud.poller import Poller
from trueup.cloud.stored_credentials import login_from
from trueup.cloud.transport import new_session
from trueup.cloud.uploads import HashedSource
from trueup.model.cloud import CloudError, Collection, Microversion, Query, Response, Service
from trueup.model.services import SERVICES
from trueup.model.values import Json


class Client:
    """The clients, pollers and bulk requests of one login in one region. See `model.cloud.Cloud`."""

    def __init__(self, identity: Identity, other_region: str = "") -> None:
        self._allowed_urls = identity.allowed_urls
        self.location, self._endpoints = (
            identity.find_endpoints(other_region) if other_region else (identity.location, identity.endpoints)
        )
        self.has_stated_region = bool(identity.settings.region.get_region_name())
        self._regions = {self.location.region: self}
        """The login's clients, by region. They share this table."""
        self._identity = identity
        self._session = new_session(identity.reply_timeout)
        self._apis: dict[Service, Api] = {}
        self._pollers: dict[tuple[str, str], Poller] = {}
        self._batches: dict[tuple[str, str], Batch] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    async def close(self) -> None:
        """Cancel the pollers and bulk requests, and close the connections, in every region."""
        tasks = [task for client in self._regions.values() for task in client._tasks]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        for client in self._regions.values():
            await client._session.close()

    def in_region(self, region: str) -> "Client":
        """Return the client for a region, which uses the same token. A cloud that names no regions has only one."""
        if not (region and self.location.region):
            return self
        if region not in self._regions:
            client = self._regions[region] = Client(self._identity, region)
            client._regions = self._regions
        return self._regions[region]

    def login_from(self, credential: bytes) -> Login:
        """Return the login that a stored credential describes. See `stored_credentials.login_from`."""
        return login_from(credential, self._identity.settings, self._endpoints.get("identity", ""))

    @property
    def project_id(self) -> str:
        return self.location.project_id

    @property
    def user_id(self) -> str:
        return self._identity.user_id

    def offers(self, service: Service) -> bool:
        return service in self._endpoints

    async def highest(self, service: Service) -> Microversion:
        return await self._api(service).highest() if self.offers(service) else (0, 0)

    async def call(self, service: Service, method: str, path: str, body: Any = None, **options: Any) -> Json:
        return await self._api(service).call(method.upper(), path, body, **options)

    async def request(self, service: Service, method: str, path: str, body: Any = None, **options: Any) -> Response:
        return await self._api(service).request(method.upper(), path, body, **options)

    async def create(self, collection: Collection, item: Json, *, batch: str | None = None) -> Json:
        api = self._api(collection.service)
        if batch is None or collection.parents or not SERVICES[collection.service].has_bulk_create:
            return await create_one(api, collection, item)
        key = (collection.path, batch)
        if key not in self._batches or not self._batches[key].is_open:
            self._batches[key] = Batch(api, collection)
            self._track(self._batches[key].task)
        return await self._batches[key].add(item)

    async def get(self, collection: Collection, id: str) -> Json | None:
        return await collections.get(self._api(collection.service), collection, id)

    async def find(self, collection: Collection, query: Query | None = None) -> list[Json]:
        return await collections.find(self._api(collection.service), collection, query)

    async def get_many(
        self, collection: Collection, ids: Iterable[str], stack: str, *, with_marked: bool = False
    ) -> dict[str, Json | None]:
        wanted = list(dict.fromkeys(ids))
        found: dict[str, Json | None] = {}
        if wanted:
            api = self._api(collection.service)
            results = await collections.get_many(api, collection, wanted, stack, with_marked=with_marked)
            for id, item in results.items():
                if isinstance(item, CloudError):
                    raise item
                found[id] = item
        return found

    async def poll(self, collection: Collection, id: str, stack: str, waited: float) -> Json | None:
        key = (collection.name, stack)
        if key not in self._pollers:
            self._pollers[key] = Poller(self._api(collection.service), collection, stack)
            self._track(self._pollers[key].task)
        return await self._pollers[key].poll(id, waited)

    async def upload(self, service: Service, path: str, source: str, headers: Mapping[str, str] = {}) -> dict[str, str]:
        hashed = HashedSource(source, self._allowed_urls)
        await self._api(service).put_stream(path, hashed.open, headers)
        return hashed.digests

    async def digests(self, source: str) -> dict[str, str]:
        hashed = HashedSource(source, self._allowed_urls)
        async with hashed.open() as chunks:
            async for _ in chunks:
                pass
        return hashed.digests

    def _track(self, task: asyncio.Task[None]) -> None:
        """Remember a background task until it ends, so that `close` can cancel it."""
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    def _api(self, service: Service) -> Api:
        if service not in self._apis:
            if not self.offers(service):
                reason = f"the cloud's catalog has no {service} service in the region {self.location.region!r}"
                # 400 marks a refusal, since nothing was done. A 404 would mean that an object is gone.
                raise CloudError(reason, status=400, reason=reason, type="EndpointNotFound")
            self._apis[service] = Api(service, self._endpoints[service], self._identity, self._session)
        return self._apis[service]
