"""Searching, listing and reading entries."""
