"""From drafts to records that obey an entry's rules."""

from collections import defaultdict
from collections.abc import Iterator

from keepwell.domain.transfer.records import (
    MAX_TAG_LENGTH,
    MAX_TAGS,
    MAX_TEXT,
    LinkType,
    Reading,
    Record,
    RecordLink,
    RecordReference,
    part_origin,
)
from keepwell.formats.drafts import Draft, Edge, Findings
from keepwell.formats.splitting import split_text
from keepwell.formats.values import one_line

MAX_TITLE = 200
MAX_LABEL = 100


def assemble(findings: Findings, reading: Reading) -> None:
    kept: dict[str, Draft] = {}
    for draft in findings.drafts:
        first = kept.setdefault(draft.origin, draft)
        if first is not draft:
            where = ", ".join(filter(None, (first.file, first.place)))
            draft.report(f"Left out: it has the same identity as the record in {where}.")
    edges = [Edge(kept[e.source.origin], e.type, kept[e.target.origin], e.label) for e in findings.edges]
    links = _links(_settle_replacements([edge for edge in edges if edge.source is not edge.target]))
    for draft in kept.values():
        reading.records += _parts(draft, links[draft])
    reading.problems += findings.problems + [problem for draft in findings.drafts for problem in draft.problems]


def _settle_replacements(edges: list[Edge]) -> Iterator[Edge]:
    """Make replaced records obsolete, and refuse a replacement that would close a cycle."""
    replaces: dict[Draft, set[Draft]] = defaultdict(set)
    replaced: set[Draft] = set()
    for edge in edges:
        if edge.type == "replaces":
            if edge.source in replaced and _reaches(replaces, edge.target, edge.source):
                edge.source.report(f"It cannot replace '{edge.target.title}', which replaces it. The link is left out.")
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


def _parts(draft: Draft, links: list[RecordLink]) -> Iterator[Record]:
    title, body = one_line(draft.title), draft.body.rstrip()
    if len(title) > MAX_TITLE:
        title, body = f"{title[: MAX_TITLE - 1]}…", f"{title}\n\n{body}"
    header = f"# {title}\n\n" if title else ""
    tags = _tags(draft)
    for number, text in enumerate(split_text(body, MAX_TEXT - len(header)), 1):
        origin = part_origin(draft.origin, number)
        yield Record(
            origin=origin,
            text=(header + text).rstrip(),
            title=title or None,
            date=draft.date,
            tags=tags,
            obsolete=draft.obsolete,
            kind=draft.kind,
            links=tuple(links),
            references=(RecordReference("file", draft.file),),
            part_of=None if number == 1 else draft.origin,
        )
        links = [RecordLink("continues", origin)]


def _tags(draft: Draft) -> tuple[str, ...]:
    unique: dict[str, str] = {}
    for tag in draft.tags:
        if len(tag) > MAX_TAG_LENGTH:
            draft.report(f"The tag '{tag[:30]}…' is left out: it is longer than {MAX_TAG_LENGTH} characters.")
        else:
            unique.setdefault(tag.casefold(), tag)
    if len(unique) > MAX_TAGS:
        draft.report(f"Only the first {MAX_TAGS} of its {len(unique)} tags are kept.")
    return tuple(unique.values())[:MAX_TAGS]
