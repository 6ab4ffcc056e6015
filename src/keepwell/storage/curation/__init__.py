"""Queries about scores, conflicts, aliases and snapshots."""
