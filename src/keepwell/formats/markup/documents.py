"""Documents read as a set, since what a file is, and what its links mean, depends on its neighbours."""

import re
import unicodedata
from collections import defaultdict
from dataclasses import replace

from keepwell.domain.transfer.provenance import LooseLink
from keepwell.domain.transfer.records import Unlinked
from keepwell.formats.drafts import Draft, Edge, Findings, Page, meaning_of
from keepwell.formats.link_resolver import Catalog
from keepwell.formats.markup import decisions, notes, properties, released
from keepwell.formats.markup.decisions import Decision
from keepwell.formats.markup.markdown import Document, parse_document
from keepwell.formats.markup.statements import Mention
from keepwell.formats.paths import MARKDOWN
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
    findings.pages.append(Page(parse_document(file.path, file.text), file.draft(), file.text))


def read_documents(findings: Findings) -> None:
    """Turn the pages that the readers have found into drafts and links."""
    pages, findings.pages = sorted(findings.pages, key=lambda page: page.document.path), []
    views = [Decision(page.document) for page in pages]
    folders = decisions.folders_of(views)
    sources: dict[Draft, Document] = {}
    decided: dict[Draft, Decision] = {}
    for (document, draft, _, only_as_decision), view in zip(pages, views, strict=True):
        is_decision = view.is_record_among(folders) and not notes.is_instructions(document)
        if view.folder in folders and (view.is_index or view.is_template):
            findings.skip(draft.file, "An index or a template, not a decision record.")
        elif only_as_decision and not (is_decision and (view.status or view.decides)):
            findings.skip(draft.file, PLAIN_TEXT)
        else:
            _describe(document, draft, view if is_decision else None)
            sources[draft] = document
            decided |= {draft: view} if is_decision else {}
    decisions.drop_shared_prefixes(decided)
    released.read(pages, views)
    findings.drafts += sources

    catalog = Catalog[Draft]()
    for draft, document in sources.items():
        names = [name for field in ("aliases", "alias", "permalink", "id") for name in document.fields.get(field, [])]
        number = decided[draft].number if draft in decided else None
        catalog.add(document.path, draft, number, [draft.title, *names])
        draft.facts = draft.facts and replace(draft.facts, names=tuple(map(one_line, names)), number=number)
    for record in findings.records:
        if record.exported:
            catalog.add(record.exported.file, Draft(record.origin, record.exported.file))
    findings.edges += _successions(decided, catalog)
    for draft, document in sources.items():
        _link(draft, document, catalog, findings, is_decision=draft in decided)


def _describe(document: Document, draft: Draft, decision: Decision | None) -> None:
    said = list(properties.of(document))
    draft.tags = properties.tags(said)
    if decision:
        decision.describe(draft)
        if not decision.labelled_dates and (written := properties.written_date(document, said)):
            in_name = draft.date
            draft.set_date(written.value, document.place(written.block))
            draft.date = draft.date or in_name
    elif notes.is_instructions(document):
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


def _link(draft: Draft, document: Document, catalog: Catalog[Draft], findings: Findings, *, is_decision: bool) -> None:
    for relation, mention in notes.links(document):
        type, inverse, label = meaning_of(relation)
        # Between decisions, these two types are weighed with everything else that both sides say.
        if is_decision and type in ("replaces", "refines"):
            continue
        if target := catalog.find(link := _loose(mention), document.path):
            findings.edges.append(Edge.named(draft, relation, target))
        elif not _NOT_A_DOCUMENT.search(link.href or f" {link.name}"):
            draft.loose_links.append(replace(link, type=type, inverse=inverse, label=label and one_line(label)))


def _successions(decided: dict[Draft, Decision], catalog: Catalog[Draft]) -> list[Edge]:
    """Return one link for each pair of a newer and an older record, whichever of them states it."""
    claims: dict[tuple[Draft, Draft], list[tuple[Draft, bool]]] = defaultdict(list)
    for draft, decision in decided.items():
        for statement, place in decision.statements():
            link, newer = _loose(statement.other), statement.other_is_newer
            other = catalog.find(link, decision.document.path, persistent=True)
            if other is None:
                whole = statement.whole and not (newer and decision.partly_replaced)
                # A rejected proposal replaces nothing, though it may have meant to.
                type = "relates_to" if not newer and decision.is_rejected else "replaces" if whole else "refines"
                link = replace(link, type=type, inverse=newer, problem_at=place if statement.whole else None)
                draft.loose_links.append(link)
                draft.obsolete |= whole and newer
                draft.problems += [Unlinked.of(draft.file, link)] if statement.whole else []
            elif other is not draft:
                claims[(other, draft) if newer else (draft, other)].append((draft, statement.whole))

    replaced = {old for (_, old), said in claims.items() if any(whole for _, whole in said)}
    replaced |= {draft for draft in decided if any(k.inverse and k.type == "replaces" for k in draft.loose_links)}
    edges = []
    for (new, old), said in claims.items():
        sides = {side for side, _ in said}
        sides_for_whole = {side for side, whole in said if whole}
        if old.obsolete:
            # Its status settles that it is gone. If nothing else replaces it, what it points to does.
            whole = bool(sides_for_whole) or (old in sides and old not in replaced)
        else:
            whole = sides == sides_for_whole and not (old in decided and decided[old].partly_replaced)
            if new.obsolete and new not in replaced and old not in sides:
                edges.append(Edge(new, "relates_to", old))
                continue
        edges.append(Edge(new, "replaces" if whole else "refines", old))
    return edges


READER = Reader(extensions=MARKDOWN, read=read_markdown)
