"""Keepwell: a self-hosted memory server for AI assistants and their teams."""

import sys

from keepwell import moved

__version__ = "0.1.0"

sys.meta_path.insert(0, moved.Finder())
