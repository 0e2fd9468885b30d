"""How the caller says which cloud to use."""

from collections.abc import Callable
from typing import Any

from msgspec import Struct

from trueup.model.values import Json


class Login(Struct):
    """From weakest to strongest: clouds.yaml, OS_* variables, `defaults`, `settings`."""

    cloud: str | None = None
    """A name in clouds.yaml, as `--os-cloud` gives it."""
    settings: Json = {}
    """As in one cloud of clouds.yaml. What belongs under `auth` may also stand beside it."""
    defaults: Json = {}
    """A template's own settings, plus `cloud`. Not used when `cloud` or `isolated` is given."""
    isolated: bool = False
    """Only `settings` count: no file, OS_* variable or proxy variable is read."""
    known_as: str = ""
    """Stands for the auth URL in `place`, for a cloud whose address changes between runs."""
    allowed_urls: list[str] | None = None
    """If set, an upload's source, and each redirect, must be a URL under one of these."""
    acting: Callable[[], Any] | None = None
    """Gives the `Settings` under which a service acts for a user. Then no other setting is read."""
    before_write: Callable[[], None] = lambda: None
    """Called just before each request that may change something. It raises to hold the request back."""

    def __repr__(self) -> str:
        return f"Login(cloud={self.cloud!r}, ...)"
