"""The messages that the interface asks its catalog for."""

from pathlib import Path

from babel.messages.extract import extract_from_dir

from keepwell import web


def interface_messages():
    methods = [("**.py", "python"), ("**.html", "jinja2.ext:babel_extract")]
    found = extract_from_dir(Path(web.__file__).parent, methods, {"**.html": {"silent": "false"}})
    return list(dict.fromkeys(message for _, _, message, _, _ in found))
