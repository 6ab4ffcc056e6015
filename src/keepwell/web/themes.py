"""A browser's theme. It is in a cookie, so that a page is drawn in it from the start."""

from typing import NamedTuple

COOKIE = "look"
THEMES = ("pine", "ocean", "plum", "clay", "slate", "contrast")
MODES = ("auto", "light", "dark")


class Look(NamedTuple):
    theme: str
    mode: str

    @classmethod
    def of(cls, written: str) -> "Look":
        """The default takes the place of what is not known."""
        theme, _, mode = written.partition(".")
        return cls(theme if theme in THEMES else THEMES[0], mode if mode in MODES else MODES[0])

    def __str__(self) -> str:
        return ".".join(self)
