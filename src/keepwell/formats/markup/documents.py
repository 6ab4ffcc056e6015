"""Documents read as a set, since what a file is depends on its neighbours."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import replace

from keepwell.domain.transfer.provenance import LooseLink
from keepwell.formats.drafts import Draft, Findings, Page, meaning_of
from keepwell.formats.markup import decisions, notes, properties
from keepwell.formats.markup.coverage import covered_paths
from keepwell.formats.markup.decisions import Decision
from keepwell.formats.markup.markdown import Document, parse_document
from keepwell.formats.markup.statements import Mention
from keepwell.formats.paths import MARKDOWN, is_instructions
from keepwell.formats.sources import File, Reader
from keepwell.formats.values import one_line

PLAIN_TEXT = "Plain text is imported only if it is a decision record, or is chosen by its name."
# These fields only steer a site generator or an editor.
_STEERING = {"layout", "nav_order", "weight", "sidebar_position", "sidebar_label", "cssclasses"}
# A record holds these in another form. All other fields are also listed in its text, where a search finds them.
_HELD = {"title", "tags", "tag", "date", "created"}
_NOT_TEXT = _STEERING | _HELD | {"type", "modified", "updated", "permalink", "id", "slug", "parent", "alwaysapply"}
_NOT_A_DOCUMENT = re.compile(r"^[a-z][a-z+.-]*:|^#|^$|\.(?:png|jpe?g|gif|svg|webp|pdf)$", re.IGNORECASE)


def read_markdown(file: File, findings: Findings) -> None:
    findings.pages.append(Page(parse_document(file.path, file.text), file.draft()))


def read_documents(findings: Findings) -> None:
    """Turn the pages that the readers have found into drafts."""
    pages, findings.pages = sorted(findings.pages, key=lambda page: page.document.path), []
    views = [Decision(page.document) for page in pages]
    folders = decisions.folders_of(views)
    sources: dict[Draft, Document] = {}
    decided: dict[Draft, Decision] = {}
    for (document, draft, only_as_decision), view in zip(pages, views, strict=True):
        is_decision = view.is_record_among(folders) and not is_instructions(document.path)
        if view.folder in folders and (view.is_index or view.is_template):
            findings.skip(draft.file, "An index or a template, not a decision record.")
        elif only_as_decision and not (is_decision and (view.status or view.decides)):
            findings.skip(draft.file, PLAIN_TEXT)
        else:
            _describe(document, draft, view if is_decision else None)
            sources[draft] = document
            decided |= {draft: view} if is_decision else {}
    decisions.drop_shared_prefixes(decided)
    findings.drafts += sources
    for draft, document in sources.items():
        decision = decided.get(draft)
        draft.loose_links = [*(_successions(decision) if decision else ()), *_links(document, decision)]
        is_replaced = any(link.inverse and link.type == "replaces" for link in draft.loose_links)
        draft.obsolete |= is_replaced
        names = [name for field in ("aliases", "alias", "permalink", "id") for name in document.fields.get(field, [])]
        draft.facts = draft.facts and replace(
            draft.facts,
            names=tuple(map(one_line, names)),
            number=decision.number if decision else None,
            status="ended" if draft.obsolete else decision.open_status if decision else "current",
            covers=covered_paths(document, is_rule=not decision) if decision or is_instructions(document.path) else (),
        )


def _describe(document: Document, draft: Draft, decision: Decision | None) -> None:
    said = list(properties.of(document))
    draft.tags = properties.tags(said)
    if decision:
        decision.describe(draft)
        if not decision.labelled_dates and (written := properties.written_date(document, said)):
            in_name = draft.date
            draft.set_date(written.value, document.place(written.block))
            draft.date = draft.date or in_name
    elif is_instructions(document.path):
        notes.describe_instructions(document, draft)
    else:
        notes.describe_note(document, draft)
    draft.title = unicodedata.normalize("NFC", draft.title)
    # Chinese, Japanese and Arabic part tags with commas of their own.
    draft.tags = [tag.strip() for written in draft.tags for tag in re.split("[，、،]", written) if tag.strip()]
    fields = ((name, document.field(name)) for name in document.fields if name not in _NOT_TEXT)
    listed = "\n".join(f"- {name}: {value}" for name, value in fields if value and value != draft.title)
    draft.body = f"{draft.body}\n\n{listed}".strip("\n")
    declared = {each.name: each.value for each in said if each.block and each.is_declared and each.value}
    own = declared | document.metadata
    draft.metadata = {name: value for name, value in own.items() if name.lower() not in _STEERING | _HELD}
    for line in document.doubtful_comments:
        draft.report("The text between two %% marks is left out, as a comment. Put %% in backticks to keep it.", line)


def _loose(mention: Mention) -> LooseLink:
    return LooseLink(href=one_line(mention.href), name=one_line(mention.name), number=mention.number)


def _links(document: Document, decision: Decision | None) -> Iterator[LooseLink]:
    for relation, mention in notes.links(document):
        (type, inverse, label), link = meaning_of(relation), _loose(mention)
        is_succession = decision and type in ("replaces", "refines")  # `_successions` reads those with more care.
        if not (is_succession or _NOT_A_DOCUMENT.search(link.href or f" {link.name}")):
            yield replace(link, type=type, inverse=inverse, label=label and one_line(label))


def _successions(decision: Decision) -> Iterator[LooseLink]:
    """Yield what a record says of the records that it replaces or amends, and of those that do so to it."""
    for statement, place in decision.statements():
        is_whole = statement.whole and not (statement.other_is_newer and decision.partly_replaced)
        yield replace(
            _loose(statement.other),
            type="replaces" if is_whole else "refines",
            inverse=statement.other_is_newer,
            problem_at=place if statement.whole else None,
        )


READER = Reader(extensions=MARKDOWN, read=read_markdown)
