"""Importing this module adds the routes that import, export and move whole scopes."""

from keepwell.dialects.native import moving, transfer

__all__ = ["moving", "transfer"]
