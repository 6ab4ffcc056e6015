"""Keepwell as a Python library. Import its names from `keepwell` itself."""
