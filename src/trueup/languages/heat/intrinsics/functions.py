"""The intrinsic functions that depend on nothing but their arguments.

Each takes its evaluated arguments, and raises Fault if they are wrong. Keyword options select the behaviour of a
template version: see `syntax/versions.py`.
"""

import hashlib
import itertools
import json
import math
import re
from collections.abc import Callable
from functools import partial
from typing import Any
from urllib.parse import quote, urlencode, urlunsplit

from trueup.languages import budget
from trueup.languages.heat.intrinsics import stand_ins
from trueup.languages.heat.limits import MAX_CHARACTERS, MAX_VALUES
from trueup.languages.heat.meter import spend, weigh
from trueup.languages.heat.operands import (
    Fault,
    from_json,
    hidden,
    inspect,
    joined,
    on_plain_values,
    select,
    too_large,
    unwrap_collection,
)
from trueup.model.diagnostics import did_you_mean
from trueup.model.values import Json, Secret, Unknown, Value, has_secret, leaves, reveal, unknown_from

URL_PARTS = ("scheme", "username", "password", "host", "port", "path", "query", "fragment")
_NOUNS: dict[type, str] = {str: "string", dict: "map", list: "list"}


def _tried_with(stand_in: Callable[[Value], Value], **options: Any) -> Callable[..., Callable[..., Value]]:
    """Return a decorator that applies `on_plain_values` with these options."""
    return partial(on_plain_values, stand_in=stand_in, **options)


def _expect(value: Value, kind: type, what: str) -> Any:
    if not isinstance(value, kind):
        raise Fault(f"{what} must be a {_NOUNS[kind]}")
    return value


def _map_or_null(value: Value, what: str) -> Json:
    return {} if value is None else dict(_expect(value, dict, what))


def str_replace(arguments: Json, *, structures: bool = True, all_used: bool = False, filled: bool = False) -> Value:
    """Replace each param in the template text, longest name first. Inserted text is not searched again.

    `structures` allows lists and maps as values, `all_used` refuses an unused param, and `filled` an empty value.
    """
    template, params = arguments["template"], arguments["params"]
    if isinstance(template, str) and isinstance(params, dict):
        # A param that the text does not use must not make the result unknown or secret.
        params = {key: item if key in template else stand_ins.filled(reveal(item)) for key, item in params.items()}
    return _replace([params, template], structures=structures, all_used=all_used, filled=filled)


def cfn_replace(arguments: list[Value]) -> Value:
    return str_replace({"params": arguments[0], "template": arguments[1]}, structures=False)


@_tried_with(stand_ins.for_replace, joins=True)
def _replace(arguments: list[Value], *, structures: bool, all_used: bool, filled: bool) -> str:
    params, template = _expect(arguments[0], dict, "params"), _expect(arguments[1], str, "the template")
    # Pieces at even indexes are still open to replacement. Those at odd indexes are inserted values.
    pieces, unused = [template], []
    for key in sorted(params, key=lambda key: (-len(key), key)):
        value = params[key]
        if not key:
            raise Fault("a param's name must not be empty")
        if filled and value in (None, "", [], {}):
            raise Fault("every param must have a value that is not empty", key)
        if isinstance(value, dict | list) and not structures:
            raise Fault("params must be strings or numbers", key, hint="Version 2015-10-15 allows lists and maps.")
        text = _as_text(value) if value is None or isinstance(value, dict | list) else str(value)
        budget.spend(len(pieces) + len(template) // 500)
        spend(2 * sum(piece.count(key) for piece in pieces[::2]))
        before, pieces = pieces, []
        for index, piece in enumerate(before):
            first, *rest = [piece] if index % 2 else piece.split(key)
            pieces.append(first)
            for each in rest:
                pieces += text, each
        if len(pieces) == len(before):
            unused.append(key)
    if all_used and unused:
        raise Fault("the template does not use every param", ", ".join(unused))
    return joined("", pieces)


def _as_text(value: Value) -> str:
    return "" if value is None else value if isinstance(value, str) else json.dumps(value, sort_keys=True)


@_tried_with(stand_ins.for_join, joins=True)
def list_join(arguments: list[Value], *, structures: bool = True) -> str:
    """Join the items of one or more lists. With `structures`, an item may be a list or map, written as JSON."""
    separator, *lists = arguments
    present = [each for each in lists if (each if structures else each is not None)]
    items = [item for each in present for item in _expect(each, list, "what is joined")]
    for item in items:
        if not (item is None or isinstance(item, (str, dict, list) if structures else str)):
            raise Fault("the items must be strings" + ", maps or lists" * structures, json.dumps(item)[:60])
    return joined(_expect(separator, str, "the separator"), [_as_text(item) for item in items])


@_tried_with(stand_ins.for_split)
def str_split(arguments: list[Value]) -> Value:
    if len(arguments) < 2:
        raise Fault("the text to split is missing")
    separator, text, *index = arguments
    if text is None:
        return None
    if separator is not None and not _expect(separator, str, "the separator"):
        raise Fault("the separator must not be empty")
    _expect(text, str, "what is split")
    spend(text.count(separator) if separator else len(text) // 2)
    parts = text.split(separator)
    try:
        return parts[int(index[0])] if index else parts
    except (ValueError, TypeError, IndexError):
        raise Fault("the index is out of range or no integer", f"it must be from 0 to {len(parts) - 1}") from None


@_tried_with(stand_ins.filled)
def cfn_split(arguments: list[Value]) -> Value:
    return str_split([_expect(arguments[0], str, "the separator"), _expect(arguments[1], str, "what is split")])


@_tried_with(stand_ins.for_digest)
def digest(arguments: Value) -> Value:
    if not (isinstance(arguments, list) and len(arguments) == 2 and all(isinstance(x, str) for x in arguments)):
        raise Fault("the arguments must be two strings: [algorithm, text]")
    algorithm, text = arguments
    try:
        return hashlib.new(algorithm.lower(), text.encode("latin-1")).hexdigest()
    except UnicodeEncodeError:
        raise Fault("the text must hold only Latin-1 characters") from None
    except (ValueError, TypeError):
        raise Fault("there is no such algorithm", algorithm, hint="Use one such as sha256 or sha512.") from None


def map_merge(arguments: Value) -> Value:
    if isinstance(arguments, Secret) or any(isinstance(each, Secret) for each in _items(arguments)):
        return hidden(map_merge(reveal(arguments)))
    maps = _known_items(arguments, dict)
    return unknown_from(arguments) if _has_unknown_item(arguments) else {k: v for each in maps for k, v in each.items()}


def _known_items(arguments: Value, kind: type) -> list[Value]:
    """Return the items of a list that are neither null nor Unknown. Raise Fault unless they are all of this kind."""
    items = [] if isinstance(arguments, Unknown) else _expect(arguments, list, "the argument")
    return [_expect(each, kind, "each item") for each in items if not isinstance(each, Unknown | None)]


def _items(value: Value) -> list[Value]:
    return value if isinstance(value, list) else []


def _has_unknown_item(value: Value) -> bool:
    """Return whether a list, or one of its direct items, is Unknown."""
    return any(isinstance(each, Unknown) for each in [value, *_items(value)])


def list_concat(arguments: Value) -> Value:
    arguments = unwrap_collection(arguments)
    if isinstance(arguments, list):
        arguments = [unwrap_collection(each) for each in arguments]
    lists = _known_items(arguments, list)
    return unknown_from(arguments) if _has_unknown_item(arguments) else [item for each in lists for item in each]


@_tried_with(stand_ins.nulls, compares_ids=True)
def list_concat_unique(arguments: Value) -> Value:
    items = list_concat(arguments)
    if isinstance(items, Unknown):
        return items
    scalars: set[Value] = set()
    unique: list[Value] = []
    for item in items:
        is_scalar = not isinstance(item, dict | list)
        spend(0 if is_scalar else len(unique) // 10)
        if item not in (scalars if is_scalar else unique):
            unique.append(item)
            scalars.update([item] if is_scalar else [])
    return unique


@_tried_with(stand_ins.nulls, compares_ids=True)
def map_replace(arguments: Value) -> Json:
    if not isinstance(arguments, list) or len(arguments) != 2:
        raise Fault("the arguments must be [map, {keys: map, values: map}]")
    source, changes = (_map_or_null(each, "each argument") for each in arguments)
    if changes.keys() - {"keys", "values"}:
        raise Fault("the second map takes only keys and values")
    keys, values = (_map_or_null(changes.get(part), part) for part in ("keys", "values"))
    result: Json = {}
    for old, value in source.items():
        new = old if keys.get(old) is None else keys[old]
        if isinstance(new, dict | list | Unknown):
            raise Fault("a new key must be a string", old)
        new = _as_text(new)
        if new != old and (new in source or new in result):
            raise Fault("a new key is in the map already", new)
        result[new] = values.get(value, value) if isinstance(value, str) else value
    return result


@_tried_with(stand_ins.nulls, compares_ids=True)
def filter_(arguments: list[Value]) -> Value:
    unwanted, items = arguments
    if not items:
        return items
    _expect(items, list, "what is filtered")
    unwanted = _expect(unwanted or [], list, "the values to remove")
    spend(len(items) * len(unwanted) // 100)
    return [item for item in items if item not in unwanted]


@_tried_with(stand_ins.for_contains)
def contains(arguments: list[Value]) -> bool:
    wanted, within = arguments
    if isinstance(within, str):
        return _expect(wanted, str, "what is looked for in a string") in within
    return wanted in _expect(within, list, "the second argument")


@on_plain_values
def equals(arguments: list[Value]) -> bool:
    return bool(arguments[0] == arguments[1])


def repeat(arguments: Json, *, maps: bool = True, pairing: bool = True) -> Value:
    """Return a copy of the template for each combination of the `for_each` values.

    `maps` allows a map in place of a list, and `pairing` allows `permutations: false`.
    """
    for_each, template = arguments["for_each"], arguments["template"]
    if has_secret(for_each):
        return hidden(repeat(reveal(arguments), maps=maps, pairing=pairing))
    if isinstance(for_each, Unknown):
        return unknown_from(for_each)
    permutations = arguments.get("permutations", True) or not pairing
    given = [each for each in _expect(for_each, dict, "for_each").values() if not isinstance(each, Unknown | None)]
    if not for_each or not all(isinstance(each, (list, dict) if maps and permutations else list) for each in given):
        raise Fault("for_each must map each placeholder to a list")
    if not permutations and len({len(each) for each in given}) > 1:
        raise Fault("without permutations, the lists of for_each must have the same length")
    if _has_unknown_item(list(for_each.values())):
        return unknown_from(for_each)
    lists = [list(each or []) for each in for_each.values()]
    count = math.prod(map(len, lists)) if permutations else len(lists[0])
    if count * (1 + sum(1 for _ in leaves(template))) > MAX_VALUES:
        raise too_large()
    weigh(template, copies=count)
    filler = _Filler()
    rows = itertools.product(*lists) if permutations else zip(*lists, strict=False)
    try:
        return [filler.fill(template, list(zip(for_each, row, strict=True))) for row in rows]
    except _UnknownKey:
        return unknown_from(for_each)


class _UnknownKey(Exception):
    """A key of a repeated map is not known yet, so the whole result is unknown."""


class _Filler:
    """Replaces the placeholders of `repeat`, and limits the total text that it makes."""

    def __init__(self) -> None:
        self.characters = 0

    def fill(self, template: Value, pairs: list[tuple[str, Value]]) -> Value:
        if isinstance(template, list):
            return [self.fill(item, pairs) for item in template]
        if isinstance(template, dict):
            keys = [self.fill(key, pairs) for key in template]
            if _has_unknown_item(keys):
                raise _UnknownKey
            return dict(zip(keys, (self.fill(item, pairs) for item in template.values()), strict=True))
        if isinstance(template, Secret):
            return hidden(self.fill(template.value, pairs))
        if isinstance(template, Unknown) or not isinstance(template, str):
            return template
        spend()
        budget.spend(2 + len(pairs) * (1 + len(template) // 100) // 8)
        for placeholder, value in pairs:
            if not isinstance(value, str | Unknown):
                raise Fault("the items of for_each must be strings", hint="Put numbers in quotes.")
            if placeholder not in template:
                continue
            if isinstance(value, Unknown):
                return value if template == placeholder else unknown_from([each for _, each in pairs])
            self.characters += len(template) + template.count(placeholder) * len(value)
            if self.characters > MAX_CHARACTERS:
                raise too_large()
            template = template.replace(placeholder, value)
        return template


def check_url_parts(parts: Json) -> None:
    """Raise Fault for an argument of `make_url` that has the wrong name or type. Unknown values pass."""
    for name, value in parts.items():
        if name not in URL_PARTS:
            raise Fault(f"a URL has no part {name}", hint=did_you_mean(name, URL_PARTS))
        if isinstance(value, Unknown):
            continue
        if name != "port":
            _expect(value, dict if name == "query" else str, name)
        elif not (re.fullmatch(r"[0-9]{1,5}", str(value)) and 0 < int(value) < 65536):
            raise Fault("port must be an integer from 1 to 65535", str(value))


@_tried_with(stand_ins.for_url)
def make_url(parts: Json) -> str:
    check_url_parts(parts)
    scheme, username, password, host, port, path, query, fragment = (parts.get(name, "") for name in URL_PARTS)
    if ":" in scheme:
        raise Fault("scheme must not hold a colon")
    host = quote(host[1:-1] if host[:1] + host[-1:] == "[]" else host, safe=":")
    location = (f"[{host}]" if ":" in host else host) + (f":{port}" if port else "")
    if username or password:
        location = quote(username, safe="") + (f":{quote(password, safe='')}" if password else "") + "@" + location
    return str(urlunsplit((scheme, location, quote(path), urlencode(query).replace("%2F", "/"), quote(fragment))))


def cfn_select(arguments: list[Value]) -> Value:
    """Return an item of a list, a map or JSON text, for `Fn::Select`. A missing item gives ""."""
    index, source = arguments
    if isinstance(source, list | dict) and isinstance(index, str | int) and any(inspect(source)):
        return select(source, [index], "", digits=True)
    return _select_plain(arguments)


@on_plain_values
def _select_plain(arguments: list[Value]) -> Value:
    index, source = arguments
    if isinstance(source, str) and source:
        try:
            source = from_json(source)
        except ValueError:
            raise Fault("text to select from must be JSON") from None
    if source in ("", None):
        return ""
    if isinstance(source, dict):
        return source.get(_expect(index, str, "a map's key"), "")
    try:
        return select(_expect(source, list, "what is selected from"), [int(index)], "")
    except (ValueError, TypeError):
        raise Fault("a list's index must be an integer") from None


@_tried_with(stand_ins.filled)
def cfn_base64(text: Value) -> Value:
    """Return the text unchanged, as Heat does: user data is encoded on its way to Nova anyway."""
    return _expect(text, str, "the argument")


@on_plain_values
def member_list_to_map(arguments: list[Value]) -> Json:
    """Build a map from items such as `.member.0.Name=key` and `.member.0.Value=value`."""
    key, value = (_expect(each, str, "each name") for each in arguments[:2])
    members: dict[int, Json] = {}
    for item in _expect(arguments[2], list, "the third argument"):
        name, equals_sign, text = _expect(item, str, "each item").partition("=")
        if not equals_sign:
            raise Fault("each item must look like .member.0.Name=value")
        if found := re.match(r"\.member\.([0-9]{1,9})\.(.*)", name):
            members.setdefault(int(found[1]), {})[found[2]] = text
    return {each[key]: each[value] for _, each in sorted(members.items()) if key in each and value in each}
