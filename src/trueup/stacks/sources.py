"""From what the user gave to a Program, and from a diagnostic back to the line that it is about."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from msgspec import Struct, structs

from trueup import languages
from trueup.model.diagnostics import Diagnostic, TrueupError
from trueup.model.inputs import Inputs
from trueup.model.text import decode
from trueup.model.values import Value
from trueup.stacks.session import no_such_stack
from trueup.state import Store


class Source(Struct):
    """A template and its values. Without a path, the stack's last ones apply, under any that are given here."""

    path: str | None = None
    parameters: dict[str, Value] = {}
    environments: list[str] = []
    var_files: list[str] = []
    skip_provisioners: bool = False


def new_inputs(source: Source) -> Inputs:
    assert source.path is not None
    return Inputs(
        path=source.path,
        parameters=source.parameters,
        environments=source.environments,
        var_files=source.var_files,
        skip_provisioners=source.skip_provisioners,
        directory=os.getcwd(),
    )


def inputs_for(store: Store, name: str, source: Source) -> Inputs:
    if source.path is not None:
        return new_inputs(source)
    stack = store.stack(name)
    revisions = store.revisions(stack.id) if stack else []
    if not stack or not revisions or not (last := store.inputs(stack.id, revisions[-1].number)):
        raise no_such_stack(store, name, "A new one takes its name, then a template's path.")
    environments, var_files = (
        [os.path.abspath(path) for path in paths] for paths in (source.environments, source.var_files)
    )
    return structs.replace(
        last,
        parameters=last.parameters | source.parameters,
        environments=[*(path for path in last.environments if path not in environments), *environments],
        var_files=[*(path for path in last.var_files if path not in var_files), *var_files],
        skip_provisioners=last.skip_provisioners or source.skip_provisioners,
        files={path: content for path, content in last.files.items() if path not in (*environments, *var_files)},
    )


def with_excerpts(
    diagnostics: Iterable[Diagnostic], inputs: Inputs | None, conceal: Callable[[str], str] = str
) -> list[Diagnostic]:
    """Files of values are never quoted, since any line of them may hold a secret."""
    lines: dict[str, list[str]] = {}

    def excerpt(each: Diagnostic) -> str:
        if each.excerpt or not each.span or not inputs:
            return each.excerpt
        file = each.span.file
        if file not in lines:
            is_values = languages.holds_values(inputs, file)
            try:
                lines[file] = [] if is_values else decode(inputs.files.get(file) or b"", file).split("\n")
            except TrueupError:
                lines[file] = []
        return "".join(lines[file][each.span.line - 1 : each.span.line]).rstrip("\r")

    return [
        structs.replace(each, message=conceal(each.message), excerpt=conceal(excerpt(each))) for each in diagnostics
    ]


@contextmanager
def excerpts_from(inputs: Inputs | None) -> Iterator[None]:
    try:
        yield
    except TrueupError as error:
        error.diagnostics = with_excerpts(error.diagnostics, inputs)
        raise
