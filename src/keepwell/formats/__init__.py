"""Readers of the files that people keep their knowledge in. Start at `reading.py` and `readers.py`."""
