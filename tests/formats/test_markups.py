"""Decision records in markup languages other than Markdown."""

from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.formats.support import links, only, read

RST = """\
.. _{label}:

==================
{title}
==================

:Date: 2024-03-14
:Tags: heat, ovens

Status
------

{status}

Decision
--------

We will run ``bake --hot``, as `the maker <https://example.com/oven>`_ says::

    # Status: rejected
    bake --hot

.. note:: It needs a flue.
"""
ADOC = """\
= {title}
:revdate: 2024-03-14
:keywords: heat, ovens
:toc:

== Status

{status}

== Decision

We will run `bake --hot`, as https://example.com/oven[the maker] says:

[source,sh]
----
# Status: rejected
bake --hot
----

NOTE: It needs a flue.
"""
ORG = """\
:PROPERTIES:
:ID: {label}
:END:
#+TITLE: {title}
#+DATE: <2024-03-14 Thu>
#+FILETAGS: :heat:ovens:

* Status
{status}

* Decision
We will run ~bake --hot~, as [[https://example.com/oven][the maker]] says:
#+BEGIN_SRC sh
# Status: rejected
bake --hot
#+END_SRC
It needs a flue.
"""


@pytest.mark.parametrize(
    ("extension", "template", "status"),
    [
        ("rst", RST, "Superseded by :doc:`0002-use-wood`"),
        ("rst", RST, "**Superseded** by :doc:`the next one </adr/0002-use-wood>`"),
        ("rst", RST, "Superseded by :ref:`wood`"),
        ("rst", RST, "Superseded by\n`Use wood <0002-use-wood.rst>`_"),
        ("rst", RST, "Superseded by `Use wood`_\n\n.. _Use wood: ./0002-use-wood.rst"),
        ("adoc", ADOC, "Superseded by xref:0002-use-wood.adoc[2. Use wood]"),
        ("adoc", ADOC, "[.line-through]#Accepted# *Superseded* by <<0002-use-wood.adoc#,wood>>"),
        ("adoc", ADOC, "Reemplazada por link:0002-use-wood.html[]"),
        ("org", ORG, "Superseded by [[file:0002-use-wood.org][wood]]"),
        ("org", ORG, "Superseded by [[id:wood][the next one]]"),
    ],
)
def test_a_record_has_its_title_date_tags_text_and_successor(extension, template, status):
    reading = read(
        {
            f"docs/adr/0001-use-gas.{extension}": template.format(label="gas", title="1. Use gas", status=status),
            f"docs/adr/0002-use-wood.{extension}": template.format(
                label="wood", title="2. Use wood", status="Accepted"
            ),
        }
    )
    assert (links(reading), reading.problems) == ({("Use wood", "replaces", "Use gas")}, [])
    old, new = reading.records
    assert (old.obsolete, new.obsolete, new.date, new.tags) == (True, False, date(2024, 3, 14), ("heat", "ovens"))
    assert "## Decision\n\nWe will run `bake --hot`, as [the maker](https://example.com/oven) says:" in new.text
    assert "# Status: rejected\nbake --hot\n```" in new.text
    assert "It needs a flue." in new.text


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("0001-gas.rst", "Gas\n###\n\n:Status: Deprecated\n:Date: 14 March 2024\n\nContext\n*******\n\nCold."),
        ("0001-gas.rst", "Gas\n===\n\n+--------+------------+\n| Status | Deprecated |\n+--------+------------+\n"
         "| Date   | 2024-03-14 |\n+--------+------------+\n| By     | Ana        |\n+--------+------------+\n"),
        ("0001-gas.rst", "Gas\n===\n\n======  ==========\nBy      Ana\nStatus  Deprecated\n"
         "Date    2024-03-14\n======  ==========\n"),
        ("0001-gas.rst", "Gas\n===\n\n.. list-table::\n   :widths: 25 75\n\n   * - By\n     - Ana\n   * - Status\n"
         "     - Deprecated\n   * - Created\n     - 2024-03-14\n"),
        ("0001-gas.rst", "Gas\n===\n\nStatus\n    Deprecated\nDate\n    2024-03-14\n"),
        ("0001-gas.adoc", "= Gas\nAna Baker\nv1.0, 2024-03-14: First\n:status: deprecated\n\n== Context\n\nCold."),
        ("0001-gas.adoc", "= Gas\n\nStatus:: Deprecated\nDate:: 2024-03-14\n\n== Context\n\nCold."),
        ("0001-gas.adoc", '= Gas\n\n[cols="h,1"]\n|===\n|By\n|Ana\n\n|Status\n|Deprecated\n\n'
         "|Date\n|2024-03-14\n|===\n"),
        ("0001-gas.adoc", "= Gas\n\n|===\n|Status |Date |By\n\n|Deprecated |2024-03-14 |Ana\n|===\n"),
        ("0001-gas.org", "* Gas\n:PROPERTIES:\n:STATUS: deprecated\n:CREATED: [2024-03-14 Thu 09:12]\n:END:\nCold."),
        ("0001-gas.txt", "ADR 1: Gas\nDate: 2024-03-14\n\nSTATUS\nDeprecated\n\nDECISION\nGas."),
        ("0001-gas.txt", "Gas\n===\n\nDate: 2024-03-14\n\nStatus\n------\nDeprecated\n"),
        ("0001-gas.md", '+++\ntitle = "Gas"\ndate = 2024-03-14\nstatus = "deprecated"\n+++\nCold.'),
    ],
)  # fmt: skip
def test_the_status_and_date_are_found_wherever_the_markup_puts_them(name, text):
    found = only(f"adr/{name}", text)
    assert (found.title, found.obsolete, found.date) == ("Gas", True, date(2024, 3, 14))


@pytest.mark.parametrize(
    ("extension", "text"),
    [
        ("rst", "Gas\n===\n\n.. Status: rejected\n\nStatus\n------\n\nAccepted\n\n.. include:: /etc/hostname"),
        ("adoc", "= Gas\n\n// Status: rejected\n////\nStatus: rejected\n////\n\n== Status\n\nAccepted"),
        ("org", "#+title: Gas\n# Status: rejected\n* Status\nAccepted"),
    ],
)
def test_a_comment_is_no_status(extension, text):
    assert not only(f"adr/0001-gas.{extension}", text).obsolete


def test_plain_text_in_a_folder_is_imported_only_as_a_decision_record():
    files = {"p/requirements.txt": "flask", "p/adr/0001-gas.md": "# Gas\n\nStatus: accepted", "p/adr/2-data.txt": "1,2"}
    reading = read(files | {"List.txt": "Shopping\n\nFlour #bakery"})
    assert [record.references[0].value for record in reading.records] == ["List.txt", "p/adr/0001-gas.md"]
    assert {each.file for each in reading.skipped} == {"p/requirements.txt", "p/adr/2-data.txt"}


OPENINGS = ["", "", "  ", "    ", "= ", "* ", "- ", ". ", "| ", ".. ", ".. note:: ", "// ", "# ", ":field: ", "#. "]
MARKS = ["", "====", "----", "|===", "+--+--+", "==  ==", "::", "#+begin_src", "#+end_src", ".. code::", "////", "```"]


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(
    st.sampled_from(["rst", "adoc", "org", "txt"]),
    st.lists(st.sampled_from(OPENINGS).map(lambda lead: lead + "{}") | st.sampled_from(MARKS), max_size=12),
)
def test_a_converter_loses_no_word(extension, lines):
    # A field that is given twice has only its last value.
    lines = [line.replace("field", f"field{number}").format(f"word{number}x") for number, line in enumerate(lines)]
    text = only(f"note.{extension}", "\n".join(["Start.", "", *lines])).text
    assert [word for line in lines for word in line.split() if word.startswith("word") and word not in text] == []
