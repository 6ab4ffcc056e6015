"""Keeping a scope in order: scores, the graph, conflicts, duplicates and review."""
