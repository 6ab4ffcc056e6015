"""Accounts, scopes, their members, and the credentials that reach them."""
