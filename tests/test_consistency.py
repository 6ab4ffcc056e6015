"""After any mix of changes, search agrees with the database, and both with a plain model of the rules."""

from contextlib import closing
from dataclasses import dataclass, field

from hypothesis import HealthCheck, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from keepwell.operations.entries import trash
from tests.support.people import Person

WORDS = ["heron", "otter", "lynx", "newt"]
words = st.sets(st.sampled_from(WORDS), min_size=1, max_size=2)
picks = st.integers(0, 99)


@dataclass
class Note:
    words: set
    tagged: bool
    trashed: bool = False
    replaced_by: set = field(default_factory=set)  # by links, whose other end may be in the trash
    kept_for: int | None = None  # the deleted replacement for whose sake it stays obsolete


class Memory(RuleBasedStateMachine):
    def __init__(self, person):
        super().__init__()
        self.person, self.notes, self.written = person, {}, 0
        person.scope_id = person.add_scope("Example")

    def ids(self, trashed=False):
        return [id for id, note in self.notes.items() if note.trashed == trashed]

    def pick(self, n, trashed=False):
        ids = self.ids(trashed)
        return ids[n % len(ids)]

    def text(self, words):
        self.written += 1
        return f"Sighting {self.written}: {' and '.join(sorted(words))}"

    def is_obsolete(self, id):
        note = self.notes[id]
        return note.kept_for is not None or any(not self.notes[other].trashed for other in note.replaced_by)

    def successors(self, id):
        note = self.notes[id]
        direct = note.replaced_by | ({note.kept_for} - {None})
        return direct.union(*map(self.successors, direct))

    @initialize(first=words, second=words)
    def begin(self, first, second):
        self.save(first, True)
        self.save(second, False)

    @rule(words=words, tagged=st.booleans())
    def save(self, words, tagged):
        self.notes[self.person.save(self.text(words), tags=["seen"] * tagged)] = Note(words, tagged)

    @precondition(lambda self: self.ids())
    @rule(n=picks, words=words, tagged=st.booleans())
    def edit(self, n, words, tagged):
        id = self.pick(n)
        self.person.call("update_entry", entry_id=id, entry_text=self.text(words), tags=["seen"] * tagged)
        self.notes[id].words, self.notes[id].tagged = words, tagged

    @precondition(lambda self: self.ids())
    @rule(n=picks, step=st.integers(1, 3))
    def link_or_unlink(self, n, step):
        new, old = self.pick(n), self.pick(n + step)
        linked = new in self.notes[old].replaced_by
        change = {"remove_relations" if linked else "add_relations": [{"type": "replaces", "target": old}]}
        refused = self.person.call("link_entries", entry_id=new, **change)["link_errors"]
        assert bool(refused) == (new == old or old in self.successors(new))
        if not refused:
            self.notes[old].replaced_by ^= {new}

    @precondition(lambda self: self.ids())
    @rule(n=picks, reactivate=st.booleans())
    def delete(self, n, reactivate):
        id = self.pick(n)
        self.person.call("delete_entry", entry_id=id, reactivate_obsolete=reactivate)
        self.notes[id].trashed = True
        for other, note in self.notes.items():
            if id in note.replaced_by and not reactivate and not self.is_obsolete(other):
                note.kept_for = id

    @precondition(lambda self: self.ids(trashed=True))
    @rule(n=picks)
    def restore(self, n):
        id = self.pick(n, trashed=True)
        trash.restore_entry(self.person.scope, id)
        self.notes[id].trashed = False
        for note in self.notes.values():
            note.kept_for = None if note.kept_for == id else note.kept_for

    @rule(word=st.sampled_from(WORDS), tagged=st.booleans(), include_obsolete=st.booleans())
    def search(self, word, tagged, include_obsolete):
        """A rule and not an invariant, so that the index meets one change at a time or many."""
        conditions = {"tags": ["seen"] * tagged, "include_obsolete": include_obsolete}
        found = self.everything(question=word, explain=True, **conditions)
        listed = self.everything(**conditions)
        allowed = {
            id for id in self.ids() if self.notes[id].tagged >= tagged and include_obsolete >= self.is_obsolete(id)
        }
        assert found.keys() <= listed.keys() == allowed
        by_word = {id for id, entry in found.items() if entry["lexical_score"]}
        assert by_word == {id for id, entry in listed.items() if word in entry["entry_text"]}
        assert by_word == {id for id in allowed if word in self.notes[id].words}

    @invariant()
    def the_database_follows_the_rules(self):
        stored = self.everything(include_obsolete=True)
        assert {id: entry["obsolete"] for id, entry in stored.items()} == {
            id: self.is_obsolete(id) for id in self.ids()
        }

    def teardown(self):
        for word in WORDS:
            self.search(word, False, False)

    def everything(self, offset=0, **arguments):
        answer = self.person.search(offset=offset, **arguments)
        rest = self.everything(offset + 20, **arguments) if answer["has_more"] else {}
        return {entry["id"]: entry for entry in answer["entries"]} | rest


def test_search_agrees_with_the_database(server):
    with closing(Person(server)) as person:
        options = settings(
            max_examples=8,
            stateful_step_count=40,
            deadline=None,
            database=None,
            suppress_health_check=list(HealthCheck),
        )
        run_state_machine_as_test(seed(7)(lambda: Memory(person)), settings=options)
