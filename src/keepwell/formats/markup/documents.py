"""Markdown files read as a set, since what a file is, and what its links mean, depends on its neighbours."""

from collections import defaultdict

from keepwell.domain.transfer.records import EXPORTED, Skipped
from keepwell.formats.drafts import Draft, Edge, Findings, make_origin
from keepwell.formats.exports.markdown_folder import ID_FIELD
from keepwell.formats.link_resolver import Catalog, set_folder
from keepwell.formats.markup import notes
from keepwell.formats.markup.decisions import Decision, drop_shared_prefix
from keepwell.formats.markup.markdown import Document
from keepwell.formats.values import tags_of

# Front matter that a record holds in another form, or that only steers a tool. The rest stays in the text.
_NOT_TEXT = {
    *("title", "tags", "tag", "type", "date", "created", "modified", "updated", "permalink", "id", "slug"),
    *("layout", "parent", "nav_order", "weight", "sidebar_position", "sidebar_label", "cssclasses", "alwaysapply"),
    ID_FIELD,
}
_UNKNOWN_RECORD = "names no one record of this import, so it is not linked. If it exists, import their whole folder."


def read_documents(documents: list[Document], findings: Findings, skipped: list[Skipped]) -> None:
    views = [Decision(document) for document in documents]
    decision_folders = {set_folder(view.document) for view in views if not view.is_index and view.is_evident}
    catalog = Catalog()
    sources: dict[Draft, Document] = {}
    decisions: dict[Draft, Decision] = {}
    for view in views:
        document = view.document
        exported = document.field(ID_FIELD)
        folder = document.folder if view.is_index else set_folder(document)
        among_decisions = folder in decision_folders and not exported
        if among_decisions and (view.is_index or view.is_template):
            skipped.append(Skipped(document.path, "An index or a template, not a decision record."))
            continue
        draft = Draft(
            make_origin(EXPORTED, exported) if exported else make_origin("file", document.path), document.path
        )
        draft.tags = tags_of(document.field("tags", "tag"))
        if notes.is_instructions(document):
            notes.describe_instructions(document, draft)
        elif among_decisions and (view.is_evident or view.number is not None or view.status):
            view.describe(draft)
            decisions[draft] = view
        else:
            notes.describe_note(document, draft)
        draft.body = f"{draft.body}\n\n{_other_fields(document, draft.title)}".strip("\n")
        sources[draft] = document

    sets: dict[str, list[Draft]] = defaultdict(list)
    for draft in decisions:
        sets[set_folder(sources[draft])].append(draft)
    for drafts in sets.values():
        drop_shared_prefix(drafts)

    for draft, document in sources.items():
        catalog.add(document, draft, decisions[draft].number if draft in decisions else None)
    findings.drafts += sources
    findings.edges += _successions(decisions, catalog)
    for draft, document in sources.items():
        for relation, mention in notes.links(document):
            if target := catalog.find(mention, document):
                edge = Edge.named(draft, relation, target)
                # Between decisions, these two types are weighed with everything else that both sides say.
                if draft not in decisions or edge.type not in ("replaces", "refines"):
                    findings.edges.append(edge)


def _other_fields(document: Document, title: str) -> str:
    fields = ((name, document.field(name)) for name in document.fields if name not in _NOT_TEXT)
    return "\n".join(f"- {name}: {value}" for name, value in fields if value and value != title)


def _successions(decisions: dict[Draft, Decision], catalog: Catalog) -> list[Edge]:
    """One link for each pair of a newer and an older record, whichever of them states it."""
    claims: dict[tuple[Draft, Draft], list[tuple[Draft, bool]]] = defaultdict(list)
    for draft, decision in decisions.items():
        for statement, place in decision.statements():
            other = catalog.find(statement.other, decision.document, persistent=True)
            if other is None:
                if statement.whole:
                    draft.report(f"'{statement.other}' {_UNKNOWN_RECORD}", place)
                    draft.obsolete |= statement.other_is_newer and not decision.partly_replaced
            elif other is not draft:
                claims[(other, draft) if statement.other_is_newer else (draft, other)].append((draft, statement.whole))

    replaced = {old for (_, old), said in claims.items() if any(whole for _, whole in said)}
    edges = []
    for (new, old), said in claims.items():
        sides = {side for side, _ in said}
        sides_for_whole = {side for side, whole in said if whole}
        if old.obsolete:
            # Its status settles that it is gone. If nothing else replaces it, what it points to does.
            whole = bool(sides_for_whole) or (old in sides and old not in replaced)
        else:
            whole = sides == sides_for_whole and not (old in decisions and decisions[old].partly_replaced)
            # A rejected proposal replaces nothing, though it may have meant to.
            if new.obsolete and new not in replaced and old not in sides:
                edges.append(Edge(new, "relates_to", old))
                continue
        edges.append(Edge(new, "replaces" if whole else "refines", old))
    return edges
