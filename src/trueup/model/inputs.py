"""A template and its values, whole, so that they can be applied again without the files."""

from msgspec import Struct


class Inputs(Struct, kw_only=True):
    path: str
    parameters: dict[str, str] = {}
    environments: list[str] = []
    var_files: list[str] = []
    variables: dict[str, str] = {}
    """Environment variables that the language read."""
    skip_provisioners: bool = False
    directory: str = ""
    """The folder that relative paths start from."""
    files: dict[str, bytes | None] = {}
    """Every file or URL that was read. None for one that was looked for and is not there."""
    is_confined: bool = False
    """It was sent to the server, so it has nothing but `files`: no disk, no environment, no web."""
    listings: dict[str, list[str] | None] = {}
