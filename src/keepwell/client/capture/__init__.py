"""Bringing a repository's conversations and commits into its history, and finding the one that wrote a line."""
