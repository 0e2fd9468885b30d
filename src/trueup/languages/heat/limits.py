"""How large a template may grow. docs/heat.md states these."""

MAX_DEPTH = 100
"""Levels of lists and maps in a file or a computed value."""
MAX_VALUES = 1_000_000
"""Scalars, lists and maps in a file with its aliases expanded, or in a computed value."""
MAX_CHARACTERS = 32 * 2**20
"""Text, counted likewise."""
SIZE_LIMITS = f"{MAX_VALUES:,} values, {MAX_CHARACTERS >> 20} MiB of text or {MAX_DEPTH} levels"
MAX_STACK_DEPTH = 20
"""Levels of nested stacks and groups."""
MAX_RESOURCES = 50_000
"""Resources in a stack, with those of its nested stacks and groups."""
MAX_YAQL_ITEMS = 10_000

# For a template that was sent to the server:
SENT_VALUES = 250_000
SENT_CHARACTERS = 8 * 2**20
SENT_TIMES = 16
"""All that one evaluation reads and computes may be this many times as large as one value."""
SENT_SECONDS = 5
SENT_RESOURCES = 1000
"""Those two grow in step with an operator's limit on resources that is above this."""
SENT_OBJECTS = 10
"""Likewise, for each resource that a stack may have. A server's ports and a group's rules are objects."""
SENT_HELPER_BYTES = 512 * 2**20
"""The memory of the process that runs yaql and regular expressions."""
