"""The date and time functions, which work on RFC 3339 timestamps."""

import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from fractions import Fraction

from trueup.languages.terraform.hcl.errors import EvaluationError
from trueup.languages.terraform.hcl.functions.registry import function
from trueup.languages.terraform.hcl.types import STRING

_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[-+]\d\d:[0-5]\d)", re.ASCII)
_YAML_TIMESTAMP = re.compile(
    r"(\d{4})-(\d\d?)-(\d\d?)"
    r"(?:(?:[Tt](?=.*(?:Z|[-+]\d\d:\d\d)$)| (?=[\d:.]+$))(\d\d?):(\d\d?):(\d\d?)(?:\.\d+)?(.*))?",
    re.ASCII,
)
_SECONDS: dict[str, Fraction | int] = {
    "ns": Fraction(1, 10**9),
    **dict.fromkeys(["us", "\u00b5s", "\u03bcs"], Fraction(1, 10**6)),
    "ms": Fraction(1, 1000),
    "s": 1,
    "m": 60,
    "h": 3600,
}
_AMOUNT = re.compile(rf"([0-9]{{1,20}}(?:\.[0-9]{{0,20}})?|\.[0-9]{{1,20}})({'|'.join(_SECONDS)})")
_LONGEST_SECONDS = Fraction(2**63, 10**9)
_FIELD = re.compile(r"''|'(?:[^']|'')*+'?|([a-zA-Z])\1*")
_MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905
_DAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]
_NUMBERS: dict[str, Callable[[datetime], int]] = {
    "M": lambda time: time.month,
    "D": lambda time: time.day,
    "h": lambda time: time.hour,
    "H": lambda time: time.hour % 12 or 12,
    "m": lambda time: time.minute,
    "s": lambda time: time.second,
}
_WORDS: dict[str, Callable[[datetime], str]] = {
    "YYYY": lambda time: f"{time.year:04}",
    "YY": lambda time: f"{time.year % 100:02}",
    "MMMM": lambda time: _MONTHS[time.month - 1],
    "MMM": lambda time: _MONTHS[time.month - 1][:3],
    "EEEE": lambda time: _DAYS[time.weekday()],
    "EEE": lambda time: _DAYS[time.weekday()][:3],
    "AA": lambda time: "AM" if time.hour < 12 else "PM",
    "aa": lambda time: "am" if time.hour < 12 else "pm",
    "ZZZZZ": lambda time: time.isoformat()[-6:],
    "ZZZZ": lambda time: f"{time:%z}",
    "ZZZ": lambda time: f"{time:%z}" if time.utcoffset() else "UTC",
    "Z": lambda time: time.isoformat()[-6:] if time.utcoffset() else "Z",
}

function("timestamp", impure=True)(lambda: rfc3339(datetime.now(UTC)))
function("plantimestamp", impure=True)(lambda: rfc3339(datetime.now(UTC)))


def parse_duration(text: str) -> Fraction:
    """Return the number of seconds in a duration such as "1h30m"."""
    amounts = text[1:] if text.startswith(("-", "+")) else text
    if amounts != "0" and (not amounts or _AMOUNT.sub("", amounts)):
        raise EvaluationError(f"{text!r} is not a duration", hint='Write it like "1h30m". The longest unit is h.')
    seconds = Fraction(sum(Fraction(amount) * _SECONDS[unit] for amount, unit in _AMOUNT.findall(amounts)))
    if seconds > _LONGEST_SECONDS:
        raise EvaluationError(f"the duration {text!r} is too long")
    return -seconds if text.startswith("-") else seconds


def yaml_timestamp(text: str) -> str | None:
    """Return a YAML date or timestamp in RFC 3339 form, or None if the text is neither."""
    if not (match := _YAML_TIMESTAMP.fullmatch(text)):
        return None
    year, *rest = (f"{int(number or 0):02}" for number in match.groups()[:6])
    try:
        return rfc3339(_time("{:0>4}-{}-{}T{}:{}:{}{}".format(year, *rest, match[7] or "Z")))
    except EvaluationError:
        return None


def _time(text: str) -> datetime:
    try:
        return datetime.fromisoformat(text if _TIMESTAMP.fullmatch(text) else "")
    except ValueError:
        raise EvaluationError(f"{text!r} is not a timestamp", hint='Write it like "2030-01-31T12:00:00Z".') from None


def rfc3339(time: datetime) -> str:
    return time.isoformat(timespec="seconds").replace("+00:00", "Z")


@function("timeadd", STRING, STRING, checks={0: _time, 1: parse_duration})
def _timeadd(timestamp: str, duration: str) -> str:
    try:
        return rfc3339(_time(timestamp) + timedelta(microseconds=parse_duration(duration) * 10**6 // 1))
    except OverflowError:
        raise EvaluationError("the result is outside the years 1 to 9999") from None


@function("timecmp", STRING, STRING, checks={0: _time, 1: _time})
def _timecmp(first: str, second: str) -> int:
    one, other = _time(first), _time(second)
    return (one > other) - (one < other)


@function("formatdate", STRING, STRING, checks={0: lambda layout: _formatted(layout, _time("2000-01-01T00:00:00Z"))})
def _formatdate(layout: str, timestamp: str) -> str:
    return _formatted(layout, _time(timestamp))


def _formatted(layout: str, time: datetime) -> str:
    return _FIELD.sub(lambda field: _field(field[0], time), layout)


def _field(field: str, time: datetime) -> str:
    if field.startswith("'"):
        if field.count("'") % 2:
            raise EvaluationError("a quote in the format is never closed")
        return field[1:-1].replace("''", "'") or "'"
    if field[0] in _NUMBERS and len(field) <= 2:
        return str(_NUMBERS[field[0]](time)).zfill(len(field))
    if field not in _WORDS:
        raise EvaluationError(f"{field!r} is not a date field", hint="Put literal letters in single quotes.")
    return _WORDS[field](time)
