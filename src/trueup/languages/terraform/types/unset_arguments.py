"""What happens to a field when its argument, once applied, is removed or made empty.

The provider keeps the value of an argument that its schema calls Computed, unless an empty list or map is written. Any
other argument returns to its zero value or default.
"""

from trueup.kinds import KINDS
from trueup.languages.terraform.resource_type import ResourceContext, affected
from trueup.model.objects import Object
from trueup.model.values import Json, Value, reveal


def mark_lasting_fields(objects: list[Object], context: ResourceContext) -> None:
    """Tell each object which of its fields keep their values once they are no longer stated."""
    type = context.type
    for name in type.computed - context.values.emptied:
        for kind, field in affected(type, (name,)):
            for each in objects:
                if each.kind == kind and field in KINDS[kind].fields:
                    each.lasting |= {field}


def applied_fields(context: ResourceContext) -> Json:
    """Return the fields of the resource's main object that an earlier run applied, or had begun to apply."""
    records = context.eval_context.recorded(context.address)
    own = [each for each in records if each.kind == context.type.kind]
    return own[0].fields | own[0].intended if own else {}


def with_applied(context: ResourceContext, fields: Json, *names: str) -> Json:
    """Return the fields. If they state none of `names`, of which a new object needs one, add those last applied."""
    applied = applied_fields(context) if fields.keys().isdisjoint(names) else {}
    kept = {name: applied[name] for name in names if name in applied}
    for name in kept:
        context.note(f"it keeps its {name}, although the template no longer states one", "State it again.")
    return fields | kept


def applied_name(context: ResourceContext, field: str) -> Value:
    """Return the name or id by which an earlier run found the main object's image or flavor, or None.

    The record pins that name, so it holds even if the cloud no longer has the image or flavor.
    """
    applied, records = applied_fields(context).get(field), context.eval_context.recorded(context.address)
    pins = (
        pin for each in records if each.key == context.address for pin, found in each.pins.items() if found == applied
    )
    names = (pin.partition(":")[2] for pin in pins if pin.startswith(f"{field}:"))
    return next(names, applied["id"] if isinstance(applied, dict) else applied)


def cleared_extras(context: ResourceContext, fields: Json, zeros: Json) -> Json:
    """Return the entries of `zeros` for the extension attributes that were applied and are no longer stated."""
    applied, stated = reveal(applied_fields(context).get("extra")) or {}, reveal(fields.get("extra", {}))
    if not isinstance(stated, dict) or not isinstance(applied, dict):
        return {}
    return {name: zero for name, zero in zeros.items() if name in applied and name not in stated}
