"""Keepwell: a self-hosted memory server for AI assistants and their teams."""

__version__ = "0.1.0"
