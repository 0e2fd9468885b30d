"""The words that every other package shares. Imports nothing else from trueup."""
