"""What runs when an assistant calls one of Keepwell's hooks."""
