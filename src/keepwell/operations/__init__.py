"""What a user can do, by subject. Each operation owns its transaction."""
