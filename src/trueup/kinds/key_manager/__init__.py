"""The kinds of Barbican: secrets, containers of secrets, and orders for keys."""
