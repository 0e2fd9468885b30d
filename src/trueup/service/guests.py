"""What guests say, and what they are told."""

from trueup.model.documents import Documents
from trueup.model.values import Json, Value


def signal(documents: Documents, stack_id: str, address: str, body: Value) -> bool:
    """False if that resource takes no signals."""
    return False


def metadata(documents: Documents, stack_id: str, address: str, physical_id: str) -> Json:
    return {}


def purge(documents: Documents, stack_id: str) -> None:
    """Drop all that a stack's guests have left."""
