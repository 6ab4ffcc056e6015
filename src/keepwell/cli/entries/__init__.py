"""The commands that save, find, change and review entries."""
