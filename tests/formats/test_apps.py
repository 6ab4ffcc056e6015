"""The exports of note apps."""

import io
import tarfile
from datetime import date

import pytest

from tests.formats.support import links, only, read, zipped

ID, OTHER = "1a2b3c4d5e6f47a8b9c0d1e2f3a4b5c6", "0f" * 16
DAY = date(2024, 3, 4)


def said(record):
    return record.title, record.date, record.tags


@pytest.mark.parametrize(
    ("title", "properties", "tags"),
    [
        ("Office move", "Created: March 4, 2024 9:12 AM\nTags: Facilities, Budget", ("Facilities", "Budget")),
        ("Mudanza: 2/3", "Etiquetas: Oficina\nFecha de creación: 4 de marzo de 2024 9:12", ("Oficina",)),
        ("Umzug", "Zuletzt bearbeitet: 9. Mai 2024 10:00\nErstellt: 4. März 2024 09:12\nTags: Büro", ("Büro",)),
        ("引っ越し", "作成日時: 2024年3月4日 9:12\nタグ: 総務, 予算", ("総務", "予算")),
        ("搬家", "创建时间: 2024年3月4日 09:12\n标签: 行政，预算", ("行政", "预算")),
        ("이사", "생성 일시: 2024년 3월 4일 오전 9:12\n태그: 총무", ("총무",)),
        ("Переезд", "Дата создания: 4 марта 2024 г. 9:12\nТеги: Офис", ("Офис",)),
        ("Trip", "Date: March 4, 2024 → March 6, 2024", ()),
    ],
)
def test_a_notion_page_has_its_title_date_and_tags(title, properties, tags):
    record = only(f"Export/{title[:5]} {ID}.md", f"# {title}\n\n{properties}\nOwner: Ana\n\nWe move in May.")
    assert (said(record), record.metadata["Owner"]) == ((title, DAY, tags), "Ana")
    assert record.text.count(title) == 1


def test_notions_zip_of_parts_is_opened_and_its_links_are_followed():
    pages = {
        f"Plan {ID}.md": f"# Plan\n\nBlocked by: Lease (Plan/Lease%20{OTHER}.md)\n\nGo.",
        f"Plan/Lease {OTHER}.md": "# Lease\n\nSign it.",
    }
    assert links(read({"Export.zip": zipped({"Export-1f-Part-1.zip": zipped(pages)})})) == {
        ("Plan", "relates_to", "Lease")
    }


def test_a_logseq_graph():
    page = (
        "tags:: [[deck oven]], kit\nalias:: Clock\nowner:: [[Ana]]\n\n- It rings #[[early shift]]\n  collapsed:: true\n"
    )
    files = {"g/pages/Kit___Timer.md": page, "g/journals/2024_03_04.md": "- Fixed the [[Clock]]"}
    reading = read(files | {"g/logseq/bak/pages/Kit___Timer/2024.md": page})
    journal, timer = reading.records
    assert (journal.kind, journal.date, links(reading)) == (
        "journal",
        DAY,
        {(journal.title, "relates_to", "Kit/Timer")},
    )
    assert (timer.tags, timer.metadata["owner"]) == (("deck oven", "kit", "early shift"), "Ana")
    assert "::" not in timer.text


def test_a_bear_backup():
    def bundle(name, text, **about):
        info = {"net.shinyfrog.bear": {"creationDate": "2024-03-04T10:08:13Z", **about}}
        return {f"Notes/{name}.textbundle/text.md": text, f"Notes/{name}.textbundle/info.json": info}

    files = bundle("Plan A-B", "# Plan A/B\n#bread/rye #early shift# \nGo.") | bundle("Old", "# Old", trashed=1)
    reading = read({"Notes.bear2bk": zipped(files)})
    assert list(map(said, reading.records)) == [("Plan A/B", DAY, ("bread/rye", "early shift"))]
    assert len(reading.skipped) == 1


def test_a_joplin_export():
    def item(id, type, content="", **fields):
        written = "".join(f"{name}: {value}\n" for name, value in {"id": id, **fields}.items())
        return {f"{id}.md": f"{content}{written}type_: {type}"}

    book, tag, day = "b" * 32, "c" * 32, {"user_created_time": "2024-03-04T10:09:45.355Z"}
    files = (
        item(ID, 1, f"Plan\n\nSee [it](:/{OTHER}).\n\nnote: twice\n\n", parent_id=book, author="", **day)
        | item(OTHER, 1, "Lease\n\n<p>Sign <b>it</b>.</p>\n\n", markup_language=2)
        | item(book, 2, "Work\n\n")
        | item(tag, 5, "büro\n\n")
        | item("d" * 32, 6, note_id=ID, tag_id=tag)
    )
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w") as tar:
        for name, text in files.items():
            (member := tarfile.TarInfo(name)).size = len(text.encode())
            tar.addfile(member, io.BytesIO(text.encode()))
    for reading in (read({"all.jex": packed.getvalue()}), read(files)):
        lease, plan = reading.records
        assert (said(plan), plan.metadata) == (("Plan", DAY, ("büro",)), {"notebook": "Work"})
        assert (lease.text, plan.text.endswith("note: twice")) == ("# Lease\n\nSign **it**.", True)
        assert links(reading) == {("Plan", "relates_to", "Lease")}


def test_a_roam_export():
    child = {"string": "{{[[TODO]]}} Order ((abcdef123)) #[[early shift]]"}
    pages = [
        {"title": "Kit/Timer", "create-time": 1709543520000, "children": [{"string": "a bell", "uid": "abcdef123"}]},
        {
            "title": "March 4th, 2024",
            "uid": "03-04-2024",
            "children": [{"string": "[[Kit/Timer]]", "children": [child]}],
        },
        {"title": "early shift"},
    ]
    reading = read({"graph.json": pages})
    timer, daily = reading.records
    assert (said(timer), daily.kind, daily.tags) == (("Kit/Timer", DAY, ()), "journal", ("early shift",))
    assert "- [[Kit/Timer]]\n  - [ ] Order a bell" in daily.text
    assert links(reading) == {("March 4th, 2024", "relates_to", "Kit/Timer")}


def enex(*notes):
    return f'<?xml version="1.0"?>\n<!DOCTYPE en-export SYSTEM "export.dtd">\n<en-export>{"".join(notes)}</en-export>'


def evernote(title, html, more=""):
    content = f'<![CDATA[<?xml version="1.0"?><!DOCTYPE en-note SYSTEM "enml2.dtd"><en-note>{html}</en-note>]]>'
    return f"<note><title>{title}</title><content>{content}</content><created>20240304T091200Z</created>{more}</note>"


def test_an_evernote_export():
    html = (
        '<div><en-todo checked="true"/>Sign&nbsp;it</div><div>See <a href="evernote:///view/1/s1/a/a/">会议</a></div>'
    )
    more = "<tag>Büro</tag><note-attributes><author>Ana</author></note-attributes><resource/>"
    reading = read({"Work.enex": enex(evernote("Lease &amp; rent", html, more), evernote("会议", "周一"))})
    lease = reading.records[0]
    assert (said(lease), lease.metadata) == (("Lease & rent", DAY, ("Büro",)), {"author": "Ana"})
    assert lease.text == "# Lease & rent\n\n[x] Sign it\n\nSee [[会议]]"
    assert links(reading) == {("Lease & rent", "relates_to", "会议")}
    assert ["attached files" in problem.message for problem in reading.problems] == [True]


@pytest.mark.parametrize(
    ("path", "content", "cause"),
    [
        ("a.enex", '<!DOCTYPE a [<!ENTITY x "y">]><en-export/>', "entities"),
        ("a.enex", enex("<note>"), "not valid XML"),
        ("a.enex", enex(evernote("Deep", "<div>" * 5_000)), "nested deeper"),
        ("a.jex", "not a tar", "damaged"),
    ],
    ids=range(4),
)
def test_a_damaged_export_names_the_cause(path, content, cause):
    assert [cause in problem.message for problem in read({path: content}).problems] == [True]


def test_a_google_keep_note():
    note = {"title": "", "isTrashed": False, "userEditedTimestampUsec": 1709543520000000, "labels": [{"name": "Shop"}]}
    record = only("Keep/a.json", note | {"listContent": [{"text": "Flour", "isChecked": True}]})
    assert (said(record), record.text) == (("Flour", DAY, ("Shop",)), "# Flour\n\n- [x] Flour")
    assert read({"Keep/a.json": note | {"isTrashed": True, "textContent": "Gone"}}).records == []


def test_a_simplenote_export():
    notes = [
        {"id": "a-1", "content": "Plan\r\nSee [it](simplenote://note/b-2)", "creationDate": "2024-03-04T09:12:00Z"},
        {"id": "b-2", "content": "# Lease\r\n\r\nSign.", "tags": ["büro"]},
    ]
    reading = read({"notes.json": {"activeNotes": notes, "trashedNotes": [{"content": "Gone"}]}})
    assert set(map(said, reading.records)) == {("Plan", DAY, ()), ("Lease", None, ("büro",))}
    assert links(reading) == {("Plan", "relates_to", "Lease")}
