"""Queries about accounts, scopes, members and credentials."""
