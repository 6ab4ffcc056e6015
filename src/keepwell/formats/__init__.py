"""Readers of the files that people keep their knowledge in. Start at `reading.read_files`."""
