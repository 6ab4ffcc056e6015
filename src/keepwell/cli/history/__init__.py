"""The commands about conversations and commits."""
