"""Octavia. Importing the package registers its routes."""

from . import api as api
