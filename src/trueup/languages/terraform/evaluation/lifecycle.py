"""How timeouts, ignore_changes and replace_triggered_by apply to a resource's objects."""

from trueup.kinds import KINDS
from trueup.languages.terraform.hcl import EvaluationError, unwrap
from trueup.languages.terraform.hcl.functions.dates import parse_duration
from trueup.languages.terraform.resource_type import Path, ResourceContext, TerraformType, affected
from trueup.languages.terraform.schema import Values
from trueup.model.objects import Object
from trueup.model.program import View
from trueup.model.values import Value


def seconds(context: ResourceContext, values: Values, name: str) -> Value:
    """Return a duration argument in seconds. None and Unknown are returned unchanged."""
    text = unwrap(values.get(name))[0]
    try:
        return float(parse_duration(text)) if isinstance(text, str) else text
    except EvaluationError as error:
        context.fail(f"{name} is not a duration", name, error.hint, values)


def timeouts(context: ResourceContext) -> dict[str, float]:
    """Return the known durations of the timeouts block in seconds, by operation."""
    given = {name: seconds(context, block, name) for block in context.values.get("timeouts", ()) for name in block}
    return {name: value for name, value in given.items() if isinstance(value, float)}


def ignore(objects: list[Object], context: ResourceContext) -> None:
    """Mark the objects' fields that ignore_changes covers."""
    targets = context.ignored_fields
    for each in objects:
        each.ignored |= {"*"} if ("*",) in context.ignored else {field for kind, field in targets if kind == each.kind}
        if each.key == context.address and (link := KINDS[each.kind].link):
            _keep_ends(each, {end for end in link.ends if each.ignored & {end, "*"}}, context)


def _keep_ends(link: Object, ends: set[str], context: ResourceContext) -> None:
    """Set a link's ignored ends to their recorded values. With other ends, it would be a different link."""
    records = context.eval_context.recorded(context.address) if ends else []
    if record := next((each for each in records if each.kind == link.kind and not each.intent), None):
        link.fields |= {end: record.fields.get(end) for end in ends}


def changes(address: str, views: list[View], type: TerraformType, path: Path) -> bool:
    """Return whether this run updates or replaces a resource or, given a `path`, changes that attribute."""
    main = next((view for view in views if view.key == address), None)
    if main is None or main.pending == "create":
        return False
    if not path:
        return any(view.pending for view in views)
    # The output of terraform_data is a copy of its input.
    fields = {
        (kind, field.partition(".")[0]) for kind, field in affected(type, ("input",) if path[0] == "output" else path)
    }
    if not fields:
        return main.pending == "replace"
    return any((view.kind, field) in fields for view in views for field in view.changed)
