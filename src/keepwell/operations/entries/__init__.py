"""Saving, editing, linking and deleting entries."""
