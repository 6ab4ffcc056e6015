"""Readers of documents that people write: decision records, notes and instruction files."""
