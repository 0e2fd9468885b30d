"""`Clouds`, which holds a client for each of a stack's locations, and logs in to one only when it is needed."""

import asyncio
import json
from collections.abc import Callable, Iterator
from contextlib import AsyncExitStack
from typing import TYPE_CHECKING
from urllib.parse import quote

from msgspec import structs

from trueup.cloud import Login, connect
from trueup.model.cloud import CloudError
from trueup.model.diagnostics import Diagnostic, LoginError, TrueupError
from trueup.model.locations import Destination, Location, shown
from trueup.model.program import Directives
from trueup.model.records import StackRecord
from trueup.model.remedies import Repeat
from trueup.model.values import Json, has_secret, reveal

if TYPE_CHECKING:
    from trueup.cloud.client import Client


def is_outage(error: TrueupError) -> bool:
    """Return whether the cloud failed to answer, as opposed to refusing."""
    return isinstance(error, CloudError) and not error.is_refusal


def in_usual_region(client: "Client", stack: StackRecord | None, template: Directives) -> "Client":
    """Return the main login's client for the objects that state no region.

    A login with no region takes the stack's. So does one whose region is not the template's choice, as long as the
    template names the stack's.
    """
    if stack is None:
        return client if client.has_stated_region else client.in_region(next(iter(template.regions), ""))
    is_named = stack.location.region in template.regions and "region_name" not in template.login
    may_follow = client.project_id == stack.location.project_id and (is_named or not client.has_stated_region)
    return client.in_region(stack.location.region) if may_follow else client


def _without_region(settings: Json) -> Json:
    """Return the settings that a token depends on. An endpoint is for one region, so it ties the settings to that."""
    has_endpoint = any(name.endswith("_endpoint_override") for name in settings)
    return {name: reveal(value) for name, value in settings.items() if has_endpoint or name != "region_name"}


class Clouds:
    """The clients of one run. `main` is the main login's, and `earlier` yields the stored templates, newest first.

    The state holds no login, only the `Destination` that last led to each location. Its settings come from `template`,
    or from an earlier one if `template` no longer leads there.
    """

    def __init__(
        self,
        main: "Client",
        login: Login,
        stack: StackRecord,
        template: Directives,
        earlier: Callable[[], Iterator[Directives]],
        exits: AsyncExitStack,
    ) -> None:
        self._main, self._login, self._stack, self._template = main, login, stack, template
        self._earlier, self._exits = earlier, exits
        self.clients: dict[Location | None, Client] = {}
        """The locations that have been reached so far."""
        self.reached: dict[Destination, Location | None] = {}
        """Where each of the template's destinations has led so far."""
        self.secret_locations = stack.secret_locations
        self._logins: dict[str, Client | TrueupError] = {}
        self._logging_in = asyncio.Lock()

    async def start(self) -> "Client":
        """Return the client for the stack's own location. Raise if the login is to another project or region."""
        stack, main = self._stack, self._main
        if not stack.location.is_same(main.location):
            await self._find_own_location()
        await self.locate(Destination())
        self.reached[Destination(region=main.location.region)] = self.reached[Destination()]
        return self.clients[None]

    async def _find_own_location(self) -> None:
        """Find another login that leads to the stack's location, if a template's edit has changed the main one."""
        stack, main, template = self._stack, self._main, self._template
        is_known = any(location.is_same(main.location) for location, way in stack.destinations if way == Destination())
        if template.logins and (is_known or next(self._earlier(), template).login != template.login):
            for name in template.logins:
                if stack.location.is_same((await self._open(Destination(name), template)).location):
                    await self.locate(Destination(name))
                    return
        hint = "Log in there, or use another stack name.", Repeat("Or choose another state with {}.", "state")
        message = f"stack {stack.name} belongs to {stack.location}, and you are logged in to {main.location}"
        raise TrueupError(message, hint=hint, code="wrong-project")

    async def locate(self, destination: Destination) -> Location | None:
        """Return the location that one of the template's destinations leads to."""
        stack, settings = self._stack, self._template.logins.get(destination.login, self._template.login)
        is_secret = destination.has_secret_region if destination.region else has_secret(settings.get("region_name"))
        try:
            client = self._in_last_region(destination, await self._open(destination, self._template))
        except LoginError as error:
            if is_secret and error.diagnostics[0].code == "region":
                message = "the cloud's catalog has no endpoints in the region that a secret value names"
                raise LoginError(Diagnostic(message, code="region")) from None
            raise
        location = stack.relative(client.location)
        if location and is_secret and location not in stack.secret_locations:
            stack.secret_locations.append(location)
        ways = dict(stack.destinations)
        is_plainer = location in ways and ways[location].region and not destination.region  # For `_in_last_region`.
        if location and (location not in self.reached.values() or is_plainer):
            stack.destinations = [*(ways | {location: destination}).items()]
        if location in self.reached.values() and self.clients[location].user_id != client.user_id:
            message = (
                f"two logins lead to {shown(location, stack.secret_locations) or client.location} as different users"
            )
            raise LoginError(message, hint="Use one of them for all that is in this project and region.")
        self.clients[location], self.reached[destination] = client, location
        return location

    def _in_last_region(self, destination: Destination, client: "Client") -> "Client":
        """Return the client for the region that a login led to before, unless an edit of the template has changed that.

        The region may come from `clouds.yaml`, `OS_REGION_NAME` or the order of the catalog, which must move no object.
        """
        settings, ways = self._template.logins.get(destination.login), self._stack.destinations
        known = [to for to, way in ways if way == destination and to.project_id == client.project_id]
        if settings is None or "region_name" in settings or not known or any(map(client.location.is_same, known)):
            return client
        earlier = next(self._earlier(), None)
        is_unedited = earlier and reveal(earlier.logins.get(destination.login)) == reveal(settings)
        return client.in_region(known[-1].region) if is_unedited else client

    async def reach(self, location: Location | None) -> "Client":
        """Return the client for a location. Raise if no login leads there, since any other would find nothing."""
        if location in self.clients:
            return self.clients[location]
        assert location
        errors: list[TrueupError] = []
        name = shown(location, self.secret_locations)
        for destination, template in self._ways_to(location):
            try:
                client = await self._open(structs.replace(destination, region=location.region), template)
            except TrueupError as error:
                errors.append(error)
                continue
            if location.is_same(client.location):
                return self.clients.setdefault(location, client)
            other = client.location if name == location else "another"
            message = f"the stack has objects in {name}, and their login now leads to {other}"
            hint = "Nothing was changed. Point the login back at that project."
            errors.append(TrueupError(message, hint=hint, code="wrong-project"))
        raise errors[0] if errors else LoginError(f"the stack has objects in {name}, and no login leads there")

    def lacks_secret_login(self, location: Location | None) -> bool:
        """Return whether a location has not been reached, and a secret in Barbican was the last way there."""
        return location not in self.clients and any(
            way.secret for to, way in self._stack.destinations if to == location
        )

    def _ways_to(self, location: Location) -> Iterator[tuple[Destination, Directives]]:
        """Yield the destinations that may lead to a location, likeliest first, each with the template that has it."""
        last, template = dict(self._stack.destinations).get(location, Destination()), self._template
        if is_declared := not last.login or last.login in template.logins:
            yield last, template
        if last.login or self.reached[Destination()]:
            yield from ((last, each) for each in self._earlier() if not last.login or last.login in each.logins)
        if not is_declared:  # It may have been renamed, along with a change of its password.
            yield from ((Destination(name), template) for name in ("", *template.logins))

    async def _open(self, destination: Destination, template: Directives) -> "Client":
        if destination.secret:
            reader = await self._open(destination.secret_at or Destination(), template)
            client = await self._log_in(f"{reader.location} {destination.secret}", reader, destination.secret)
            return client.in_region(destination.region)
        stated, main = template.logins.get(destination.login, template.login), self._template.login
        if reveal(stated) == reveal(main):
            return self._main.in_region(destination.region)
        settings, region = _without_region(stated), reveal(stated.get("region_name", ""))
        has_same_token = settings == _without_region(main) and region
        # An isolated login, as the sandbox's and the server's are, must never lead to what a template names.
        if has_same_token or self._login.isolated or self._login.acting or (self._login.cloud and not settings):
            return self._main.in_region(destination.region or region)
        if template.missing_for_login:  # Otherwise OS_PASSWORD, which is for another cloud, would fill the gap.
            raise TrueupError(*template.missing_for_login)
        client = await self._log_in(json.dumps(settings, sort_keys=True), settings)
        return client.in_region(destination.region or region)

    async def _log_in(self, key: str, source: "Json | Client", secret: str = "") -> "Client":
        """Log in with these settings, or with a secret that this client reads. Each `key` gets one attempt."""
        async with self._logging_in:
            if key not in self._logins:
                try:
                    login = self._with(source) if isinstance(source, dict) else await _stored_login(source, secret)
                    self._logins[key] = await self._exits.enter_async_context(connect(login))
                except TrueupError as error:
                    self._logins[key] = error
        if isinstance(outcome := self._logins[key], TrueupError):
            raise outcome
        return outcome

    def _with(self, settings: Json) -> Login:
        """Return the login for a template's settings. Those that name no cloud add to the user's choice of one."""
        names_cloud = bool(settings.keys() & {"cloud", "auth_url"})
        return structs.replace(self._login, cloud=None if names_cloud else self._login.cloud, settings=settings)


async def _stored_login(reader: "Client", secret: str) -> Login:
    path = f"/secrets/{quote(secret, safe='')}/payload"
    return reader.login_from((await reader.request("key-manager", "GET", path, headers={"Accept": "*/*"})).content)
