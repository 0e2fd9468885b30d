"""The functions format() and formatlist(), which follow Go's printf verbs."""

import re
from decimal import Context, Decimal

from msgspec import Struct

from trueup.languages import budget
from trueup.languages.terraform.hcl.conversion import require
from trueup.languages.terraform.hcl.errors import EvaluationError
from trueup.languages.terraform.hcl.functions.encodings import json_text
from trueup.languages.terraform.hcl.functions.registry import check_length, function, require_integer, strings
from trueup.languages.terraform.hcl.functions.strings import characters
from trueup.languages.terraform.hcl.numbers import Number, is_number, to_decimal
from trueup.languages.terraform.hcl.types import ANY, BOOL, NUMBER, STRING
from trueup.languages.terraform.hcl.values import SetValue, is_id
from trueup.model.values import Unknown, Value, is_known, unknown_from

_VERB = re.compile(r"%(?:%|([0#+ -]*)([1-9][0-9]{0,8})?(?:\.([0-9]{0,9}))?(?:\[([1-9][0-9]{0,8})\])?([a-zA-Z])?)")
_BASE_PREFIXES = {"b": "0b", "o": "0", "x": "0x", "X": "0X", "d": ""}


class _Verb(Struct, frozen=True):
    """One parsed verb, such as `%-8.2f`."""

    letter: str
    flags: str
    width: int
    precision: int | None


@function("format", STRING, rest=ANY, known="none", nullable=True)
def _format(layout: Value, *values: Value) -> Value:
    if (
        require(layout, STRING) in ("%s", "%v")
        and len(values) == 1
        and (is_id(values[0]) or isinstance(values[0], str))
    ):
        return values[0]
    if isinstance(layout, Unknown):
        return unknown_from(layout, values)
    position, used, length = 0, 0, 0

    def fill(match: re.Match[str]) -> str:
        nonlocal position, used, length
        budget.spend(16)
        flags, width, precision, index, letter = match.groups()
        if match[0] == "%%":
            return "%"
        if not letter:
            raise EvaluationError(f"{match[0]!r} is not a complete verb", hint="Write %% for a percent sign.")
        position = int(index or position + 1)
        used = max(used, position)
        if position > len(values):
            raise EvaluationError(f"there is no value for {match[0]}")
        if not is_known(values[position - 1]):
            return ""
        digits = None if precision is None else check_length(int(precision or 0))
        try:
            text = _render(_Verb(letter, flags, check_length(int(width or 0)), digits), values[position - 1])
        except EvaluationError as error:
            raise error.at(None, f"for {match[0]}: ") from None
        budget.read(values[position - 1])
        budget.check_size(characters=(length := length + len(text)))
        return text

    text = _VERB.sub(fill, layout)
    if used < len(values):
        raise EvaluationError(f"the format uses {used} of the {len(values)} values")
    return text if is_known(list(values)) else unknown_from(*values, shortest=len(text))


@function("formatlist", STRING, rest=ANY, known="none", nullable=True)
def _formatlist(layout: Value, *values: Value) -> Value:
    may_be_any_length = (
        (isinstance(each, Unknown) and not is_id(each)) or (isinstance(each, SetValue) and not is_known(each))
        for each in (layout, *values)
    )
    if any(may_be_any_length):
        return unknown_from(layout, values)
    lengths = {len(each) for each in values if isinstance(each, list)} or {1}
    if len(lengths) > 1:
        raise EvaluationError("all lists must have the same length")
    rows = ([each[index] if isinstance(each, list) else each for each in values] for index in range(lengths.pop()))
    return strings([budget.made(_format(layout, *row)) for row in rows])


def _render(verb: _Verb, value: Value) -> str:
    if verb.letter == "v":
        if "#" not in verb.flags and is_number(value):
            return _pad(verb, "-" * (value < 0) + _general(to_decimal(abs(value)), None))
        return _pad(verb, value if isinstance(value, str) and "#" not in verb.flags else json_text(value))
    if verb.letter == "t":
        return json_text(require(value, BOOL))
    if verb.letter in "sq":
        text = "".join(characters(require(value, STRING))[: verb.precision or None])
        return _pad(verb, json_text(text) if verb.letter == "q" else text)
    if verb.letter in _BASE_PREFIXES:
        return _integer(verb, require_integer(require(value, NUMBER), "the value"))
    if verb.letter in "eEfgG":
        return _real(verb, require(value, NUMBER))
    raise EvaluationError("there is no such verb")


def _pad(verb: _Verb, text: str) -> str:
    padding = ("0" if "0" in verb.flags else " ") * (verb.width - len(characters(text)))
    return text + padding if "-" in verb.flags else padding + text


def _sign(verb: _Verb, number: Number) -> str:
    return "-" if number < 0 else "+" if "+" in verb.flags else " " * (" " in verb.flags)


def _pad_number(verb: _Verb, prefix: str, digits: str, with_zeros: bool) -> str:
    if "-" in verb.flags:
        return (prefix + digits).ljust(verb.width)
    if with_zeros and "0" in verb.flags:
        return prefix + digits.rjust(verb.width - len(prefix), "0")
    return (prefix + digits).rjust(verb.width)


def _integer(verb: _Verb, number: int) -> str:
    prefix = _sign(verb, number) + _BASE_PREFIXES[verb.letter] * ("#" in verb.flags)
    digits = format(abs(number), verb.letter).rjust(verb.precision or 0, "0")
    return _pad_number(verb, prefix, digits, verb.precision is None)


def _real(verb: _Verb, number: Number) -> str:
    magnitude, precision = to_decimal(number).copy_abs(), 6 if verb.precision is None else verb.precision
    if verb.letter == "f":
        digits = f"{magnitude:.{precision}f}"
    else:
        digits = _scientific(magnitude, precision) if verb.letter in "eE" else _general(magnitude, verb.precision)
    return _pad_number(verb, _sign(verb, number), digits.upper() if verb.letter.isupper() else digits, True)


def _scientific(magnitude: Decimal, precision: int) -> str:
    mantissa, exponent = f"{magnitude:.{precision}e}".split("e")
    return f"{mantissa}e{int(exponent) if magnitude else 0:+03d}"


def _general(magnitude: Decimal, precision: int | None) -> str:
    """Format a number as `%g` does: with an exponent only if the number is very large or very small."""
    significant = 200 if precision is None else max(precision, 1)
    magnitude = magnitude.normalize(Context(prec=significant))
    if -4 <= magnitude.adjusted() < (6 if precision is None else significant):
        return f"{magnitude:f}"
    return _scientific(magnitude, len(magnitude.as_tuple().digits) - 1)
