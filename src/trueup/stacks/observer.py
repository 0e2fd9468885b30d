"""`Observer`, which reads the cloud for the planner: first the stack's own objects, then whatever the planner asks."""

import asyncio
import json
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import TypeVar

from trueup.kinds import KINDS
from trueup.kinds.collections import COLLECTIONS
from trueup.kinds.object_ids import read_from
from trueup.model.cloud import Cloud, CloudError, Collection
from trueup.model.cloud_cache import CloudCache, Denied, Question
from trueup.model.diagnostics import TrueupError
from trueup.model.owners import STAND_IN
from trueup.model.records import Record
from trueup.model.values import Json, Value
from trueup.stacks.absence import confirm_gone
from trueup.stacks.access import access_error
from trueup.stacks.duplicates import confirm_create, find_duplicates, is_unconfirmed
from trueup.stacks.secrets import with_secret_label

T = TypeVar("T")
_MAX_PASSES = 200


class Observer:
    """Fills `cloud_view`, the planner's cache of the cloud, since the planner itself makes no calls."""

    def __init__(self, cloud: Cloud, stack_mark: str) -> None:
        self.cloud, self.stack_mark = cloud, stack_mark
        self.cloud_view = CloudCache(cloud.project_id, cloud.user_id)
        self.listed: set[str] = set()
        """The collections in which `observe` has read every object that has the stack's mark."""
        self._fetches: dict[Question, asyncio.Future[None]] = {}

    async def observe(self, records: list[Record], unconfirmed: Sequence[Record] = ()) -> list[Record]:
        """Read the recorded objects into the cloud view, and return the updated records.

        A record whose create got no reply gains its object's id, and each duplicate gains a record. Pass
        `StackRecord.unconfirmed` as `unconfirmed`.
        """
        cloud, mark = self.cloud, self.stack_mark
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
        await asyncio.gather(*(self._fetch_recorded(COLLECTIONS[name], list(ids)) for name, ids in wanted.items()))
        # Of two records with one id, the one that is not retired comes last, and so gives the live body.
        live = dict(self.cloud_view.bodies)
        updated = {
            each.create_id: self._for_user(each, live) for each in sorted(records, key=lambda each: not each.retired)
        }
        return [with_secret_label(updated[record.create_id]) for record in records]

    def _for_user(self, record: Record, live: dict[tuple[str, str], Json | None]) -> Record:
        """Apply `Kind.for_user` to a record and its cached body, for a kind whose objects belong to a user."""
        kind = KINDS[record.kind]
        if kind.for_user and kind.collection and record.id:
            key = kind.collection.name, record.id
            record, self.cloud_view.bodies[key] = kind.for_user(record, live[key], self.cloud.user_id)
        return record

    async def _fetch_recorded(self, collection: Collection, ids: list[str]) -> None:
        """Read recorded objects of one collection. If all seem gone, confirm that they are not merely hidden."""
        await self._fetch_many(collection, ids, with_marked=True)
        if collection.by_stack:
            self.listed.add(collection.name)
        if not collection.view_path and not any(self.cloud_view.bodies[collection.name, id] for id in ids):
            await confirm_gone(self.cloud, collection, ids, self.stack_mark)

    async def _fetch_many(self, collection: Collection, ids: list[str], *, with_marked: bool = False) -> None:
        for id, body in (await self.cloud.get_many(collection, ids, self.stack_mark, with_marked=with_marked)).items():
            self.cloud_view.bodies[collection.name, id] = body

    def forget(self) -> None:
        """Empty the cloud view, except for stand-ins. Call it after a round, as steps change other objects too."""
        stand_ins = {key: body for key, body in self.cloud_view.bodies.items() if body and STAND_IN in body}
        self.cloud_view.clear()
        self._fetches.clear()
        self.cloud_view.bodies |= stand_ins

    async def settle(self, evaluate: Callable[[], T], is_final: Callable[[T], bool] = lambda result: True) -> T:
        """Call `evaluate` and answer its cloud questions, until it asks none and `is_final` accepts its result."""
        for _ in range(_MAX_PASSES):
            self.cloud_view.open.clear()
            result = evaluate()
            questions = list(self.cloud_view.open)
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
                gets[question.subject].append(question)
            else:
                self._fetches[question] = asyncio.ensure_future(self._cache_answer([question], self._fetch(question)))
        for name, group in gets.items():
            fetch = self._fetch_many(COLLECTIONS[name], [question.text for question in group])
            self._fetches |= dict.fromkeys(group, asyncio.ensure_future(self._cache_answer(group, fetch)))
        await asyncio.gather(*{self._fetches[question] for question in questions})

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
        self.cloud_view.answers |= dict.fromkeys(questions, answer)

    async def _fetch(self, question: Question) -> Value:
        subject: Value = question.subject
        query = json.loads(question.query)
        if question.form == "highest":
            return await self.cloud.highest(subject)
        if question.form == "access":
            return await access_error(self.cloud, subject)
        if question.form == "read":
            return await self.cloud.call(subject, "GET", question.text, query=query)
        collection = COLLECTIONS[subject]
        found = await (
            self.cloud.find(collection, query) if question.form == "list" else self._look_up(collection, question.text)
        )
        for body in found:
            self.cloud_view.bodies.setdefault((collection.name, body["id"]), body)
        return found

    async def _look_up(self, collection: Collection, text: str) -> list[Json]:
        """Return the object whose id is `text`, or else all objects with that name."""
        text = collection.as_id(text)
        if collection.is_id(text) and (
            body := self.cloud_view.bodies.get((collection.name, text)) or await self.cloud.get(collection, text)
        ):
            return [body]
        if collection.view_path:
            return []
        if collection.small:
            await self._answer([question := Question("list", collection.name)])
            if isinstance(listed := self.cloud_view.answers[question], Denied):
                raise CloudError(listed.reason, status=403, reason=listed.reason)
        else:
            listed = await self.cloud.find(collection, collection.name_filter(text) if collection.name_filter else None)
        return [each for each in listed if each["id"] == text] or [
            each for each in listed if each.get(collection.name_field) == text
        ]
