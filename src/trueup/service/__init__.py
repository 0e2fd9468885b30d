"""Stacks as a service: what the API has accepted, and the work that follows from it."""
