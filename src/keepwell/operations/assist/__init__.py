"""What Keepwell prepares for a language model: context for hooks, and evidence for Ask."""
