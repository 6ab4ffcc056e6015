"""Keepwell's version. It has a module of its own, so that the lowest layers can import it."""

VERSION = "0.3.0"
