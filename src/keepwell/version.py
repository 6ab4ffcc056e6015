"""Keepwell's version. It has a module of its own, so that the lowest layers can import it."""

VERSION = "0.3.0"
OLDEST_SERVER = (0, 3)  # that this version's command can work with


def version_numbers(version: str) -> tuple[int, ...]:
    return tuple(int(part) for part in version.split(".")[:3] if part.isdecimal() and len(part) < 9)
