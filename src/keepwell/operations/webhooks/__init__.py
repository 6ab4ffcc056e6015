"""Watches, and the delivery of their webhooks."""
