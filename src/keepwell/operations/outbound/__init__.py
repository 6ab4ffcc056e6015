"""Clients of other servers: a language model and a mail server."""
