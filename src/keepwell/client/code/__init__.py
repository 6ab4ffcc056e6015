"""Reading a git repository, to anchor entries to its code and to follow that code over time."""
