"""Clients of other servers: a language model, a mail server, and whichever server a user's URL names."""
