"""What formatters may change in each kind of file, as far as it can be told without parsing."""

from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Literal


@dataclass(frozen=True, slots=True)
class Language:
    family: Literal["python", "javascript", "css", "yaml", "prose", "other"] = "other"
    comment: str = ""
    """A regular expression for a comment. It also matches the comment's marks."""
    quotes: str = '"'
    """The characters that delimit a string on one line. Spaces in such a string matter."""
    same_quotes: bool = False
    """Whether single and double quotes mean the same."""
    indented: bool = False
    """Whether indentation makes blocks."""
    expressions: bool = False
    """Whether parentheses only call and group, so that redundant ones can be ignored."""


_BLOCK = r"/\*(?s:.*?)(?:\*/|\Z)"
_HASH = r"(?<!\S)#.*"
_C = Language(comment=rf"//.*|{_BLOCK}", quotes="\"'", expressions=True)
_SCRIPT = Language(comment=_HASH, quotes="\"'")
_JAVASCRIPT = replace(_C, family="javascript", same_quotes=True)
PYTHON = Language("python", "#.*", "\"'", same_quotes=True, indented=True, expressions=True)

_SUFFIXES = {
    PYTHON: "py pyi pyw pyx bzl bazel star gd",
    _JAVASCRIPT: "js jsx mjs cjs ts tsx mts cts json jsonc json5 vue svelte astro",
    _C: "c h cc cpp cxx hpp hh m mm cs java kt kts scala go swift proto zig sol",
    replace(_C, quotes='"'): "rs",
    replace(_C, same_quotes=True): "php dart groovy gradle",
    Language("css", rf"(?<!\S)//.*|{_BLOCK}", "\"'", same_quotes=True): "css scss less",
    Language("yaml", _HASH, "\"'", same_quotes=True, indented=True): "yml yaml",
    replace(_SCRIPT, same_quotes=True): "rb rake toml r",
    _SCRIPT: "sh bash zsh ps1 pl ex exs tf hcl nix graphql ini cfg conf env mk makefile dockerfile",
    Language(comment=rf"--.*|{_BLOCK}", quotes="\"'"): "sql",
    Language(comment="--.*", quotes="\"'", same_quotes=True): "lua",
    Language(comment=r"<!--(?s:.*?)(?:-->|\Z)", quotes="", same_quotes=True): "html htm xml svg",
    Language(indented=True): "hs elm fs fsx nim coffee sass styl pug haml slim",
    Language("prose", quotes=""): "md mdx markdown rst txt adoc",
}
_BY_SUFFIX = {suffix: language for language, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}


def language_of(path: str, first_line: bytes = b"") -> Language:
    """Choose by the file's extension, or for a script without one by its `#!` line."""
    if language := _BY_SUFFIX.get(PurePosixPath(path).name.lower().rpartition(".")[2]):
        return language
    if first_line.startswith(b"#!"):
        return PYTHON if b"python" in first_line else _JAVASCRIPT if b"node" in first_line else _SCRIPT
    return Language()
