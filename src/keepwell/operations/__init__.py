"""What a user can do, one module per subject. Each operation owns its transaction."""
