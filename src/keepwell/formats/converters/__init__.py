"""Other markup languages, turned into Markdown so that one set of rules reads decision records and notes in all.

Each converter goes line by line and copies whatever it does not know, so that no text is lost. None of them follows an
include or runs a directive.
"""
