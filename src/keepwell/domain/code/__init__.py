"""How an entry points to code: references, anchors and repositories."""
