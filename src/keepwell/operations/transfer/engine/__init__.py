"""The one engine that brings an archive into a scope. Every import and every restore of a snapshot runs through it."""
