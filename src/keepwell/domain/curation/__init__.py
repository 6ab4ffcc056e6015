"""Scores, graph algorithms, and the rules for conflicts, duplicates and decay."""
