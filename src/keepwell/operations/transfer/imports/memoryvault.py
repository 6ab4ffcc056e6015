"""MemoryVault's export, merged into a scope by id."""

import time
from collections.abc import Iterator

from keepwell.access import WriteScope
from keepwell.domain.entries import Content
from keepwell.domain.transfer.records import SourceFile
from keepwell.formats import memoryvault
from keepwell.formats.values import decode, load_json
from keepwell.operations.core import embedding
from keepwell.operations.transfer import brains
from keepwell.operations.transfer.imports.report import Change, Progress, Report
from keepwell.storage.entries import entry_rows, link_rows


class MemoryVaultImport:
    def __init__(self, scope: WriteScope, file: SourceFile) -> None:
        self._scope, self._document = scope, load_json(decode(file.data))
        bundle = memoryvault.read_export(self._document, time.time())
        stored = entry_rows.by_uids(scope.db, [memory.uid for memory in bundle.memories])
        replaced = {link.end for link in bundle.links if link.type == "replaces"}
        changes = [
            Change("update" if old else "add", memory.content.label, file.path, memory.uid in replaced)
            for memory in bundle.memories
            if not (old := stored.get(memory.uid)) or _said(old.content) != _said(memory.content)
        ]
        known = stored.keys() | {memory.uid for memory in bundle.memories}
        links = {link.uid for link in bundle.links if link.start in known and link.end in known}
        new_links = len(links) - len(link_rows.by_uids(scope.db, links))
        self.report = Report(changes, len(bundle.memories) - len(changes), new_links)

    def run(self) -> Iterator[Progress]:
        brains.import_brain(self._scope, self._document)
        yield from (Progress(*step) for step in embedding.catch_up(self._scope.runtime, self._scope.id))


def _said(content: Content) -> tuple[object, ...]:
    return content.text.strip(), content.given_title, content.kind, content.key, content.source, content.tags
