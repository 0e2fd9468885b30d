"""Looking at a value that may be secret, in any language."""

from trueup.model.values import Secret, Value


def unwrap(value: Value) -> tuple[Value, bool]:
    """The value without its outer Secret, and whether it had one."""
    secret = isinstance(value, Secret)
    while isinstance(value, Secret):
        value = value.value
    return value, secret
