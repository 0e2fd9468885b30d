"""The kinds of Swift, the object store."""
