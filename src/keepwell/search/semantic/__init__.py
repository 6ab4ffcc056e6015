"""Matching by meaning: the model, the passages that it reads, and the index of their vectors."""
