"""Random work on a scope, compared after each step with a plain model in memory.

KEEPWELL_TEST_SEEDS=200 KEEPWELL_TEST_STEPS=80 runs it for longer. A failure prints the steps that led to it.
"""

import copy
import itertools
import os
import random
from contextlib import closing
from dataclasses import dataclass, field

import pytest

from keepwell.access import acting_as
from keepwell.domain.entries import Content
from keepwell.formats.reading import read_paths
from keepwell.operations.curation import review
from keepwell.operations.entries import editing, replacing, saving, trash
from keepwell.operations.identity import accounts, scopes
from keepwell.operations.retrieval import searching
from keepwell.operations.transfer import brains, exporting, snapshots
from keepwell.runtime import Runtime
from keepwell.settings import Settings
from tests.imports.support import entries, run, upload

SEEDS, STEPS = (int(os.environ.get(f"KEEPWELL_TEST_{name}", n)) for name, n in (("SEEDS", 2), ("STEPS", 30)))
WORDS = ["heron", "quince", "basalt", "fjord", "walnut", "zinc"]
DECORATIONS = ["", "", " #ff0000 [[a link]]", " %%kept%% ü 語", "\r\n\r\n---\nkey: value", "\n\n~~~sh\n# comment\n~~~"]
METADATA = [{}, {}, {"User": "ana"}, {"n": 1, "on": True, "no": "no", "deep": {"list": [1.5, None, "2024-01-01"]}}]


@dataclass
class Item:
    text: str
    tags: tuple = ()
    metadata: dict = field(default_factory=dict)
    archived: bool = False
    trashed: bool = False
    marked: bool = False
    marked_for: int | None = None  # The mark stands in for the link from this successor, which is in the trash.
    imported: str | None = None  # This is the text that its file had at the last import.


@dataclass
class Replacement:
    new: int
    old: int
    by_merge: bool = False


class Model:
    """Entries by their ids, and the replacements between them by the step that made each."""

    def __init__(self):
        self.items, self.links, self.clock = {}, {}, itertools.count()

    def live(self):
        return {id: item for id, item in self.items.items() if not item.trashed}

    def is_obsolete(self, id):
        return self.items[id].marked or any(k.old == id and k.new in self.live() for k in self.links.values())

    def current(self):
        return [id for id, item in self.live().items() if not item.archived and not self.is_obsolete(id)]

    def state(self):
        return {id: (i.text, i.tags, i.metadata, i.archived, self.is_obsolete(id)) for id, i in self.live().items()}

    def replace(self, new, old, by_merge=False):
        self.links[next(self.clock)] = Replacement(new, old, by_merge)

    def merge(self, survivor, other):
        first, second = self.items[survivor], self.items[other]
        first.text += f"\n\n---\n\n{second.text}"
        first.tags, first.metadata = tuple(sorted({*first.tags, *second.tags})), second.metadata | first.metadata
        for link in self.links.values():
            if link.new == other and link.old in self.live():
                link.new = survivor
        second.archived = True
        self.replace(survivor, other, by_merge=True)

    def delete(self, id, reactivate):
        self.items[id].trashed = True
        for old, item in self.items.items():
            was_replaced = any((link.new, link.old) == (id, old) for link in self.links.values())
            if reactivate and item.marked_for == id:
                item.marked, item.marked_for = False, None
            elif not reactivate and was_replaced and not self.is_obsolete(old):
                item.marked, item.marked_for = True, id

    def undelete(self, id):
        self.items[id].trashed = False
        for link in self.links.values():
            if link.new == id == self.items[link.old].marked_for:
                self.items[link.old].marked, self.items[link.old].marked_for = False, None

    def snapshot(self):
        items = copy.deepcopy(self.live())
        links = {made: copy.copy(k) for made, k in self.links.items() if k.new in items and k.old in items}
        return items, links, next(self.clock)

    def restore(self, snapshot, alone):
        items, links, taken = copy.deepcopy(snapshot)
        for id in self.live().keys() - items.keys() if alone else ():
            self.delete(id, reactivate=True)
        for id in items.keys() - self.live().keys():
            self.undelete(id)
        self.items |= items
        for made, link in list(self.links.items()):
            outside = [self.items[id] for id in (link.new, link.old) if id not in items]
            was_unseen = made < taken and any(item.archived or item.trashed for item in outside)
            if made not in links and (not outside if alone else len(outside) < 2 and not was_unseen):
                del self.links[made]
                if link.by_merge and link.old not in items:
                    self.items[link.old].archived = False
        self.links |= links


def state_of(scope):
    return {
        e.id: (e.content.text, e.content.tags, dict(e.content.metadata), bool(e.archived_at), e.obsolete)
        for e in entries(scope)
    }


class Run:
    """Each `do_` method takes one step in both the scope and the model, or none if it has nothing to work on."""

    def __init__(self, caller, folder, seed):
        self.caller, self.folder, self.chance = caller, folder, random.Random(seed)
        self.scope_id, self.model = scopes.create_scope(caller, "Original"), Model()
        self.numbers, self.snapshots, self.files = itertools.count(), [], {}

    @property
    def scope(self):
        return self.caller.scope(self.scope_id).as_owner()

    def pick(self, ids, count=1):
        return self.chance.sample(sorted(ids), count) if len(ids) >= count else []

    def item(self):
        text = f"{' '.join(self.chance.sample(WORDS, 2))} n{next(self.numbers)}{self.chance.choice(DECORATIONS)}"
        return Item(text, tuple(self.pick(["a", "b c"], self.chance.randrange(3))), self.chance.choice(METADATA))

    def do_save(self):
        new = self.item()
        content = Content(text=new.text, event_date=self.caller.today, tags=new.tags, metadata=new.metadata)
        self.model.items[saving.save(self.scope, saving.Draft(content), hint=False).id] = new

    def do_edit(self):
        for id in self.pick(self.model.live()):
            new, item = self.item(), self.model.items[id]
            editing.edit_entry(self.scope, id, editing.Edit(fields={"text": new.text, "metadata": new.metadata}))
            item.text, item.metadata = new.text, new.metadata

    def do_mark(self):
        for id in self.pick(self.model.current()):
            editing.edit_entry(self.scope, id, editing.Edit(obsolete=True))
            self.model.items[id].marked = True

    def do_replace(self):
        for id in self.pick(self.model.current()):
            old, text = self.model.items[id], self.item().text
            new = replacing.replace_entry(self.scope, id, {"text": text}, hint=False).id
            self.model.items[new] = Item(text, old.tags, old.metadata)
            self.model.replace(new, id)

    def unrelated_pair(self):
        """Two current entries. A link through the trash could make a cycle of them, which is refused."""
        replaced = {link.old for link in self.model.links.values()}
        return self.pick(set(self.model.current()) - replaced, 2)

    def do_keep_one(self):
        if pair := self.unrelated_pair():
            review.prefer(self.scope, pair)
            self.model.replace(*pair)

    def do_merge(self):
        if pair := self.unrelated_pair():
            review.merge(self.scope, pair)
            self.model.merge(*pair)

    def do_delete(self):
        for id in self.pick(self.model.live()):
            trash.delete_entry(self.scope, id, reactivate=(reactivate := self.chance.random() < 0.3))
            self.model.delete(id, reactivate)

    def do_undelete(self):
        for id in self.pick(self.model.items.keys() - self.model.live().keys()):
            trash.restore_entry(self.scope, id)
            self.model.undelete(id)

    def do_snapshot(self):
        self.snapshots.append(
            (snapshots.take_snapshot(self.scope, archived_too=True).snapshot.uid, self.model.snapshot())
        )

    def do_restore(self):
        if self.snapshots:
            (uid, held), alone = self.chance.choice(self.snapshots), self.chance.random() < 0.3
            snapshots.restore_snapshot(self.scope, uid, replace_all=alone, announce=True)
            self.model.restore(held, alone)

    def do_import_files(self):
        name = f"Note {self.chance.randrange(3)}"
        (self.folder / f"{name}.md").write_text(f"{self.chance.choice(WORDS)} n{next(self.numbers)}")
        assert run(self.scope, read_paths([self.folder])).problems == []
        for file in sorted(self.folder.iterdir()):
            text = f"# {file.stem}\n\n{file.read_text()}"
            if file.stem not in self.files:
                self.files[file.stem] = min(state_of(self.scope).keys() - self.model.items.keys())
            item = self.model.items.setdefault(id := self.files[file.stem], Item(text))
            if item.trashed or item.imported != text:
                self.model.undelete(id) if item.trashed else None
                item.text, item.imported, item.tags, item.marked, item.marked_for = text, text, (), False, None

    def do_import_its_own_export(self):
        assert upload(self.scope, self.chance.choice(self.exports())).changes == []

    def exports(self):
        scope = self.scope
        return [
            {"archive.zip": b"".join(exporting.as_archive(scope))},
            {"markdown.zip": b"".join(exporting.as_markdown(scope))},
            {"brain.json": b"".join(brains.export_brain(scope))},
        ]

    def check(self):
        scope, expected = self.scope, self.model.state()
        assert state_of(scope) == expected
        for word in self.pick(WORDS, 2):
            found = searching.find(scope, searching.Search(question=word, mode="lexical", limit=200, candidates=200))
            assert {result.entry.id for result in found.results} == {
                id for id in self.model.current() if word in expected[id][0]
            }
        for files in self.exports() if expected else ():
            other = self.caller.scope(scopes.create_scope(self.caller, "Copy")).as_owner()
            assert upload(other, files).problems == []
            assert sorted(state_of(other).values(), key=repr) == sorted(expected.values(), key=repr), list(files)
            scopes.delete_scope(other)


@pytest.mark.one_database
@pytest.mark.parametrize("seed", range(SEEDS))
def test_the_scope_its_search_and_its_exports_agree_with_the_model(tmp_path, database_url, seed):
    settings = Settings(data_dir=tmp_path / "data", database_url=database_url, embedding_model="none")
    with closing(Runtime.open(settings)) as runtime:
        runtime.model.load()
        accounts.add_user(runtime, "ana@example.com", "Ana", "UTC")
        (tmp_path / "notes").mkdir()
        running = Run(acting_as(runtime, accounts.find_user(runtime, "ana@example.com")), tmp_path / "notes", seed)
        steps = [name for name in dir(Run) if name.startswith("do_")] + ["do_save", "do_save", "do_restore"]
        for name in ["do_save"] * 3 + running.chance.choices(steps, k=STEPS):
            print(name)
            getattr(running, name)()
            running.check()
