"""What is known about a scope's entries beyond their text: trust, aliases, conflicts, snapshots and watches."""
