"""Finds the object in the cloud that a claim, a mark or a server's attachment stands for. It never guesses."""

import re
from collections import defaultdict

from trueup.kinds import KINDS, adoption
from trueup.kinds.rest import on_wire
from trueup.model.addresses import other_spelling, part_key
from trueup.model.claims import Claim, Claims
from trueup.model.diagnostics import Diagnostic, Severity
from trueup.model.kind import Kind
from trueup.model.marks import Mark, stack_mark
from trueup.model.objects import Object, Resource
from trueup.model.remedies import Hint, Repeat
from trueup.model.values import Json, is_known, reveal
from trueup.planner.context import PlanContext
from trueup.planner.entry import Entry
from trueup.planner.references import resolve

_MOST_PARTS = 100
_DRAWN = re.compile(r"(?<=-)[a-z0-9]{12}(?=-|$)")


class AdoptionSearch:
    """Searches for one pass of planning. Whatever is unclear becomes an error in `remarks`."""

    def __init__(self, context: PlanContext, claims: Claims) -> None:
        self.context, self.claims = context, claims
        self.stack_mark = stack_mark(context.stack.name)
        self.remarks: list[Diagnostic] = []
        self.used: set[str] = set()
        """The keys of the claims that the template has a place for."""
        self.claimed = {id for claim in claims.by_key.values() for id in claim.ids}
        self._parts: dict[str, dict[str, Json]] = {}

    def remark(self, object: Object, message: str, hint: Hint = "", severity: Severity = "error") -> None:
        span = object.span if severity == "error" else None
        self.remarks.append(Diagnostic(message, span, hint, severity, object.key, code="adoption"))

    def claim(self, key: str) -> Claim | None:
        """Return the claim for a key, under either spelling of its address, and note that it was used."""
        for spelling in (key, other_spelling(key)):
            if spelling in self.claims.by_key:
                self.used.add(spelling)
                return self.claims.by_key[spelling]
        return None

    def find(self, resource: Resource, object: Object) -> Json | None:
        """Return the cloud's body for an object of the template, or None if no object is sure to be it."""
        if object.key == resource.address or self.claim(object.key):
            return self._main(resource, object)
        if resource.address not in self._parts:
            self._parts[resource.address] = self._find_parts(resource)
        return self._parts[resource.address].get(object.key)

    def _bodies(self, resource: Resource, kind: Kind, ids: list[str]) -> list[Json]:
        assert kind.collection
        bodies = [self.context.cloud_view.at(resource.location).get(kind.collection, id) for id in ids]
        return [body for body in bodies if body and not (kind.is_deleting and kind.is_deleting(body))]

    def _marked(self, kind: Kind, resource: Resource, object: Object) -> list[Json]:
        """Return the objects with this object's mark, without clones and backups that have a copy of it."""
        prefix = str(Mark(self.stack_mark, object.key, ""))
        if id_from := adoption.adoption_hooks(kind).id_from:
            named = self._bodies(resource, kind, [id_from(self._resolved(resource, object))])
            return [body for body in named if adoption.mark_on(kind, body).startswith(prefix)]
        ids = (self.claims.marked or {}).get(prefix, [])
        return [
            body
            for body in self._bodies(resource, kind, ids)
            if not adoption.is_copy(kind, body, reveal(object.fields))
        ]

    def _main(self, resource: Resource, object: Object, *, quiet: bool = False) -> Json | None:
        """Return the object that a claim or a mark names. With `quiet`, report nothing."""
        kind, claim = KINDS[object.kind], self.claim(object.key)
        if claim:
            claim.ids = [self._whole_id(resource, object, id) for id in claim.ids]
            bodies = self._bodies(resource, kind, claim.ids)
        elif self.claims.marked is not None:
            has_mark = kind.set_mark and adoption.adoption_hooks(kind).has_room(reveal(object.fields))
            bodies = self._marked(kind, resource, object) if has_mark else self._unmarked(resource, object)
        else:
            return None
        sound = [body for body in bodies if not (kind.has_create_failed and kind.has_create_failed(body))]
        # A failed volume may hold data, and a failed object with our mark is ours to clear away.
        usable = sound or (bodies if kind.irreplaceable or not claim or claim.is_asked else [])
        if kind.irreplaceable and (users := kind.users):  # A successor that nothing uses yet does not have the data.
            usable = sorted(usable, key=lambda body: not users(body))
        chosen = usable[0] if usable and (claim or len(usable) == 1) else None
        if quiet:
            return chosen
        if usable and not chosen:
            self._unclear(object, usable)
        elif claim and claim.ids and not bodies:
            hint, severity = ("", "error") if claim.is_asked else ("The next apply makes a new one.", "warning")
            self.remark(object, f"the cloud has no {kind.noun} {claim.ids[0]}", hint, severity)  # type: ignore[arg-type]
        for body in bodies if claim else ():
            if body is not chosen:
                message = f"{kind.noun} {body['id']}, which a failed change left behind, is not taken over"
                self.remark(object, message, "Delete it yourself once nothing needs it.", "warning")
        return chosen

    def _resolved(self, resource: Resource, object: Object) -> Json:
        return resolve(self.context, Entry(object=object, kind=KINDS[object.kind], resource=resource), {}).fields

    def _whole_id(self, resource: Resource, object: Object, id: str) -> str:
        """Return an id with its parents' ids before it, if its collection is nested. Heat knows only the last part."""
        kind = KINDS[object.kind]
        if kind.collection and kind.collection.view_path:  # Other tools make up an id for what has none of its own.
            return viewed if isinstance(viewed := self._resolved(resource, object).get(kind.id_field), str) else id
        id = kind.collection.as_id(id) if kind.collection else id
        if not kind.collection or not kind.collection.parents or "/" in id:
            return id
        parents = [on_wire(kind, self._resolved(resource, object)).get(key) for key in kind.collection.parents]
        return "/".join([*map(str, parents), id]) if is_known(parents) else id

    def _unmarked(self, resource: Resource, object: Object) -> list[Json]:
        """Find an object of a kind that has no room for a mark, by the fields that the kind is `identified_by`.

        The random part of a generated name is ignored, since it came from the stack's lost id. Anyone can make an
        object with the values that a template states, so the user is asked unless a member has the stack's mark, the
        name is generated, or the object's content proves it.
        """
        kind, cloud_view = KINDS[object.kind], self.context.cloud_view.at(resource.location)
        assert kind.collection
        if kind.collection.view_path:
            return self._bodies(resource, kind, [self._whole_id(resource, object, "")])
        stated, hooks = self._resolved(resource, object), adoption.adoption_hooks(kind)
        wanted = on_wire(kind, kind.identifying(stated))
        generated = object.initial.get("name") if "name" not in wanted else None
        parents = {key: wanted.get(key) for key in kind.collection.parents}
        listed = cloud_view.list(kind.collection, **parents) or []
        if isinstance(generated, str):
            listed = [body for body in listed if _DRAWN.sub("", body["name"]) == _DRAWN.sub("", generated)]
        listed = [body for body in listed if wanted.items() <= body.items() and (wanted or generated)]
        ours = {id for ids in (self.claims.marked or {}).values() for id in ids}
        members, project = hooks.members, cloud_view.project_id
        proven = [
            body for body in listed if hooks.is_proven(stated, body) or not ours.isdisjoint(members(body, cloud_view))
        ]
        empty = [
            body for body in listed if not members(body, cloud_view) and body.get("project_id", project) == project
        ]
        if len(empty) == 1 and not (proven or generated):  # `_main` asks about several.
            self._unclear(object, empty)
        return proven or empty

    def _unclear(self, object: Object, bodies: list[Json]) -> None:
        noun, ids = KINDS[object.kind].noun, ", ".join(body["id"] for body in bodies)
        question = f"which {noun} it is, of {ids}" if bodies[1:] else f"whether it is {noun} {ids}"
        hint = Repeat("Say so with {}. With nothing after the `=`, a new one is made.", "take", (f"{object.key}=ID",))
        self.remark(object, f"cannot tell {question}", hint)

    def _find_parts(self, resource: Resource) -> dict[str, Json]:
        """Return, by key, the bodies of a server's inline disks and ports."""
        main = next((each for each in resource.objects if each.key == resource.address), None)
        server = self._main(resource, main, quiet=True) if main and KINDS[main.kind].runs_guests else None
        found: dict[str, Json] = {}
        for name in adoption.PARTS:
            parts = [each for each in resource.objects if each.kind == name and each is not main]
            if parts := [each for each in parts if not self.claim(each.key)]:
                found |= self._match(resource, KINDS[name], parts, server)
        return found

    def candidates(self, resource: Resource, kind: Kind, server: Json) -> list[Json]:
        """Return the server's volumes or ports that could be inline objects of this resource."""
        keys = [part_key(resource.address, f"{kind.name}{n}" if n else "root") for n in range(_MOST_PARTS)]
        own = {str(Mark(self.stack_mark, key, "")) for key in keys}
        links = (each for each in resource.objects if KINDS[each.kind].link)
        named = {text for each in links if isinstance(text := reveal(each.fields.get(kind.name)), str)}
        found = []
        for body in adoption.PARTS[kind.name].listed(server, self.context.cloud_view.at(resource.location)):
            if body["id"] in self.claimed or self.context.entry_of(body["id"]) or named & {body["id"], body["name"]}:
                continue
            if mark := adoption.mark_on(kind, body):
                is_possible = mark[: mark.rindex(":") + 1] in own or not mark.startswith(self.stack_mark)
            else:
                is_possible = adoption.PARTS[kind.name].may_be_inline(body)
            if is_possible:
                found.append(body)
        return found

    def _described(self, resource: Resource, part: Object) -> Json:
        return adoption.PARTS[part.kind].describe(part, resource, lambda: self._resolved(resource, part))

    def _is_certain_match(self, resource: Resource, part: Object, body: Json) -> bool:
        is_marked = bool(adoption.mark_on(KINDS[part.kind], body))
        return is_marked or adoption.PARTS[part.kind].is_certain_match(part, resource, body)

    def _match(self, resource: Resource, kind: Kind, parts: list[Object], server: Json | None) -> dict[str, Json]:
        """Pair a resource's inline objects with the server's, by the kind's tests from strictest to loosest."""
        marked = {part.key: bodies[0] for part in parts if len(bodies := self._marked(kind, resource, part)) == 1}
        if server is None:
            return marked
        pool, fits = self.candidates(resource, kind, server), adoption.PARTS[kind.name].fits
        fields = {part.key: self._described(resource, part) for part in parts}
        pairs: dict[str, Json] = {}
        unclear: dict[str, list[Json]] = {}
        for fit in fits:
            rivals: dict[tuple[str, ...], list[Object]] = defaultdict(list)
            for part in (part for part in parts if part.key not in pairs):
                rivals[tuple(body["id"] for body in pool if fit(fields[part.key], body))].append(part)
            for ids, wanting in rivals.items():
                offered = [body for body in pool if body["id"] in ids]
                # Keys outlive edits of the list, so marks settle it only where they are all there.
                by_mark = [marked[part.key] for part in wanting if marked.get(part.key, {}).get("id") in ids]
                are_alike = all(fields[part.key] == fields[wanting[0].key] for part in wanting)
                if len(by_mark) == len(wanting):
                    offered = by_mark
                elif len(offered) > len(wanting) or not are_alike:
                    unclear |= {part.key: offered for part in wanting if offered}
                    continue
                pairs |= {part.key: body for part, body in zip(wanting, offered, strict=False)}
                taken = {body["id"] for body in pairs.values()}
                pool = [body for body in pool if body["id"] not in taken]
        for part in parts:
            if part.key in pairs:
                if not self._is_certain_match(resource, part, pairs[part.key]):
                    self._unclear(part, [pairs.pop(part.key)])
            elif offered := [body for body in unclear.get(part.key, []) if body in pool]:
                self._unclear(part, offered)
            elif part.key in marked and all(body["id"] != marked[part.key]["id"] for body in pairs.values()):
                pairs[part.key] = marked[part.key]
            else:
                hint = Repeat("If it was only taken off the server, add {}.", "take", (f"{part.key}=ID",))
                self.remark(part, f"the server has no such {kind.noun}, so the next apply makes one", hint, "warning")
        return pairs
