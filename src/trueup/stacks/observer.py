"""`Observer`, which reads the cloud for the planner: first the stack's own objects, then whatever the planner asks."""

import asyncio
import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from msgspec import structs

from trueup.kinds import KINDS
from trueup.kinds.collections import COLLECTIONS
from trueup.kinds.object_ids import read_from
from trueup.model.cloud import CloudError, Collection
from trueup.model.cloud_cache import CloudCache, Denied, Question
from trueup.model.diagnostics import Diagnostic, TrueupError
from trueup.model.locations import Destination, Location, shown
from trueup.model.owners import STAND_IN
from trueup.model.records import Record
from trueup.model.values import Json, Value
from trueup.stacks.absence import confirm_gone
from trueup.stacks.access import access_error
from trueup.stacks.clouds import Clouds, is_outage
from trueup.stacks.duplicates import confirm_create, find_duplicates, is_unconfirmed
from trueup.stacks.secrets import with_secret_label

T = TypeVar("T")
_MAX_PASSES = 200
_OUTAGE_HINT = "What is there is left alone, with all that depends on it. Run this again once it is back."
_LOCKOUT_HINT = "What is there is left alone. Apply a template that has a working secret for that project."


def _for_user(view: CloudCache, record: Record, live: dict[tuple[str, str], Json | None]) -> Record:
    """Apply `Kind.for_user` to a record and its cached body, for a kind whose objects belong to a user."""
    kind = KINDS[record.kind]
    if kind.for_user and kind.collection and record.id:
        key = kind.collection.name, record.id
        record, view.bodies[key] = kind.for_user(record, live[key], view.user_id)
    return record


class Observer:
    """Fills `cloud_view`, the planner's cache of the cloud, since the planner itself makes no calls.

    With `survives_outages`, a location that does not answer is cut off, unless it is the stack's only one.
    """

    def __init__(self, clouds: Clouds, stack_mark: str, *, survives_outages: bool = False) -> None:
        self.clouds, self.stack_mark, self._survives_outages = clouds, stack_mark, survives_outages
        self.cloud_view = CloudCache(clouds.clients[None].project_id)
        self.cloud_view.secret_locations = clouds.secret_locations
        self.cloud_view.reached |= clouds.reached
        for location in clouds.reached.values():
            self.cloud_view.at(location).user_id = clouds.clients[location].user_id
        self.listed: set[tuple[Location | None, str]] = set()
        """The locations and collections in which `observe` has read every object that has the stack's mark."""
        self._fetches: dict[Question, asyncio.Future[None]] = {}
        self.outages: dict[Location | None, Diagnostic] = {}
        """An error for each location that was cut off."""
        self.locked_out: set[Location | None] = set()
        """Those that were cut off because their secret no longer logs in. The template may name another by now."""

    async def observe(self, records: list[Record], unconfirmed: Sequence[Record] = ()) -> list[Record]:
        """Read the recorded objects into the cloud view, and return the updated records.

        A record whose create got no reply gains its object's id, and each duplicate gains a record. Pass
        `StackRecord.unconfirmed` as `unconfirmed`.
        """
        views = dict.fromkeys(self.cloud_view.at(each.location) for each in (*records, *unconfirmed))
        updated = {each.create_id: each for each in records if not is_unconfirmed(each)}

        async def observe_in(view: CloudCache) -> None:
            here, sent = ([each for each in some if each.location == view.location] for some in (records, unconfirmed))
            with self._surviving(view):
                here = await self._observe(view, here, sent)
            updated.update((each.create_id, each) for each in here)

        await asyncio.gather(*map(observe_in, views))
        return [with_secret_label(record) for record in updated.values()]

    async def _observe(self, view: CloudCache, records: list[Record], unconfirmed: list[Record]) -> list[Record]:
        cloud, mark = await self.clouds.reach(view.location), self.stack_mark
        view.user_id = cloud.user_id
        recorded, create_ids = {record.object_id for record in records}, {record.create_id for record in records}
        found = await asyncio.gather(
            *(confirm_create(cloud, mark, r, recorded, unconfirmed) for r in records if is_unconfirmed(r)),
            *(find_duplicates(cloud, mark, r, recorded) for r in unconfirmed if r.create_id not in create_ids),
        )
        records = [record for record in records if not is_unconfirmed(record)] + [r for each in found for r in each]
        wanted: dict[str, dict[str, None]] = defaultdict(dict)
        for record in records:
            for field, collection in read_from(KINDS[record.kind]).items():
                if id := record.fields.get(field) if field else record.id:
                    wanted[collection.name][id] = None
        await asyncio.gather(
            *(self._fetch_recorded(view, COLLECTIONS[name], list(ids)) for name, ids in wanted.items())
        )
        # Of two records with one id, the one that is not retired comes last, and so gives the live body.
        live = dict(view.bodies)
        updated = {
            each.create_id: _for_user(view, each, live) for each in sorted(records, key=lambda each: not each.retired)
        }
        return [updated[record.create_id] for record in records]

    @contextmanager
    def _surviving(self, view: CloudCache) -> Iterator[None]:
        """Cut the location off if it does not answer a request of the block, or if its secret no longer logs in."""
        try:
            yield
        except TrueupError as error:
            is_locked_out = not is_outage(error) and self.clouds.lacks_secret_login(view.location)
            if not ((is_outage(error) or is_locked_out) and self._survives_outages and len(view.views) > 1):
                raise
            if is_locked_out:
                self.locked_out.add(view.location)
            view.is_cut_off, hint = True, _LOCKOUT_HINT if is_locked_out else _OUTAGE_HINT
            location = shown(view.location, view.secret_locations) or self.clouds.clients[None].location
            message = f"{location.seen_from(self.cloud_view.project_id)} cannot be read: {error}"
            self.outages.setdefault(view.location, Diagnostic(message, hint=hint, code="unreachable"))

    def end_planning(self) -> list[Diagnostic]:
        """Return an error for each location that was cut off. A step that asks about one gets an answer or fails."""
        self._survives_outages = False
        for location in self.outages:
            self.cloud_view.at(location).is_cut_off = False
            self._fetches = {each: fetch for each, fetch in self._fetches.items() if each.location != location}
        return list(self.outages.values())

    async def _fetch_recorded(self, view: CloudCache, collection: Collection, ids: list[str]) -> None:
        """Read recorded objects of one collection. If all seem gone, confirm that they are not merely hidden."""
        await self._fetch_many(view, collection, ids, with_marked=True)
        if collection.by_stack:
            self.listed.add((view.location, collection.name))
        if not collection.view_path and not any(view.bodies[collection.name, id] for id in ids):
            await confirm_gone(await self.clouds.reach(view.location), collection, ids, self.stack_mark)

    async def _fetch_many(
        self, view: CloudCache, collection: Collection, ids: list[str], *, with_marked: bool = False
    ) -> None:
        cloud = await self.clouds.reach(view.location)
        for id, body in (await cloud.get_many(collection, ids, self.stack_mark, with_marked=with_marked)).items():
            view.bodies[collection.name, id] = body

    def forget(self) -> None:
        """Empty the cloud view, except for stand-ins. Call it after a round, as steps change other objects too."""
        self._fetches.clear()
        for view in self.cloud_view.views.values():
            stand_ins = {key: body for key, body in view.bodies.items() if body and STAND_IN in body}
            view.clear()
            view.bodies |= stand_ins

    async def find_locations(self, evaluate: Callable[[], object]) -> list[Location | None]:
        """Return the locations that a template names, as far as `evaluate` can tell them without reading the cloud."""
        while True:
            self.cloud_view.open.clear()
            evaluate()
            if not await self._locate_open():
                return list(dict.fromkeys(self.clouds.reached.values()))

    async def _locate_open(self) -> bool:
        """Log in for the open destinations, and return whether there were any."""
        destinations = [each for each in self.cloud_view.open if isinstance(each, Destination)]
        for destination in destinations:
            try:
                location = self.cloud_view.reached[destination] = await self.clouds.locate(destination)
                self.cloud_view.at(location).user_id = self.clouds.clients[location].user_id
            except TrueupError as error:
                first, name = error.diagnostics[0], destination.login or (destination.secret and "the secret")
                message = f"cannot log in with {name}: {first.message}" if name else first.message
                failure = self.cloud_view.reached[destination] = structs.replace(first, message=message)
                if is_outage(error) and self._survives_outages:
                    self.cloud_view.reached[destination] = structs.replace(failure, severity="warning")
                    self.outages[self.cloud_view.locate(destination).location] = structs.replace(
                        failure, hint=_OUTAGE_HINT
                    )
        return bool(destinations)

    async def settle(self, evaluate: Callable[[], T], is_final: Callable[[T], bool] = lambda result: True) -> T:
        """Call `evaluate` and answer its cloud questions, until it asks none and `is_final` accepts its result."""
        for _ in range(_MAX_PASSES):
            self.cloud_view.open.clear()
            result = evaluate()
            questions = [each for each in self.cloud_view.open if isinstance(each, Question)]
            if await self._locate_open():  # The pass took objects to be nowhere, so its other questions are moot.
                continue
            if not questions and is_final(result):
                return result
            await self._answer(questions)
        message = f"the template's names and lookups did not settle in {_MAX_PASSES} passes"
        raise TrueupError(message, code="unknown-value")

    async def _answer(self, questions: list[Question]) -> None:
        """Fetch the answers into the cloud view. Concurrent steps that ask the same question share one fetch."""
        gets = defaultdict(list)
        for question in questions:
            if question in self._fetches:
                continue
            if question.form == "get":
                gets[question.location, question.subject].append(question)
            else:
                self._fetches[question] = asyncio.ensure_future(self._cache_answer([question], self._fetch(question)))
        for group in gets.values():
            self._fetches |= dict.fromkeys(group, asyncio.ensure_future(self._get_together(group)))

        async def awaited(fetch: asyncio.Future[None], location: Location | None) -> None:
            with self._surviving(self.cloud_view.at(location)):
                await fetch

        fetches = {self._fetches[question]: question.location for question in questions}
        await asyncio.gather(*(awaited(*each) for each in fetches.items()))

    async def _get_together(self, group: list[Question]) -> None:
        """Answer `get` questions on one collection. A refusal may be of any one id, so each is then read by itself."""
        view, collection = self.cloud_view.at(group[0].location), COLLECTIONS[group[0].subject]
        await self._cache_answer(group, self._fetch_many(view, collection, [question.text for question in group]))
        if len(group) > 1 and isinstance(view.answers[group[0]], Denied):
            await asyncio.gather(*(self._get_together([question]) for question in group))

    async def _cache_answer(self, questions: list[Question], fetch: Value) -> None:
        """Await the fetch and cache its answer. A refusal by the cloud is cached as `Denied`."""
        try:
            answer = await fetch
        except CloudError as error:
            # Only checks ask questions of these two forms, so an endpoint that is missing counts as a refusal.
            is_unrouted = error.status == 404 and questions[0].form in ("read", "highest")
            if not (error.is_refusal or is_unrouted):
                raise
            is_lacking = (
                error.status == 404 and questions[0].form == "list" and COLLECTIONS[questions[0].subject].is_optional
            )
            answer = [] if is_lacking else Denied(error.reason or str(error))
        self.cloud_view.at(questions[0].location).answers |= dict.fromkeys(questions, answer)

    async def _fetch(self, question: Question) -> Value:
        subject: Value = question.subject
        query, view = json.loads(question.query), self.cloud_view.at(question.location)
        cloud = await self.clouds.reach(view.location)
        if question.form == "highest":
            return await cloud.highest(subject)
        if question.form == "access":
            return await access_error(cloud, subject, question.text)
        if question.form == "read":
            return await cloud.call(subject, "GET", question.text, query=query)
        collection = COLLECTIONS[subject]
        found = await (
            cloud.find(collection, query) if question.form == "list" else self._look_up(view, collection, question.text)
        )
        for body in found:
            view.bodies.setdefault((collection.name, body["id"]), body)
        return found

    async def _look_up(self, view: CloudCache, collection: Collection, text: str) -> list[Json]:
        """Return the object whose id is `text`, or else all objects with that name."""
        cloud = await self.clouds.reach(view.location)
        text = collection.as_id(text)
        if collection.is_id(text) and (
            body := view.bodies.get((collection.name, text)) or await cloud.get(collection, text)
        ):
            return [body]
        if collection.view_path:
            return []
        if collection.small:
            await self._answer([question := Question("list", collection.name, location=view.location)])
            await self._fetches[question]  # This raises if the location was cut off.
            if isinstance(listed := view.answers[question], Denied):
                raise CloudError(listed.reason, status=403, reason=listed.reason)
        else:
            listed = await cloud.find(collection, collection.name_filter(text) if collection.name_filter else None)
        return [each for each in listed if each["id"] == text] or [
            each for each in listed if each.get(collection.name_field) == text
        ]
