"""A configuration's settings for the whole stack: its login, and its moved, removed and import blocks."""

from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter

from trueup.languages.terraform.evaluation.expansion import index_text
from trueup.languages.terraform.evaluation.frames import CallInstance, Frame
from trueup.languages.terraform.evaluation.imports import imports_of
from trueup.languages.terraform.evaluation.logins import Logins, logins_of
from trueup.languages.terraform.evaluation.run import Configuration, TerraformRun
from trueup.languages.terraform.evaluation.variables import missing_value
from trueup.languages.terraform.hcl import Reference
from trueup.languages.terraform.syntax.declarations import Module, ModuleCall, MovedBlock
from trueup.languages.terraform.types import TYPES
from trueup.model.addresses import is_within
from trueup.model.diagnostics import Diagnostic, TrueupError, in_template
from trueup.model.program import Directives
from trueup.model.values import has_secret, is_known, reveal


def directives_of(configuration: Configuration, problems: list[Diagnostic]) -> Directives:
    """Evaluate the stack's directives, before any resource is known. Errors are added to `problems`."""
    frames = list(frames_in(Frame(TerraformRun(configuration, None), configuration.root)))
    moves: dict[tuple[str, str], MovedBlock] = {}
    released: list[str] = []
    for frame in frames:
        for move in frame.module.moves:
            try:
                if move.new is None:
                    released += _in_every_instance(frame, _address(move.old))
                else:
                    old, new = _checked(move, move.new, frame.module)
                    moves[frame.prefix + old, frame.prefix + new] = move
            except TrueupError as error:
                problems += error.diagnostics
    imports = imports_of(frames, problems)
    refusals: list[Diagnostic] = []
    logins = stored = logins_of(frames, refusals)
    is_login_ephemeral = any(each.code == "ephemeral" for each in refusals)
    if is_login_ephemeral or any(each.code == "ephemeral" for each in stored.unused_problems):
        revealing = TerraformRun(configuration, None, shows_ephemeral=True)
        logins = logins_of(list(frames_in(Frame(revealing, configuration.root))), problems)
    else:
        problems += refusals
    configuration.logins = dict.fromkeys(logins.settings, "") | {name: name for name in logins.others}
    return Directives(
        moves=_chained(moves, problems),
        released=released,
        imports=imports,
        login=logins.main,
        logins=logins.others,
        regions=logins.regions,
        missing_for_login=_unset_ephemeral(configuration) if is_login_ephemeral else [],
        ephemeral=configuration.root.ephemeral_variables(),
        secrets=[
            *_secrets(configuration, stored),
            *(name for each in frames for name in each.module.credentials),
        ],
        encryption=configuration.root.encryption,
    )


def _secrets(configuration: Configuration, stored: Logins) -> Iterator[str]:
    """Yield the name of each sensitive variable and provider setting whose value is stored with the stack."""
    declared = configuration.root.declared
    named = {name: value for name, value in configuration.variables.items() if not declared[name].ephemeral}
    settings = ((f"the provider's {name}", value) for each in stored.settings.values() for name, value in each.items())
    for name, value in (*named.items(), *settings):
        if has_secret(value) and is_known(value) and reveal(value) not in (None, ""):
            yield name


def _unset_ephemeral(configuration: Configuration) -> list[Diagnostic]:
    declared, values = configuration.root.declared, configuration.variables
    return [missing_value(declared[name]) for name in values if declared[name].ephemeral and not is_known(values[name])]


def frames_in(frame: Frame) -> Iterator[Frame]:
    """Yield a frame, and the frames of all the module instances below it."""
    yield frame
    for call in frame.module.declared.values():
        if isinstance(call, ModuleCall):
            for instance in frame.expansion(call).instances.values():
                assert isinstance(instance, CallInstance)
                yield from frames_in(instance.frame)


# Moves


def _address(reference: Reference) -> str:
    """Return the address that a reference spells, in the form `module.NAME[KEY].TYPE.NAME[KEY]`.

    A reference's parts do not say which are names and which are keys, so their positions decide.
    """
    parts, pieces = list(reference.parts), []
    while len(parts) >= 2:
        if parts[0] == "resource" and len(parts) > 2:
            del parts[0]
        is_module, piece, parts = parts[0] == "module", f"{parts[0]}.{parts[1]}", parts[2:]
        if parts and (not is_module or _starts_with_key(parts)):
            piece += index_text(parts.pop(0))
        pieces.append(piece)
        if not is_module:
            break
    if parts:
        raise TrueupError(in_template("this is not the address of a resource or a module", reference.span))
    return ".".join(pieces)


def _starts_with_key(parts: list[str | int]) -> bool:
    first = parts[0]
    is_name = first == "module" or first in TYPES
    return isinstance(first, int) or len(parts) == 1 or not is_name


def _checked(move: MovedBlock, target: Reference, module: Module) -> tuple[str, str]:
    old, new = _address(move.old), _address(target)
    if old in module.declared and not is_within(new, old):
        raise TrueupError(in_template(f"{old} is still declared", move.old.span, "Take out its block, or this one."))
    return old, new


def _in_every_instance(frame: Frame, address: str) -> Iterator[str]:
    """Yield an address in each instance of its modules. A `removed` block names no instance, and means them all."""
    kind, name, *rest = address.split(".", 2)
    call = frame.module.declared.get(f"{kind}.{name}")
    if isinstance(call, ModuleCall) and rest:
        for instance in frame.expansion(call).instances.values():
            assert isinstance(instance, CallInstance)
            yield from _in_every_instance(instance.frame, rest[0])
    else:
        yield frame.prefix + address


def _chained(moves: dict[tuple[str, str], MovedBlock], problems: list[Diagnostic]) -> list[tuple[str, str]]:
    """Sort the moves, so that each comes after the moves that bring something to its old address."""

    def feeds(first: tuple[str, str], then: tuple[str, str]) -> bool:
        return first != then and (is_within(first[1], then[0]) or is_within(then[0], first[1]))

    def is_inside(move: tuple[str, str], outer: tuple[str, str]) -> bool:
        return all(end != outer[0] and is_within(end, outer[0]) for end in move)

    graph = {
        then: [first for first in moves if feeds(first, then) and not (is_inside(first, then) and feeds(then, first))]
        for then in moves
    }
    try:
        return list(TopologicalSorter(graph).static_order())
    except CycleError as error:
        problems.append(in_template("these moves go round in a circle", moves[error.args[1][0]].span))
        return []
