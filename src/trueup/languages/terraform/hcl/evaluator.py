"""The evaluator, which computes the value of an expression.

It also defines the functions that evaluate expressions themselves: try, can, templatefile and templatestring.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

from msgspec import structs

from trueup.languages import budget
from trueup.languages.secrecy import unwrap
from trueup.languages.terraform.hcl import operators, syntax
from trueup.languages.terraform.hcl.conversion import common_type, convert, require
from trueup.languages.terraform.hcl.errors import EvaluationError, static_error
from trueup.languages.terraform.hcl.functions.filesystem import read_text, resolve_path
from trueup.languages.terraform.hcl.functions.maps import mapping
from trueup.languages.terraform.hcl.functions.registry import call, function
from trueup.languages.terraform.hcl.lexer import canonical
from trueup.languages.terraform.hcl.parser import parse_template
from trueup.languages.terraform.hcl.scope import Host, Scope
from trueup.languages.terraform.hcl.structure import leading_reference, references
from trueup.languages.terraform.hcl.syntax import Expression, Reference, Step
from trueup.languages.terraform.hcl.types import ANY, BOOL, NUMBER, STRING, Type
from trueup.languages.terraform.hcl.values import ListValue, SetValue, describe, entries, mark, type_of, unknown_like
from trueup.model.diagnostics import TrueupError, did_you_mean
from trueup.model.values import UNKNOWN, Secret, Unknown, Value, has_secret, is_known, unknown_from

MAX_TEMPLATE_DEPTH = 32


def evaluate(expression: Expression, scope: Scope) -> Value:
    """Return the value of an expression. Raise EvaluationError, with a source position, if its values are faulty."""
    if not budget.active():
        with budget.Budget():
            return evaluate(expression, scope)
    try:
        return _value(expression, scope)
    except RecursionError:
        raise static_error("this value is nested too deeply", expression.span) from None


def _value(node: Expression, scope: Scope) -> Value:
    compute, steps, makes_value = _EVALUATORS[type(node)]
    try:
        budget.spend(steps)
        return budget.made(compute(node, scope)) if makes_value else compute(node, scope)
    except EvaluationError as error:
        raise error.at(node.span) from None
    except budget.Exhausted as error:
        error.span = error.span or node.span
        raise


def _value_or_error(node: Expression, scope: Scope) -> operators.Outcome:
    """Evaluate a subexpression whose error matters only if its value is needed. Return the error, do not raise it."""
    try:
        return _value(node, scope), None
    except EvaluationError as error:
        return UNKNOWN, error


# References and traversals


def _resolve(reference: Reference, scope: Scope) -> tuple[Value, int]:
    """Return the value that a reference starts with, and how many parts of the reference name that value."""
    name = str(reference.parts[0])
    if name in scope.variables:
        return scope.variables[name], 1
    if scope.resolve is None:
        raise EvaluationError(
            f"there is no variable {name!r} here", reference.span, did_you_mean(name, scope.variables)
        )
    return scope.resolve(reference)


def _variable(node: syntax.Variable, scope: Scope) -> Value:
    return _resolve(Reference(node.span, (node.name,)), scope)[0]


def _traversal(node: syntax.Traversal, scope: Scope) -> Value:
    reference = leading_reference(node)
    source, used = _resolve(reference, scope) if reference else (_value(node.source, scope), 1)
    return _apply_steps(source, node.steps[used - 1 :], scope)


def _apply_steps(value: Value, steps: Sequence[Step], scope: Scope) -> Value:
    for step in steps:
        try:
            if isinstance(step, syntax.GetAttribute):
                value = operators.get_attribute(value, step.name)
            elif isinstance(step, syntax.GetIndex):
                value = operators.get_index(value, _value(step.key, scope))
            else:
                value = _splat(value, step.each, scope)
        except EvaluationError as error:
            raise error.at(step.span) from None
    return value


def _splat(source: Value, each: list[Step], scope: Scope) -> Value:
    source, secret = unwrap(source)
    if isinstance(source, Unknown) and source.id_of is None:
        return mark(source, secret)
    items = source if isinstance(source, list) else [] if source is None else [source]
    budget.spend(len(items) * (1 + len(each)))
    with _redact_errors(secret):
        results = [_apply_steps(item, each, scope) for item in items]
    if isinstance(source, ListValue | SetValue):
        results = ListValue(results, common_type(results) if results else _type_after(source.element, each))
    return mark(results, secret)


def _type_after(start: Type, steps: list[Step]) -> Type:
    """Return the type that the steps lead to from `start`. A splat over an empty list needs it as its element type."""
    for step in steps:
        if start.kind in ("list", "map") and not isinstance(step, syntax.Splat):
            start = start.element
        else:
            start = start.attributes.get(step.name, ANY) if isinstance(step, syntax.GetAttribute) else ANY
    return start


@contextmanager
def _redact_errors(secret: bool) -> Iterator[None]:
    """If `secret`, replace the message of an EvaluationError that the block raises.

    The elements of a secret collection are not marked themselves, so the original message might quote one.
    """
    try:
        yield
    except EvaluationError as error:
        if secret:
            raise EvaluationError("this fails for an element of a sensitive collection", error.span) from None
        raise


# Operators


def _unary(node: syntax.Unary, scope: Scope) -> Value:
    wanted = NUMBER if node.operator == "-" else BOOL
    typed = require(_value(node.operand, scope), wanted, node.operand.span, f"the operand of {node.operator}: ")
    operand, secret = unwrap(typed)
    if isinstance(operand, Unknown):
        return unknown_like(typed)
    return mark(-operand if node.operator == "-" else not operand, secret)


def _operation(node: syntax.Operation, scope: Scope) -> Value:
    left, error = _value_or_error(node.first, scope)
    for symbol, operand in node.rest:
        budget.spend(8)
        right, right_error = _value_or_error(operand, scope)
        sides = [(left, node.first.span), (right, operand.span)]
        if symbol in ("&&", "||"):
            left, error = operators.logical(symbol, sides, [error, right_error])
        elif first_error := error or right_error:
            left, error = UNKNOWN, first_error
        else:
            left, error = operators.binary(symbol, sides)
    if error:
        raise error
    return left


def _conditional(node: syntax.Conditional, scope: Scope) -> Value:
    condition, secret = unwrap(require(_value(node.condition, scope), BOOL, node.condition.span, "the condition: "))
    then, then_error = _value_or_error(node.then, scope)
    otherwise, otherwise_error = _value_or_error(node.otherwise, scope)
    error = None if isinstance(condition, Unknown) else then_error if condition else otherwise_error
    if error:
        raise error
    budget.read([each for each in (then, otherwise) if type(each) in (list, dict)], times=2)
    wanted = _result_type(then, otherwise)
    if isinstance(condition, Unknown):
        return mark(unknown_like(condition, then, otherwise), secret)
    secret = secret or isinstance(then, Secret) or isinstance(otherwise, Secret)
    chosen = then if condition else otherwise
    return mark(chosen if type_of(chosen) == wanted else convert(chosen, wanted), secret)


def _result_type(then: Value, otherwise: Value) -> Type:
    try:
        return common_type([then, otherwise], "both results of a conditional")
    except EvaluationError:
        # Terraform accepts two structures of different types if a null or an unknown inside leaves a type open.
        types = type_of(then), type_of(otherwise)
        if any(each.is_primitive for each in types) or not any(each.has_any for each in types):
            raise
        return ANY


# Collections


def _object(node: syntax.ObjectOf, scope: Scope) -> Value:
    keys = [_key(key, scope) for key, _ in node.items]
    values = [_value(value, scope) for _, value in node.items]
    if not is_known(keys):
        return unknown_like(keys, values)
    return mark({unwrap(key)[0]: value for key, value in zip(keys, values, strict=True)}, has_secret(keys))


def _key(node: Expression, scope: Scope) -> Value:
    return require(_value(node, scope), STRING, node.span, "the key: ")


def _loop_scopes(node: syntax.For | syntax.TemplateFor, collection: Value, scope: Scope) -> Iterator[Scope]:
    """Yield one scope for each element of the collection, with the loop variables bound."""
    if not isinstance(collection, list | dict):
        raise EvaluationError(f"for needs a collection, not {describe(collection)}", node.collection.span)
    budget.spend(len(collection) * 2)
    for key, item in entries(collection):
        yield scope.child({node.key_name: key, node.value_name: item} if node.key_name else {node.value_name: item})


def _for(node: syntax.For, scope: Scope) -> Value:
    collection, secret = unwrap(_value(node.collection, scope))
    if isinstance(collection, Unknown):
        return mark(unknown_from(collection), secret)
    conditions, keys, values = [], [], []
    with _redact_errors(secret):
        for inner in _loop_scopes(node, collection, scope):
            if node.condition:
                conditions.append(require(_value(node.condition, inner), BOOL, node.condition.span, "the condition: "))
                if unwrap(conditions[-1])[0] is not True:
                    continue
            if node.key:
                keys.append(_key(node.key, inner))
            values.append(_value(node.value, inner))
    secret = secret or has_secret([conditions, keys])
    if not is_known([conditions, keys]):
        return mark(unknown_like(conditions, keys, values), secret)
    return mark(_build_object(node, keys, values, secret) if node.key else values, secret)


def _build_object(node: syntax.For, keys: list[Value], values: list[Value], secret: bool) -> dict[str, Value]:
    """Return the object that a `for` expression makes. A duplicate key is an error, unless `...` groups the values."""
    groups: dict[str, list[Value]] = {}
    for key, value in zip(keys, values, strict=True):
        name = unwrap(key)[0]
        if name in groups and not node.groups:
            message = "two elements give the same key" + ("" if secret else f" {name!r}")
            raise EvaluationError(message, (node.key or node).span, "Put ... after the value to group them.")
        groups.setdefault(name, []).append(value)
    return groups if node.groups else {name: group[0] for name, group in groups.items()}


# Templates


def _template(node: syntax.Template, scope: Scope) -> Value:
    return _join_parts([require(_value(part, scope), STRING, part.span, "in a template: ") for part in node.parts])


def _template_for(node: syntax.TemplateFor, scope: Scope) -> Value:
    collection, secret = unwrap(_value(node.collection, scope))
    if isinstance(collection, Unknown):
        return mark(unknown_from(collection), secret)
    with _redact_errors(secret):
        return mark(_join_parts([_value(node.body, inner) for inner in _loop_scopes(node, collection, scope)]), secret)


def _join_parts(parts: list[Value]) -> Value:
    """Concatenate a template's parts. A single non-empty part is returned as it is, so that an id stays an id."""
    parts = [part for part in parts if part != ""]
    if len(parts) == 1:
        return parts[0]
    texts = [unwrap(part)[0] for part in parts]
    if not is_known(parts):
        shortest = sum(len(text) for text in texts if isinstance(text, str))
        return mark(unknown_from(parts, shortest=shortest), has_secret(parts))
    budget.check_size(characters=sum(map(len, texts)))
    return mark(canonical("".join(texts)), has_secret(parts))


# Calls


def _call(node: syntax.Call, scope: Scope) -> Value:
    name = node.name.removeprefix("core::")
    if name in ("try", "can"):
        return _try(node, scope) if name == "try" else _can(node, scope)
    arguments = [_value(argument, scope) for argument in node.arguments]
    spans = [argument.span for argument in node.arguments]
    if node.expands_last:
        (last, secret), span = unwrap(arguments.pop()), spans.pop()
        if isinstance(last, Unknown):
            return mark(unknown_like(arguments, last), secret)
        if not isinstance(last, list):
            raise EvaluationError(f"... expands a list, a set or a tuple, not {describe(last)}", span)
        arguments += [mark(item, secret) for item in last]
        spans += [span] * len(last)
    return call(name, arguments, spans, node.span, scope.host)


def _try(node: syntax.Call, scope: Scope) -> Value:
    """Return the first argument that evaluates. A partly unknown one may still fail, so it gives a wholly unknown
    result.
    """
    problems = []
    for argument in node.arguments:
        value, error = _value_or_error(argument, scope)
        if error is None:
            budget.read(value)
            return value if is_known(value) or isinstance(unwrap(value)[0], Unknown) else unknown_like(value)
        problems.append(error.message[:1000])
    raise EvaluationError(
        f"every argument of try() fails: {'; '.join(problems)}" if problems else "try() needs arguments"
    )


def _can(node: syntax.Call, scope: Scope) -> Value:
    if len(node.arguments) != 1:
        raise EvaluationError(f"can() takes 1 argument, not {len(node.arguments)}")
    value, error = _value_or_error(node.arguments[0], scope)
    budget.read(value)
    return error is None if error or is_known(value) else unknown_from(value)


@function("templatefile", STRING, ANY, known="outer", unmarked="outer", needs_host=True)
def _templatefile(host: Host, path: str, variables: Value) -> Value:
    return _render(host, read_text(host, path).removeprefix("\ufeff"), resolve_path(host, path), variables)


@function("templatestring", STRING, ANY, known="outer", unmarked="outer", needs_host=True)
def _templatestring(host: Host, text: str, variables: Value) -> Value:
    return _render(host, text, None, variables)


@lru_cache(maxsize=32)
def _parsed_template(text: str, path: str) -> tuple[Expression, list[Reference]]:
    """Return a template and its references. Every instance of a block may render the same text."""
    template = parse_template(text, path)
    return template, references(template)


def _render(host: Host, text: str, path: str | None, variables: Value) -> Value:
    """Evaluate `text` as a template that sees only `variables`. `path` is its file, or None for templatestring()."""
    if host.template_depth >= MAX_TEMPLATE_DEPTH:
        raise EvaluationError(f"templates include one another more than {MAX_TEMPLATE_DEPTH} deep")
    for name in mapping(variables):
        if not re.fullmatch(r"[^\W\d][\w-]*", name):
            raise EvaluationError(f"{name!r} cannot be the name of a template's variable")
    try:
        template, used = _parsed_template(text, path or "")
        for reference in (each for each in used if each.parts[0] not in variables):
            name = str(reference.parts[0])
            hint = did_you_mean(name, variables) or "Pass it in, or write $${ for a literal ${."
            raise EvaluationError(f"the template is given no variable {name!r}", reference.span, hint)
        inner = structs.replace(host, template_depth=host.template_depth + 1)
        return mark(evaluate(template, Scope(variables, None, inner)), has_secret(variables))
    except TrueupError as error:
        if path:
            raise
        # A string has no file to point into, so the error is reported at the call.
        raise EvaluationError(error.diagnostics[0].message, hint=error.diagnostics[0].hint) from None


_EVALUATORS: dict[type[Expression], tuple[Callable[[Any, Scope], Value], int, bool]] = {
    syntax.Literal: (lambda node, scope: node.value, 1, False),
    syntax.TupleOf: (lambda node, scope: [_value(item, scope) for item in node.items], 2, True),
    syntax.ObjectOf: (_object, 6, True),
    syntax.Variable: (_variable, 1, False),
    syntax.Traversal: (_traversal, 5, False),
    syntax.Unary: (_unary, 3, False),
    syntax.Operation: (_operation, 2, False),
    syntax.Conditional: (_conditional, 10, False),
    syntax.For: (_for, 8, True),
    syntax.Template: (_template, 8, True),
    syntax.TemplateFor: (_template_for, 8, True),
    syntax.Call: (_call, 20, True),
}
"""For each class of node: its evaluator, its own cost in steps, and whether it can make a value that has grown."""
