"""A server's action log, which Nova and Cinder both write to."""

from .table import Row
from .world import World, new_id


def log_action(world: World, server: Row, action: str, request_id: str | None = None) -> Row:
    now = world.stamp(".000000")
    entry = {
        "id": request_id or f"req-{new_id()}",
        "action": action,
        "instance_uuid": server["id"],
        "user_id": server["user_id"],
        "project_id": server["_project"],
        "start_time": now,
        "updated_at": now,
        "message": None,
    }
    return world.server_actions.add(entry)


def fail_action(world: World, request_id: str) -> None:
    if entry := world.server_actions.get(request_id):
        world.server_actions.update(entry, message="Error", updated_at=world.stamp(".000000"))
