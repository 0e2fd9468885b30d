"""Turns what a template states into what the cloud takes: ids for names, and plain values for secrets."""

from collections.abc import Callable

from trueup.kinds.collections import COLLECTIONS
from trueup.model.diagnostics import did_you_mean
from trueup.model.objects import ObjectId
from trueup.model.values import UNKNOWN, Json, Pinnable, Unknown, Value, is_known, map_leaves, reveal
from trueup.planner.context import PlanContext
from trueup.planner.entry import Entry, Resolved

_LISTED_CANDIDATES = 10
_ID_LENGTH = 36


def resolve(context: PlanContext, entry: Entry, pins: Json, fresh: frozenset[str] = frozenset()) -> Resolved:
    """Return an entry's fields, resolved. A name keeps the id that `pins` has for it, except in the `fresh` fields."""
    resolved = Resolved()
    for name, stated in entry.object.fields.items():
        if context.secrets.add(entry.resource.address, stated):
            resolved.secret.append(name)
            stated = reveal(stated)
        elif context.secrets.stated and context.secrets.repeats_one(stated):
            resolved.secret.append(name)
        if stated is not None:
            resolved.fields[name] = resolve_field(context, entry, name, stated, {} if name in fresh else pins, resolved)
    return resolved


def resolve_field(context: PlanContext, entry: Entry, name: str, value: Value, pins: Json, into: Resolved) -> Value:
    """Return one field's value with ids in place of names, and add the pins that this makes to `into`."""

    def plain(leaf: Value) -> Value:
        return (
            context.current_id(leaf) if isinstance(leaf, Unknown) else str(leaf) if isinstance(leaf, Pinnable) else leaf
        )

    def one(collection: str, item: Value) -> Value:
        if item is None or isinstance(item, Unknown):
            return _own(context, entry, collection, plain(item))
        return _resolve_name(context, entry, name, collection, item, pins, into)

    def within(item: Value, refers: dict[str, str]) -> Value:
        if not isinstance(item, dict):
            return plain(item)
        return {key: one(refers[key], v) if key in refers else plain(v) for key, v in item.items() if v is not None}

    refers = entry.kind.fields[name].refers
    if not refers:
        return map_leaves(value, plain)
    if isinstance(refers, dict):
        return [within(item, refers) for item in value] if isinstance(value, list) else plain(value)
    if isinstance(value, list):
        ids = [one(refers, item) for item in value if item is not None]
        return list(dict.fromkeys(ids))
    return one(refers, value)


def _canonical(entry: Entry, kind: str) -> Callable[[Json], Value] | None:
    """Return the collection's `canonical`, unless the entry is a link, which joins objects by their ids."""
    return None if entry.kind.link else COLLECTIONS[kind].canonical


def _own(context: PlanContext, entry: Entry, kind: str, id: Value) -> Value:
    """Return what the entry's field holds to refer to one of the template's objects."""
    return context.at(entry.location).canonical_form(kind, id) if id and _canonical(entry, kind) else id


def _resolve_name(
    context: PlanContext, entry: Entry, field: str, kind: str, item: Value, pins: Json, into: Resolved
) -> Value:
    """Return the id for a name or an id. The stack's own objects come first, then pins, then the cloud."""
    collection, context = COLLECTIONS[kind], context.at(entry.location)
    text = collection.as_id(str(item))
    pin = f"{kind}?{item.query}" if isinstance(item, Pinnable) else f"{kind}:{text}"
    pin = f"id of {pin}" if collection.canonical and not _canonical(entry, kind) else pin
    if ObjectId(kind, text, entry.location) in context.by_id:
        return _own(context, entry, kind, text)
    if not (pin in pins and collection.pinned):
        owns = {key: id for key, id in context.own_named(kind, text).items() if key != entry.key}
        if len(owns) > 1:
            context.add_diagnostic(entry, f"{' and '.join(owns)} are all named {_shown(into, field, text)}", field)
        if owns:
            return _own(context, entry, kind, next(iter(owns.values())))
    if pin in pins:
        value = pins[pin]
    elif ObjectId(kind, text, entry.location) in context.record_index.by_id and not _canonical(entry, kind):
        return text
    else:
        value = _look_up(context, entry, field, kind, text, into)
    if is_known(value):
        into.pins[pin] = value
        is_id = isinstance(value, str) and not collection.canonical
        if is_id and value != text and field not in into.secret and not isinstance(item, Pinnable):
            context.labels[value] = text
    return value


def _shown(into: Resolved, field: str, text: str) -> str:
    return "as this secret says" if field in into.secret else repr(text)


def _look_up(context: PlanContext, entry: Entry, field: str, kind: str, text: str, into: Resolved) -> Value:
    collection, noun = COLLECTIONS[kind], kind.replace("_", " ")
    found = context.named(kind, text)
    if isinstance(found, Unknown):
        return UNKNOWN
    if collection.prefers_own:
        found = [body for body in found if body.get("project_id") == context.stack.project_id] or found
    if len(found) == 1:
        return canonical(found[0]) if (canonical := _canonical(entry, kind)) else found[0]["id"]
    if found:
        ids = ", ".join(body["id"] for body in found[:_LISTED_CANDIDATES])
        message = f"{len(found)} {noun}s are named {_shown(into, field, text)}: {ids}"
        context.add_diagnostic(entry, message, field, "Give the id of the one that you mean.", code="reference")
    else:
        # A project can have thousands of servers and volumes, which a suggestion is not worth listing.
        others = [] if collection.by_stack or field in into.secret else context.cloud_view.list(collection) or []
        names = [body.get(collection.name_field) or "" for body in others]
        hint = did_you_mean(
            text, [*names, *(name for *of, name in context.names if of == [entry.location, kind])] if others else []
        )
        message = f"there is no {noun} named {_shown(into, field, text)}"
        context.add_diagnostic(entry, message, field, hint, code="reference")
    return UNKNOWN


def _check_known_parts(context: PlanContext, entry: Entry, name: str, length: int, most: int | None) -> None:
    """Report a partly unknown text whose known parts are too long, or leave too little room for an id."""
    noun = name.replace("_", " ")
    if most is not None and length > most:
        context.add_diagnostic(entry, f"{noun} will be longer than {most} characters", name)
    elif most is not None and length and length + _ID_LENGTH > most:
        message = f"{noun} may turn out longer than {most} characters, since its known parts have {length}"
        context.add_diagnostic(entry, message, name, severity="warning")


def validate(context: PlanContext, entry: Entry) -> None:
    """Report the errors that show in an entry's fields alone, with no look at the cloud."""
    kind, fields = entry.kind, entry.resolved.fields
    for name, field in kind.fields.items():
        if field.required and name not in fields and entry.object.initial.get(name) is None:
            context.add_diagnostic(entry, f"a {kind.noun} needs a {name.replace('_', ' ')}")
            fields[name] = UNKNOWN
        elif name in fields and is_known(fields[name]) and (fault := field.fault_in(fields[name])):
            context.add_diagnostic(entry, f"{name.replace('_', ' ')} {fault}", name)
        elif isinstance(text := fields.get(name), Unknown) and field.type.name == "string":
            _check_known_parts(context, entry, name, text.shortest, field.type.most)
    context.add_findings(entry, kind.validate(fields) if kind.validate else ())
