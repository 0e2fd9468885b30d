"""The functions regex(), regexall() and replace(), whose patterns have RE2's syntax."""

import re
from collections.abc import Iterator
from typing import Any

from trueup.languages import budget
from trueup.languages.terraform.hcl.errors import EvaluationError
from trueup.languages.terraform.hcl.functions.registry import check_length, function
from trueup.languages.terraform.hcl.types import STRING, object_of, tuple_of
from trueup.languages.terraform.hcl.values import ListValue
from trueup.model.values import Value

Pattern = Any
Match = Any
"""The `re2` module has the interface of `re`, but no type annotations."""
_REFERENCE = re.compile(r"\$(?:(\$)|(\w+)|\{(\w+)\})")


def _compiled(pattern: str) -> Pattern:
    import re2

    options = re2.Options()
    options.log_errors = False  # The log goes to stderr, and would show a sensitive pattern.
    try:
        return re2.compile(pattern, options)
    except re2.error as error:
        raise EvaluationError(f"the pattern is not valid: {error.args[0].decode(errors='replace')}") from None


def _for_captures(pattern: str) -> Pattern:
    compiled = _compiled(pattern)
    if 0 < len(compiled.groupindex) < compiled.groups:
        raise EvaluationError("the pattern must name all of its groups or none")
    return compiled


@function("regex", STRING, STRING, checks={0: _for_captures})
def _regex(pattern: str, text: str) -> Value:
    match = next(_matches(_for_captures(pattern), text), None)
    if not match:
        raise EvaluationError("the pattern matches no part of the string")
    return _captures(match)


@function("regexall", STRING, STRING, checks={0: _for_captures})
def _regexall(pattern: str, text: str) -> ListValue:
    compiled = _for_captures(pattern)
    element = tuple_of([STRING] * compiled.groups) if compiled.groups else STRING
    if compiled.groupindex:
        element = object_of(dict.fromkeys(compiled.groupindex, STRING))
    return ListValue(map(_captures, _matches(compiled, text)), element)


def _if_pattern(old: str) -> Pattern | None:
    """Return the pattern that replace() is given between slashes, or None if it is given plain text."""
    return _compiled(old[1:-1]) if len(old) > 1 and old[0] == old[-1] == "/" else None


@function("replace", STRING, STRING, STRING, checks={1: _if_pattern})
def _replace(text: str, old: str, new: str) -> str:
    if (pattern := _if_pattern(old)) is None:
        check_length(text.count(old) * len(new))
        return text.replace(old, new)
    pieces, position, length = [], 0, 0
    for match in _matches(pattern, text):
        budget.spend(new.count("$"))
        length += len(new) + new.count("$") * (match.end() - match.start())
        budget.check_size(characters=length)
        pieces += [text[position : match.start()], _expand(new, match)]
        position = match.end()
    return "".join(pieces) + text[position:]


def _captures(match: Match) -> Value:
    return match.groupdict() or list(match.groups()) or match[0]


def _matches(pattern: Pattern, text: str) -> Iterator[Match]:
    """Yield the matches as Go finds them. Unlike Python, it skips an empty match adjacent to the previous match."""
    last_end = -1
    budget.spend(pattern.programsize + pattern.programsize * len(text) // 200)
    for match in pattern.finditer(text):
        budget.spend(10 + pattern.groups + len(text) // 4000)  # Each search may read to the end of the text.
        if match.end() != last_end:
            yield match
        last_end = match.end()


def _expand(replacement: str, match: Match) -> str:
    """Return the replacement with `$1`, `$name` and `${name}` filled in. A missing group gives ""."""

    def group(reference: re.Match[str]) -> str:
        name = reference[2] or reference[3]
        try:
            return reference[1] or match[int(name) if name.isdecimal() else name] or ""
        except (IndexError, ValueError):
            return ""

    return _REFERENCE.sub(group, replacement)
