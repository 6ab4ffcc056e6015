"""Turning drafts into records that obey the rules for an entry."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace

from keepwell.domain.messages import Message
from keepwell.domain.transfer.provenance import MAX_LOOSE_LINKS, MAX_NAMES, MAX_PROVENANCE_LENGTH, FileFacts, LooseLink
from keepwell.domain.transfer.records import (
    MAX_TAG_LENGTH,
    MAX_TAGS,
    MAX_TEXT,
    LinkType,
    Reading,
    Record,
    RecordLink,
    RecordReference,
    ReleasedReading,
    fitting_metadata,
    in_repository,
    part_origin,
)
from keepwell.formats.drafts import Draft, Edge, Findings
from keepwell.formats.splitting import split_text
from keepwell.formats.values import one_line

MAX_TITLE = 200
MAX_LABEL = 100


def assemble(findings: Findings, reading: Reading) -> None:
    kept = _distinct(findings.drafts)
    edges = [Edge(kept.get(e.source, e.source), e.type, kept.get(e.target, e.target), e.label) for e in findings.edges]
    links = _links(_settle_replacements([edge for edge in edges if edge.source is not edge.target]))
    for draft in dict.fromkeys(kept.values()):
        records = _records(draft, links[draft])
        repo, repo_id = draft.found.repo, draft.found.repo_id
        reading.records += [in_repository(record, repo, repo_id) for record in records] if repo else records
    reading.records += findings.records
    reading.problems += findings.problems + [problem for draft in findings.drafts for problem in draft.problems]


def _distinct(drafts: list[Draft]) -> dict[Draft, Draft]:
    """Map each draft to the one that is kept for it. Files of one name all stay, but only one item with each id."""
    by_origin: dict[tuple[str | None, str], Draft] = {}
    uses: Counter[str] = Counter()
    kept = {}
    for draft in drafts:
        repo = draft.found.repo if draft.origin.startswith("file:") else None
        first = kept[draft] = by_origin.setdefault((repo, draft.origin), draft)
        if first is not draft and draft.facts and draft.facts != first.facts:
            uses[draft.origin] += 1
            draft.origin, kept[draft] = f"{draft.origin}#{uses[draft.origin] + 1}", draft
        elif first is not draft:
            where = ", ".join(filter(None, (first.file, first.place)))
            draft.report(Message("Left out: it has the same identity as the record in {where}.", where=where))
    return kept


def _settle_replacements(edges: list[Edge]) -> Iterator[Edge]:
    """Make replaced records obsolete, and refuse a replacement that would close a cycle."""
    replaces: dict[Draft, set[Draft]] = defaultdict(set)
    replaced: set[Draft] = set()
    for edge in edges:
        if edge.type == "replaces":
            if edge.source in replaced and _reaches(replaces, edge.target, edge.source):
                template = "It cannot replace '{title}', which replaces it. The link is left out."
                edge.source.report(Message(template, title=edge.target.title))
                continue
            replaces[edge.source].add(edge.target)
            replaced.add(edge.target)
            edge.target.obsolete = True
        yield edge


def _reaches(graph: dict[Draft, set[Draft]], start: Draft, goal: Draft) -> bool:
    seen, frontier = {start}, {start}
    while frontier and goal not in seen:
        frontier = {after for node in frontier for after in graph[node]} - seen
        seen |= frontier
    return goal in seen


def _links(edges: Iterator[Edge]) -> dict[Draft, list[RecordLink]]:
    labels: dict[tuple[Draft, LinkType, Draft], dict[str, None]] = defaultdict(dict)
    for edge in edges:
        labels[edge.source, edge.type, edge.target][one_line(edge.label or "")] = None
    typed = {(source, target) for source, type_, target in labels if type_ != "relates_to"}
    typed |= {(target, source) for source, type_, target in labels if type_ in ("replaces", "refines")}
    links: dict[Draft, list[RecordLink]] = defaultdict(list)
    for (source, type_, target), names in labels.items():
        label = ", ".join(filter(None, names))[:MAX_LABEL]
        # A bare mention adds nothing to a pair whose relation is known.
        if label or type_ != "relates_to" or (source, target) not in typed:
            links[source].append(RecordLink(type_, target.origin, label or None))
    return links


def _records(draft: Draft, links: list[RecordLink]) -> list[Record]:
    (title, texts), tags = wording(draft), tags_within_limits(draft)
    metadata, problem = fitting_metadata(draft.metadata)
    if problem:
        draft.report(problem)
    records = []
    for number, text in enumerate(texts, 1):
        record = Record(
            origin=part_origin(draft.origin, number),
            text=text,
            title=title,
            date=draft.date or draft.found.added_on,
            tags=tags,
            obsolete=draft.obsolete,
            kind=draft.kind,
            links=tuple(links),
            references=(RecordReference("file", draft.file),),
            part_of=None if number == 1 else draft.origin,
            metadata=metadata,
        )
        records.append(record)
        links = [RecordLink("continues", record.origin)]
    if draft.facts:
        names = tuple(name[:MAX_TITLE] for name in dict.fromkeys(filter(None, (title, *draft.facts.names))))
        records[0] = replace(
            records[0],
            file=replace(draft.facts, date=draft.date, names=names[:MAX_NAMES]),
            loose_links=_loose_links(draft),
            released=_released(draft, draft.facts, records),
        )
    return records


def _loose_links(draft: Draft) -> tuple[LooseLink, ...]:
    """Keep as many as an entry has room to remember, beginning with the replacements."""
    kept, room = [], MAX_PROVENANCE_LENGTH // 4
    for link in sorted(dict.fromkeys(draft.loose_links), key=lambda link: link.type != "replaces")[:MAX_LOOSE_LINKS]:
        if (room := room - len(ascii(link))) > 0:
            kept.append(link)
    return tuple(kept)


def _released(draft: Draft, facts: FileFacts, records: list[Record]) -> ReleasedReading | None:
    """Return what Keepwell 0.1 made of the file, unless the records say just that."""
    first = records[0]
    ours = ReleasedReading(path=facts.path, title=first.title, date=first.date, tags=first.tags, kind=first.kind)
    if (old := draft.released) is None:
        theirs = replace(ours, date=draft.date)
    elif (old.title, old.body) == (draft.title, draft.body):
        theirs = replace(ours, path=old.file, date=old.date, tags=tags_within_limits(old), kind=old.kind)
    else:
        theirs = released_reading(old)
    return None if theirs == ours else theirs


def released_reading(draft: Draft) -> ReleasedReading:
    (title, texts), tags = wording(draft), tags_within_limits(draft)
    return ReleasedReading(path=draft.file, texts=texts, title=title, date=draft.date, tags=tags, kind=draft.kind)


def wording(draft: Draft) -> tuple[str | None, tuple[str, ...]]:
    """Return a draft's title, and the text of each of its parts."""
    title, body = one_line(draft.title), draft.body.rstrip()
    if len(title) > MAX_TITLE:
        title, body = f"{title[: MAX_TITLE - 1]}…", f"{title}\n\n{body}"
    header = f"# {title}\n\n" if title else ""
    return title or None, tuple((header + text).rstrip() for text in split_text(body, MAX_TEXT - len(header)))


def tags_within_limits(draft: Draft) -> tuple[str, ...]:
    unique: dict[str, str] = {}
    for tag in draft.tags:
        if len(tag) > MAX_TAG_LENGTH:
            template = "The tag '{tag}…' is left out: it is longer than {limit} characters."
            draft.report(Message(template, tag=tag[:30], limit=MAX_TAG_LENGTH))
        else:
            unique.setdefault(tag.casefold(), tag)
    if len(unique) > MAX_TAGS:
        draft.report(Message("Only the first {limit} of its {count} tags are kept.", limit=MAX_TAGS, count=len(unique)))
    return tuple(unique.values())[:MAX_TAGS]
