"""Measurements through a real server. Run one with `.venv/bin/python -m benchmarks.NAME --help`."""
