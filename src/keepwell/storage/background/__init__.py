"""Queries for work that happens outside a request: jobs, webhooks and buffered counts."""
