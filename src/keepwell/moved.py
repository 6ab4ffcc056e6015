"""The modules and names of earlier releases, and where they are now. Programs that import them keep working.

A row is either `module: module`, or `module:name: module:name`. Paths are below `keepwell`. The module on the left of a
name's row is the one that should answer to the name today, which for a moved module is its new path.
"""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType

MOVED = {
    "cli.admin": "cli.installation.admin",
    "cli.assistants:mcp": "cli.mcp:mcp",
    "cli.backups": "cli.installation.backups",
    "cli.entries:add": "cli.adding:add",
    "cli.in_process": "cli.installation.in_process",
    "cli.serve": "cli.installation.serve",
    "cli.server": "cli.installation.server",
    "cli.stdio": "cli.installation.stdio",
    "client.anchoring": "client.code.anchoring",
    "client.assistants:Connected": "client.assistants.connecting:Connected",
    "client.assistants:SettingsError": "client.assistants.connecting:SettingsError",
    "client.assistants:connect": "client.assistants.connecting:connect",
    "client.assistants:is_connected": "client.assistants.connecting:is_connected",
    "client.assistants:settings_path": "client.assistants.connecting:settings_path",
    "client.changes": "client.code.changes",
    "client.connection:Remote": "client.remote:Remote",
    "client.drift": "client.code.drift",
    "client.git": "client.code.git",
    "client.history": "client.code.history",
    "client.hooks:run": "client.hooks.running:run",
    "client.lines": "client.code.lines",
    "dialects.memoryvault.upkeep": "dialects.memoryvault.curation",
    "domain.accounts": "domain.identity.accounts",
    "domain.affinity": "domain.curation.affinity",
    "domain.archives": "domain.transfer.archives",
    "domain.bundles": "domain.transfer.bundles",
    "domain.conflicts": "domain.curation.conflicts",
    "domain.curation.memories:Sieve": "domain.selection:with_obsolete",
    "domain.curation:Alias": "domain.curation.state:Alias",
    "domain.curation:Logged": "domain.curation.state:Logged",
    "domain.curation:POLICY_RANGES": "domain.curation.state:POLICY_RANGES",
    "domain.curation:Policy": "domain.curation.state:Policy",
    "domain.curation:RETENTIONS": "domain.curation.state:RETENTIONS",
    "domain.curation:Resolution": "domain.curation.state:Resolution",
    "domain.curation:STATUSES": "domain.curation.state:STATUSES",
    "domain.curation:Snapshot": "domain.curation.state:Snapshot",
    "domain.curation:Status": "domain.curation.state:Status",
    "domain.curation:Trust": "domain.curation.state:Trust",
    "domain.curation:capped": "domain.curation.state:capped",
    "domain.curation:pair_key": "domain.curation.state:pair_key",
    "domain.curation:source_key": "domain.curation.state:source_key",
    "domain.duplicates": "domain.curation.duplicates",
    "domain.fading": "domain.curation.decay",
    "domain.filters": "domain.text_filters",
    "domain.graph": "domain.curation.graph",
    "domain.inference": "domain.curation.inferred_links",
    "domain.links:Tie": "domain.links:Link",
    "domain.memories": "domain.curation.memories",
    "domain.oauth": "domain.identity.oauth",
    "domain.objectives": "domain.curation.objectives",
    "domain.packing": "domain.curation.context_packing",
    "domain.passwords": "domain.identity.passwords",
    "domain.records": "domain.transfer.records",
    "domain.scores": "domain.curation.scores",
    "domain.windows": "domain.curation.time_windows",
    "formats.archive": "formats.exports.archive",
    "formats.assistant_settings": "formats.assistants.settings",
    "formats.catalog": "formats.link_resolver",
    "formats.decisions": "formats.markup.decisions",
    "formats.documents": "formats.markup.documents",
    "formats.front_matter": "formats.markup.front_matter",
    "formats.knowledge_graph": "formats.exports.knowledge_graph",
    "formats.markdown": "formats.markup.markdown",
    "formats.markdown_folder": "formats.exports.markdown_folder",
    "formats.memory_lists": "formats.exports.memory_lists",
    "formats.notes": "formats.markup.notes",
    "formats.statements": "formats.markup.statements",
    "formats.vocabulary": "formats.markup.vocabulary",
    "operations.accounts": "operations.identity.accounts",
    "operations.aliases": "operations.curation.aliases",
    "operations.anchors": "operations.entries.code_anchors",
    "operations.apps": "operations.identity.oauth_clients",
    "operations.asking": "operations.assist.asking",
    "operations.attachments": "operations.entries.attachments",
    "operations.backups": "operations.transfer.backups",
    "operations.brains": "operations.transfer.brains",
    "operations.briefing": "operations.assist.hook_context",
    "operations.bundling": "operations.transfer.bundles",
    "operations.conflicts": "operations.curation.conflicts",
    "operations.duplicates": "operations.curation.duplicates",
    "operations.editing": "operations.entries.editing",
    "operations.embedding": "operations.core.embedding",
    "operations.events": "operations.core.events",
    "operations.excerpts": "operations.retrieval.excerpts",
    "operations.exporting": "operations.transfer.exporting",
    "operations.fading": "operations.curation.decay",
    "operations.finding": "operations.retrieval.searching",
    "operations.graphs": "operations.curation.graphs",
    "operations.imports": "operations.transfer.imports",
    "operations.imports.archive_rules": "operations.transfer.imports.archive_rules",
    "operations.imports.archives": "operations.transfer.imports.archives",
    "operations.imports.memoryvault": "operations.transfer.imports.memoryvault",
    "operations.imports.records": "operations.transfer.imports.records",
    "operations.imports.report": "operations.transfer.imports.report",
    "operations.keys": "operations.identity.credentials",
    "operations.links": "operations.entries.links",
    "operations.llm": "operations.outbound.llm",
    "operations.mail": "operations.outbound.mail",
    "operations.memories": "operations.curation.memories",
    "operations.objectives": "operations.curation.objectives",
    "operations.obsolete": "operations.core.obsolete",
    "operations.operating": "operations.identity.administration",
    "operations.overview": "operations.retrieval.overview",
    "operations.plans": "operations.core.quotas",
    "operations.policies": "operations.curation.policies",
    "operations.profiles": "operations.identity.profiles",
    "operations.reindexing": "operations.retrieval.reindexing",
    "operations.retrieval:CANDIDATES": "operations.curation.scored_search:CANDIDATES",
    "operations.retrieval:Mode": "operations.curation.scored_search:Mode",
    "operations.retrieval:Pack": "operations.curation.scored_search:Pack",
    "operations.retrieval:pack_context": "operations.curation.scored_search:pack_context",
    "operations.retrieval:search_memories": "operations.curation.scored_search:search_memories",
    "operations.review": "operations.curation.review",
    "operations.saving": "operations.entries.saving",
    "operations.scopes": "operations.identity.scopes",
    "operations.scoring": "operations.curation.scoring",
    "operations.seeds": "operations.curation.graph_seeds",
    "operations.sharing": "operations.identity.membership",
    "operations.signins": "operations.identity.sessions",
    "operations.snapshots": "operations.transfer.snapshots",
    "operations.ties": "operations.curation.pair_links",
    "operations.timeline": "operations.curation.time_clusters",
    "operations.trash": "operations.entries.trash",
    "operations.tries": "operations.core.rate_limits",
    "operations.upkeep": "operations.housekeeping",
    "operations.watches": "operations.webhooks.watches",
    "operations.webhooks:CONNECT_SECONDS": "operations.outbound.guarded_http:CONNECT_SECONDS",
    "operations.webhooks:Outcome": "operations.webhooks.delivery:Outcome",
    "operations.webhooks:RETRY_SECONDS": "operations.webhooks.delivery:RETRY_SECONDS",
    "operations.webhooks:SECRET_PURPOSE": "operations.webhooks.delivery:SECRET_PURPOSE",
    "operations.webhooks:TIMEOUT_SECONDS": "operations.outbound.guarded_http:TIMEOUT_SECONDS",
    "operations.webhooks:deliver": "operations.webhooks.delivery:deliver",
    "operations.webhooks:resolve": "operations.outbound.guarded_http:resolve",
    "operations.webhooks:send": "operations.webhooks.delivery:send",
    "operations.writing": "operations.core.entry_writes",
    "search.chunks": "search.lexical.chunks",
    "search.encoder": "search.semantic.encoder",
    "search.languages": "search.lexical.languages",
    "search.late": "search.semantic.late_interaction",
    "search.model": "search.semantic.model",
    "search.passages": "search.semantic.passages",
    "search.postings": "search.lexical.postings",
    "search.text": "search.lexical.text",
    "search.vectors": "search.semantic.vectors",
    "search.words": "search.lexical.words",
    "storage.anchor_rows": "storage.entries.anchor_rows",
    "storage.archive_rows": "storage.entries.archive_rows",
    "storage.attachment_rows": "storage.entries.attachment_rows",
    "storage.backup_files": "storage.db.backup_files",
    "storage.client_rows": "storage.identity.client_rows",
    "storage.copying": "storage.db.copying",
    "storage.credential_rows": "storage.identity.credential_rows",
    "storage.curation_rows": "storage.curation.curation_rows",
    "storage.database": "storage.db.database",
    "storage.entries.entry_rows:insert": "storage.entries.entry_rows:insert_all",
    "storage.entry_rows": "storage.entries.entry_rows",
    "storage.event_rows": "storage.entries.event_rows",
    "storage.feed": "storage.entries.feed",
    "storage.job_rows": "storage.background.job_rows",
    "storage.link_rows": "storage.entries.link_rows",
    "storage.listing": "storage.entries.listing",
    "storage.memory_rows": "storage.curation.memory_rows",
    "storage.origin_rows": "storage.entries.origin_rows",
    "storage.overview_rows": "storage.entries.overview_rows",
    "storage.people_rows": "storage.identity.user_rows",
    "storage.prepared": "storage.db.prepared",
    "storage.recalls": "storage.background.recalls",
    "storage.review_rows": "storage.curation.review_rows",
    "storage.schema": "storage.db.schema",
    "storage.scope_rows": "storage.identity.scope_rows",
    "storage.scoped": "storage.db.scoped",
    "storage.sealing": "storage.db.sealing",
    "storage.snapshot_rows": "storage.curation.snapshot_rows",
    "storage.sql": "storage.db.sql",
    "storage.tally": "storage.background.tally",
    "storage.ticket_rows": "storage.identity.ticket_rows",
    "storage.trash_rows": "storage.entries.trash_rows",
    "storage.try_rows": "storage.identity.rate_limit_rows",
    "storage.watch_rows": "storage.background.watch_rows",
    "transport.arguments": "transport.actions.arguments",
    "transport.catalog": "transport.mcp_server",
    "transport.declarations": "transport.actions.declarations",
    "transport.failures": "transport.error_handlers",
    "transport.guard": "transport.origin_checks",
    "transport.logs": "transport.monitoring.logs",
    "transport.metrics": "transport.monitoring.metrics",
    "transport.observing": "transport.monitoring.request_logging",
    "transport.reference": "transport.actions.reference",
    "transport.schemas": "transport.actions.schemas",
    "transport.turns": "transport.fair_scheduling",
    "web.documents": "web.manual_pages",
    "web.forges": "web.repository_urls",
    "web.looks": "web.themes",
    "web.prose": "web.markdown",
    "web.views.ask": "web.views.scope.ask",
    "web.views.editor": "web.views.scope.editor",
    "web.views.entries": "web.views.scope.entries",
    "web.views.graph": "web.views.scope.graph",
    "web.views.members": "web.views.scope.members",
    "web.views.review": "web.views.scope.review",
    "web.views.scopes": "web.views.scope.scopes",
    "web.views.snapshots": "web.views.scope.snapshots",
    "web.views.timeline": "web.views.scope.timeline",
    "web.views.transfer": "web.views.scope.transfer",
    "web.views.watches": "web.views.scope.watches",
    "web.visit": "web.page_request",
}
_LOST_NAMES = {former.partition(":")[0] for former in MOVED if ":" in former}


class _AliasLoader(SourceFileLoader):
    """Loads a former path as the very module that took its place."""

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[self.name] = import_module(self.path)


class _FormerNamesLoader(SourceFileLoader):
    """Loads a module as usual, and lets it answer to the names that have left it."""

    def exec_module(self, module: ModuleType) -> None:
        def former(name: str) -> object:
            path, _, now = MOVED.get(f"{self.name.removeprefix('keepwell.')}:{name}", "").partition(":")
            if not now:
                raise AttributeError(f"module {self.name!r} has no attribute {name!r}")
            return getattr(import_module(f"keepwell.{path}"), now)

        vars(module)["__getattr__"] = former
        super().exec_module(module)


class Finder:
    """The import hook that `keepwell/__init__.py` installs."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        package, _, inner = name.partition(".")
        if package != "keepwell":
            return None
        if inner in MOVED:
            return ModuleSpec(name, _AliasLoader(name, f"keepwell.{MOVED[inner]}"))
        spec = PathFinder.find_spec(name, path) if inner in _LOST_NAMES else None
        if spec and spec.origin:
            spec.loader = _FormerNamesLoader(name, spec.origin)
        return spec
