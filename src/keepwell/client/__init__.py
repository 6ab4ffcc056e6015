"""What runs on a developer's machine. Hooks must start fast, so nothing is imported here."""
