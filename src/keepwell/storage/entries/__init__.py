"""Queries about entries and the rows that belong to them."""
