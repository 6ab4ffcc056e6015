"""Types, rules and algorithms. Nothing here does I/O."""
