"""Finding keys, tokens and passwords in text. Nothing here uses the network."""

from keepwell.domain.secrets.redaction import Find, finds_in, redacted

__all__ = ["Find", "finds_in", "redacted"]
