"""How large a template may grow. docs/heat.md states these."""

MAX_DEPTH = 100
"""Levels of lists and maps in a file or a computed value."""
MAX_VALUES = 1_000_000
"""Scalars, lists and maps in a file with its aliases expanded, or in a computed value."""
MAX_CHARACTERS = 32 * 2**20
"""Text, counted likewise."""
MAX_STACK_DEPTH = 20
"""Levels of nested stacks and groups."""
MAX_RESOURCES = 50_000
"""Resources in a stack, with those of its nested stacks and groups."""
MAX_YAQL_ITEMS = 10_000
