"""Makes records for objects that exist already, so that the planner treats them as if the stack had created them."""

import uuid

from msgspec import structs

from trueup.kinds import KINDS, adoption
from trueup.kinds.collections import COLLECTIONS
from trueup.kinds.rest import CROWDED_NOTE
from trueup.model.addresses import enclosing, parse
from trueup.model.claims import Claims
from trueup.model.diagnostics import Diagnostic, did_you_mean
from trueup.model.marks import Mark, create_id_for, is_crowded
from trueup.model.objects import Change, ObjectId, Removal
from trueup.model.records import ASSUMED, UNMARKED, Record
from trueup.model.remedies import Run
from trueup.model.steps import FieldChange
from trueup.model.values import Json, Pinnable, Value, is_known, reveal
from trueup.planner.adoption_search import AdoptionSearch
from trueup.planner.context import PlanContext
from trueup.planner.diff import compare, was_not_taken
from trueup.planner.entry import Entry, references
from trueup.planner.references import resolve


class Adopter:
    """Implements `context.AdoptionSource` for one pass of planning."""

    def __init__(self, context: PlanContext, claims: Claims) -> None:
        self.context, self.claims, self.search = context, claims, AdoptionSearch(context, claims)
        self.records: dict[str, Record] = {}
        self.assumed: dict[str, list[str]] = {}
        """By key, the fields that cannot be read back and are taken as matching."""
        self.only_adopts = claims.scope != "plan"
        """If adopted objects are left as they are, every value that depends on them stays known."""

    def take(self, entry: Entry) -> Record | None:
        """Return a record for an object that has none, if the object is claimed and exists."""
        kind, claim = entry.kind, self.search.claim(entry.key)
        live = self.search.find(entry.resource, entry.object) if kind.collection else self._from_state(entry)
        if live is None or not self._is_free(entry, live):
            return None
        record = self._blank(entry, live["id"])
        record.private = {name: value for name, value in (claim.private if claim else {}).items() if name != "made"}
        # A restored backup has the mark of its original, whose create id is in use.
        mark = adoption.mark_on(kind, live)
        if mark.startswith(str(Mark(self.search.stack_mark, entry.key, ""))):
            record.create_id = mark.rpartition(":")[2]
        else:
            record.marked_as = UNMARKED if kind.set_mark or not self.only_adopts else ""
        if entry.object.make:
            record.private["made"] = self._made(entry, claim.private if claim else {})
        hooks = adoption.adoption_hooks(kind)
        if not claim and (loss := hooks.loses(entry.object.fields)):
            self.search.remark(entry.object, loss, severity="warning")
        if kind.marked_in == "description" and record.marked_as and is_crowded(live.get("description")):
            self.search.remark(entry.object, CROWDED_NOTE.message, CROWDED_NOTE.hint, "note")
        if hooks.part and entry.key != entry.resource.address and (server_id := hooks.part.dies_with(live)):
            record.private[adoption.DIES_WITH] = server_id
        entry.resolved = resolve(self.context, entry, self._pins(entry, live))
        return self._filled(entry, record, live)

    def take_link(self, entry: Entry) -> Record | None:
        """Return a record for a link that the cloud has. A missing link is left for the next apply to make."""
        claim = self.search.claim(entry.resource.address)
        if entry.live is None and claim and claim.is_asked and entry.key == entry.resource.address:
            self.search.remark(entry.object, f"the cloud has no such {entry.kind.noun} between these objects")
        if entry.live is None or not (claim or self.claims.scope == "stack" or self._is_on_what_is_taken(entry)):
            return None
        joined = (self.context.entry_of(id) for _, id in references(entry, entry.resolved.fields))
        entry.is_borrowed &= self.claims.marked is not None and not any(joined)
        if entry.is_borrowed:
            message = f"nothing shows that the stack made this {entry.kind.noun}, so it stays when it leaves the stack"
            hint = Run(
                "If it is the stack's, run {}.", "import", (self.context.stack.name, entry.key, entry.live["id"])
            )
            self.search.remark(entry.object, message, hint, "warning")
        if field := adoption.adoption_hooks(entry.kind).retained_field(entry.live):
            part = self.context.entry_of(entry.resolved.fields[field])
            if part and part.key in self.records and part.key != part.resource.address:
                self.records[part.key].on_remove = Removal.RETAIN
        return self._filled(entry, self._blank(entry, entry.live["id"]), entry.live)

    def _is_on_what_is_taken(self, entry: Entry) -> bool:
        """Return whether the link is on an object being adopted, as a router's interfaces are."""
        link = entry.kind.link
        assert link
        anchor = self.context.entry_of(entry.resolved.fields.get(link.bundled_into or link.ends[0]))
        return bool(anchor and anchor.key in self.records)

    def _blank(self, entry: Entry, id: str) -> Record:
        """Return an empty record. Its create id is the same in every pass, so that saved plans compare equal."""
        is_unique = entry.kind.set_mark and not (entry.kind.id_field and entry.location)
        create_id = create_id_for(id if is_unique else f"{self.context.stack.id} {entry.key} {id}")
        return Record(
            create_id=create_id,
            key=entry.key,
            resource=entry.resource.address,
            kind=entry.kind.name,
            id=id,
            location=entry.location,
        )

    def _from_state(self, entry: Entry) -> Json | None:
        """Return a body for an object that lives only in the state.

        A random value that the other tool never generated gives None, and the next apply makes it.
        """
        claim, fields = self.search.claim(entry.key), resolve(self.context, entry, {}).fields
        if claim and claim.is_asked:
            self.search.remark(entry.object, "it is not in the cloud, so there is nothing to take over")
            return None
        is_undrawn = entry.object.make and not claim and self.claims.marked is None
        if self.claims.scope != "stack" or is_undrawn or not is_known(fields):
            return None
        own = str(uuid.uuid5(uuid.NAMESPACE_URL, f"{self.context.stack.id}/{entry.key}"))
        return {"id": fields.get(entry.kind.id_field) or (claim.ids[0] if claim and claim.ids else own)}

    def _made(self, entry: Entry, private: Json) -> Value:
        """Return a generated value as the other tool had it, or a new one with a warning if that is lost."""
        assert entry.object.make
        if "made" in private:
            return private["made"]
        hint = "Servers and volumes that were made with the old one stay. What else uses it shows as a change."
        self.search.remark(entry.object, "its value is lost, and a new one was drawn", hint, "warning")
        if entry.key not in self.claims.drawn:
            self.claims.drawn[entry.key] = entry.object.make()
        return self.claims.drawn[entry.key]

    def _is_free(self, entry: Entry, live: Json) -> bool:
        """Return whether no stack has this object yet, and report an error if one does."""
        kind, id, mark = entry.kind, live["id"], adoption.mark_on(entry.kind, live)
        own = self.context.by_id.get(
            key := ObjectId(kind.name, id, entry.location)
        ) or self.context.record_index.by_id.get(key)
        if (owner := self.claims.owners.get(key)) or (mark and not mark.startswith(self.search.stack_mark)):
            whose = f"the trueup stack {owner}" if owner else "another trueup stack"
            forget = Run("Take it out of that stack first, with {}.", "forget", (owner or "STACK", "ADDRESS"))
            hint = forget if owner else (forget, "If that stack does not have it, remove its mark.")
            self.search.remark(entry.object, f"{kind.noun} {id} belongs to {whose}", hint)
        elif own:
            move = Run("{} renames it.", "move", (self.context.stack.name, own.key, entry.key))
            self.search.remark(entry.object, f"{kind.noun} {id} is {own.key} already", move)
        else:
            return True
        return False

    def _pins(self, entry: Entry, live: Json) -> Json:
        """Pin each name to the id that the object was made with, even if the name means another id today."""
        pins, found = {}, adoption.origins(entry.kind, live)
        for name, field in entry.kind.fields.items():
            text, actual = reveal(entry.object.fields.get(name)), found.get(name)
            if not isinstance(field.refers, str) or not isinstance(text, str) or not actual:
                continue
            collection = COLLECTIONS.get(field.refers)
            if collection and collection.pinned and self._stands_for(entry, field.refers, text, actual):
                pins[f"{field.refers}?{text.query}" if isinstance(text, Pinnable) else f"{field.refers}:{text}"] = (
                    actual
                )
        return pins

    def _stands_for(self, entry: Entry, collection: str, text: str, actual: Value) -> bool:
        if isinstance(text, Pinnable) or text == actual:
            return True
        today = self.context.at(entry.location).named(collection, text)
        if not isinstance(today, list) or ObjectId(collection, text, entry.location) in self.context.by_id:
            return False
        if not adoption.may_have_meant(collection, text, actual, today):
            return False
        if isinstance(actual, str) and all(body["id"] != actual for body in today):
            message = f"it was made from {collection} {actual}, which is not what the template's name means today"
            self.search.remark(entry.object, message, "It keeps that one while the name stays the same.", "note")
        return True

    def _drop_idle_nulls(self, entry: Entry, record: Record, live: Json) -> None:
        """Count as not stated each null whose empty value the object lacks, so that no plan takes a firewall away."""
        fields, stated = entry.kind.fields, entry.resolved.fields
        if not (nulled := {name: stated[name] for name in entry.object.nulled if name in stated}):
            return
        idle = {
            name for name in nulled if was_not_taken(fields[name], nulled[name], live.get(fields[name].wire or name))
        }
        changes = compare(self.context, entry, structs.replace(record, fields=nulled), live)
        idle |= nulled.keys() & {*changes.additions, *(change.field for change in changes.changes)}
        entry.object.fields = {name: value for name, value in entry.object.fields.items() if name not in idle}
        entry.resolved.fields = {name: value for name, value in stated.items() if name not in idle}

    def _filled(self, entry: Entry, record: Record, live: Json) -> Record:
        """Return the record with its fields. Where the cloud differs from the template, the cloud's value counts as
        applied, so the next plan shows a change.
        """
        self._drop_idle_nulls(entry, record, live)
        kind, stated, hooks = entry.kind, entry.resolved.fields, adoption.adoption_hooks(entry.kind)
        record.fields = {name: value for name, value in stated.items() if is_known(value)}
        for change in compare(self.context, entry, record, live).changes:
            field, have = kind.fields[change.field], change.before
            if field.shared == "always" and have is not None:
                ours = record.fields.get(change.field, ())
                have = (
                    {k: have[k] for k in have if k in ours}
                    if isinstance(have, dict)
                    else [m for m in have if m in ours]
                )
            if self._is_taken_as_applied(entry, change):
                record.fields.setdefault(change.field, ASSUMED)
            elif have is None or not field.readable:
                record.fields.pop(change.field, None)
            elif not field.contested:
                record.fields[change.field] = have
        if hooks.settle:
            parts = self.search.candidates
            hooks.settle(
                record,
                stated,
                live,
                self.context.cloud_view.at(entry.location),
                lambda name: parts(entry.resource, KINDS[name], live),
            )
        found = adoption.origins(kind, live)
        assumed = [
            name
            for name, value in record.fields.items()
            if kind.collection and not kind.fields[name].readable and name not in hooks.settles
            if found.get(name) != value
        ]
        if assumed:
            self.assumed[entry.key] = assumed
        entry.recorded = record.fields
        self.records[entry.key] = record = entry.outcome(record)
        return record

    def _is_taken_as_applied(self, entry: Entry, change: FieldChange) -> bool:
        """Return whether to overlook a difference that would replace or rebuild the object.

        It is overlooked if the cloud does not show the field, or if a lost value may have caused it.
        """
        field = entry.kind.fields[change.field]
        if not entry.kind.set_mark or change.effect not in (Change.REPLACE, Change.REBUILD):
            return False
        is_remade = field.refers in adoption.REMADE_ALIKE and not is_known(change.after)
        is_recovered = self.claims.marked is not None
        return not field.readable or is_recovered or (is_remade and change.before in self.search.claimed)

    def remarks(self) -> list[Diagnostic]:
        """Return the diagnostics of this adoption. Call it once the whole template is evaluated."""
        context, found = self.context, list(self.search.remarks)
        for key, names in self.assumed.items() if not self.only_adopts else ():
            message = f"its {', '.join(names)} cannot be read back, and counts as matching the template"
            found.append(Diagnostic(message, severity="note", address=key, code="adoption"))
        for key, claim in self.claims.by_key.items():
            entry = context.entries.get(key)
            if key in self.search.used or (entry and entry.record):
                continue
            if entry or not context.deferred.isdisjoint([key, *enclosing(key)]):
                if self.only_adopts:
                    message = "it cannot be taken over, since it depends on something that does not exist yet"
                    hint = "Take it over with a template from before that was added."
                    found.append(Diagnostic(message, claim.span, hint, address=key, code="adoption"))
            elif claim.is_asked:
                hint = did_you_mean(key, context.entries) or "Declare it first, and give the path of that template."
                found.append(Diagnostic(f"the template has nothing at {key}", claim.span, hint, code="adoption"))
            elif claim.ids and parse(key).address not in context.resources:
                message = f"it is not in the template, so {claim.ids[0]} is not taken over"
                found.append(Diagnostic(message, severity="warning", address=key, code="adoption"))
        return found
