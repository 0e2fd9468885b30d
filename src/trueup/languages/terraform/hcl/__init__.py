"""HCL: its syntax, values and expressions. Nothing here knows what a resource or a module is.

Parsing. A syntax error raises TrueupError with its position.

    parse_file(text, path) -> File        .body and .warnings; JSON if `path` ends in .json
    parse_expression(text, path)          one expression, as in `--var list=[1,2]`
    parse_template(text, path)            the content of a template file

A Body has `attributes` (by name) and `blocks` (in order); see `syntax`. Old configurations write maps as blocks
and blocks as arguments, and JSON cannot tell the two apart, so code that knows the schema converts between them:

    as_blocks(attribute) -> list[Block] | None     `network = {...}` or `= [{...}]`; None if it is computed
    as_attributes(blocks) -> dict[str, Attribute]  `metadata {...}` as `metadata = {...}`
    as_items(expression) -> list[Expression] | None      the members of `[a, b]`
    as_reference(expression) -> Reference | None   `a.b[0]` or "a.b[0]": depends_on, ignore_changes, moved, iterator

The JSON parser already returns Terraform's own block types (resource, lifecycle, dynamic, validation ...) as blocks.

References and evaluation.

    references(expression, bound=()) -> list[Reference]     `.parts` is the static path: ("var", "a", 0)
    evaluate(expression, scope) -> Value

`Scope(variables, resolve, host)` looks a name up in `variables` first and then asks `resolve(reference)`, which
returns the value and how many parts of the path it used. A fault in an expression raises EvaluationError, which
`try()` and `can()` catch; any other exception from `resolve` passes through them. The built-in functions are in
`functions/`.

Values are plain Python, so the helpers of `model.values` (is_known, unknown_from, has_secret) apply to them.

    string  str (a Pinnable too)    number  int or Fraction     bool  bool      null  None
    tuple   list                    list    ListValue(list)     set   SetValue(list), sorted and distinct
    object  dict                    map     MapValue(dict)      and, at any depth, Unknown and Secret(value)

Neither null nor an Unknown has a type: both convert to every type, unchanged.

    parse_type(expression) -> Type        `list(object({a = optional(string, "x")}))`, "map", bare `list`
    convert(value, type, span=None)       fills in optional() defaults; raises EvaluationError
    type_of(value) -> Type                str(type) is Terraform's notation
    to_plain(value), from_plain(value)    to and from the engine's values
    unwrap(value) -> (value, was_secret)  removes the outer Secret
    describe(value)                       "a list of string", for messages
"""

from trueup.languages.secrecy import unwrap
from trueup.languages.terraform.hcl.conversion import convert
from trueup.languages.terraform.hcl.errors import EvaluationError
from trueup.languages.terraform.hcl.evaluator import evaluate
from trueup.languages.terraform.hcl.files import parse_file
from trueup.languages.terraform.hcl.parser import parse_expression, parse_template
from trueup.languages.terraform.hcl.scope import Host, Scope
from trueup.languages.terraform.hcl.structure import as_attributes, as_blocks, as_items, as_reference, references
from trueup.languages.terraform.hcl.syntax import Attribute, Block, Body, Expression, Reference
from trueup.languages.terraform.hcl.type_constraints import parse_type
from trueup.languages.terraform.hcl.types import ANY, BOOL, NUMBER, STRING, Type, list_of, map_of, set_of
from trueup.languages.terraform.hcl.values import ListValue, SetValue, describe, from_plain, to_plain, type_of
