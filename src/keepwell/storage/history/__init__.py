"""Captured exchanges and commits, the hidden scopes that hold them, and the proposals drawn from them."""
