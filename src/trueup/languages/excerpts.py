"""`may_hold_secret`, which finds the source lines that an error's excerpt must not quote.

It works on the text alone, because a template that cannot be parsed has not declared which values are secret.
"""

import re
from collections.abc import Sequence

_SECRET_WORDS = r"pass(?:word|wd|_?phrase)?|secret|token|private_key(?:_\w+)?|api_key|sensitive_content|payload"
_SECRET_WORDS += r"|temp.url.key(?:.2)?|sync_key"
_SECRET_NAME = rf"""[\w-]*(?:{_SECRET_WORDS})["']?"""
_LITERAL = r"""(?![\s\[{]|(?:var|local|module|data|each)\.|\w+\.\w+\.\w|"\$\{)."""
_SECRET_SETTING = re.compile(rf"(?i)(?<![\w-]){_SECRET_NAME}(?:\s*[=:]\s*{_LITERAL}|\s+[\"'])")
_SECRET_HEADING = re.compile(rf"(?i){_SECRET_NAME}\s*[:{{]")
_SECRET_FLAG = re.compile(r"""(?i)\b(?:sensitive|ephemeral|hidden|noecho)["']?\s*[=:]\s*["']?(?:true|yes|on)\b""")
_DEFAULT = re.compile(r"""(?i)\bdefault["']?\s*[=:]""")
_HCL_BLOCK = re.compile(r'\s*(?:(?:variable|resource|data|module|output|provider)\s+"|(?:locals|terraform)\s*\{)')
_LABELS = re.compile(r'^\s*\w+(?:\s+"[^"]*")+\s*\{')
_HEREDOC = re.compile(r"<<-?(\w+)\s*$")


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _enclosing_lines(lines: Sequence[str], number: int) -> list[int]:
    """Return the index `number`, then the indexes of the lines that enclose it by indentation, innermost first."""
    found = [number]
    for index in range(number - 1, -1, -1):
        if _indent(lines[found[-1]]) == 0:
            break
        if lines[index].strip() and _indent(lines[index]) < _indent(lines[found[-1]]):
            found.append(index)
    return found


def _heredoc_start(lines: Sequence[str], number: int) -> int:
    """Return the index of the line that opens the heredoc around line `number`, or `number` if there is none."""
    start, end = number, ""
    for index, line in enumerate(lines[:number]):
        if end and line.strip() == end:
            start, end = number, ""
        elif not end and (opening := _HEREDOC.search(line)):
            start, end = index, opening[1]
    return start


def _declaration(lines: Sequence[str], default: int) -> Sequence[str]:
    """Return the lines that declare the variable or parameter whose default begins at the index `default`."""
    start = next((index for index in range(default, -1, -1) if _HCL_BLOCK.match(lines[index])), None)
    later = range(default + 1, len(lines))
    if start is not None:
        return lines[start : next((index for index in later if _HCL_BLOCK.match(lines[index])), None)]
    start = _enclosing_lines(lines, default)[:2][-1]
    depth = _indent(lines[start])
    return lines[start : next((i for i in later if lines[i].strip() and _indent(lines[i]) <= depth), None)]


def may_hold_secret(lines: Sequence[str], number: int) -> bool:
    """Return whether line `number` (from 0) gives a literal to a setting like `password`, or to a secret's default."""
    enclosing = _enclosing_lines(lines, _heredoc_start(lines, number))
    if any(_SECRET_SETTING.search(_LABELS.sub("", lines[index])) for index in (number, *enclosing[:2])):
        return True
    declarations = (_declaration(lines, index) for index in enclosing if _DEFAULT.search(lines[index]))
    return any(_SECRET_HEADING.search(each[0]) or any(map(_SECRET_FLAG.search, each)) for each in declarations)
