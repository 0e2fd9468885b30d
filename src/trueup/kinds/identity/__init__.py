"""The kinds that Keystone holds."""
