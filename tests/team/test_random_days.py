"""Two people take random steps in three repositories. Each step leaves a marker, which must never stray."""

import random
import re
from dataclasses import dataclass, field

import pytest

from keepwell.operations.identity import membership
from tests.team.conftest import everything_in

STEPS = 70
MARKER = re.compile(r"marker\d+x")


@dataclass
class Words:
    """What the model knows of one marker."""

    kind: str
    author: object
    repository: object
    name: object = None  # what removes it
    is_shared: bool = False
    is_removed: bool = False
    is_paused: bool = False
    places: set = field(default_factory=set)  # the laptops, and the server, where its author has put it


class World:
    """The real commands, beside a model of where each marker may be. A refused command changes nothing in the model."""

    def __init__(self, team, seed):
        self.team, self.random, self.words, self.log = team, random.Random(seed), {}, []
        lead, bob = team.lead, team.bob
        self.seats = [(lead, lead.shop), (bob, bob.shop), (bob, bob.shop), (bob, bob.repository("diary"))]
        self.seats += [(lead, lead.repository("side"))]
        self.bound, self.connected, self.capturing, self.refused, self.role = {}, set(), {}, set(), "writer"

    def step(self):
        self.laptop, self.repository = self.random.choice(self.seats)
        self.keepwell = self.laptop.at(self.repository)
        steps = (
            "setup setup connect save save commit push pull talk talk capture pause forget erase invite demote leave"
        )
        self.log.append((name := self.random.choice(steps.split()), self.repository.root))
        getattr(self, name)()

    @property
    def place(self):
        return self.bound.get(self.repository) or ("server" if self.laptop in self.connected else self.laptop)

    @property
    def server(self):
        return "--url", self.team.server.url, "--key", self.laptop.person.key

    def new(self, kind):
        self.words[marker := f"marker{len(self.words)}x"] = words = Words(kind, self.laptop, self.repository)
        return marker, words

    def mine(self, *kinds):
        return [
            each
            for each in self.words.values()
            if each.repository is self.repository and each.kind in kinds and not each.is_removed
        ]

    def setup(self):
        is_shop = self.repository is self.laptop.shop
        joins = is_shop and self.random.random() < 0.8
        if joins and self.laptop is self.team.bob and self.role is None:
            return
        assert self.keepwell("setup", "--yes", *(self.server if joins else ["--local"])).code == 0
        self.bound[self.repository] = "server" if joins else self.laptop
        if self.repository not in self.refused and self.may_write:
            self.captured()

    @property
    def is_in_the_teams_scope(self):
        return self.bound.get(self.repository) == "server"

    @property
    def may_write(self):
        return not self.is_in_the_teams_scope or self.laptop is self.team.lead or self.role == "writer"

    def connect(self):
        assert self.keepwell("connect", "claude", *self.server).code == 0
        self.connected.add(self.laptop)

    def save(self):
        marker, words = self.new("entry")
        done = self.keepwell("add", f"Note {marker}", "--json")
        assert (done.code == 0) == self.may_write, done
        if self.may_write:
            words.name = re.search(r'"entry_id": (\d+)', done.out)[1], self.place, self.is_in_the_teams_scope
            words.places, words.is_shared = {self.place}, self.is_in_the_teams_scope

    def commit(self):
        marker, words = self.new("commit")
        words.name = self.repository.commit(f"Explain {marker} at length")
        self.hook()

    def pull(self):
        if self.repository is self.laptop.shop:
            self.repository.git("pull", "--no-rebase", "--no-edit")

    def push(self):
        if self.repository is self.laptop.shop:
            self.pull()
            self.repository.git("push")
            for words in self.mine("commit"):
                words.is_shared = True
            self.hook()

    def talk(self):
        marker, words = self.new("exchange")
        words.name, words.is_paused = (
            self.laptop.talk(self.repository, f"Ask {marker}").id,
            self.repository in self.refused,
        )
        self.hook()

    def hook(self):
        is_on = self.capturing.get(self.repository) == self.place and self.repository not in self.refused
        if self.may_write:
            self.laptop.end_turn(self.repository)
            if is_on and (self.repository in self.bound or self.place != "server"):
                self.captured()

    def capture(self):
        done = self.keepwell("capture")
        assert (done.code == 0) == self.may_write, done
        if self.may_write:
            self.refused.discard(self.repository)
            self.captured()

    def captured(self):
        self.capturing[self.repository] = self.place
        for words in self.mine("exchange", "commit"):
            words.places |= set() if words.is_paused else {self.place}

    def pause(self):
        assert self.keepwell("capture", "--off").code == 0
        self.refused.add(self.repository)

    def forget(self):
        if found := [each for each in self.mine("exchange") if each.places]:
            words = self.random.choice(found)
            assert self.keepwell("forget", words.name).code == 0
            words.is_removed = True

    def erase(self):
        """Only the owner of a scope erases entries. A commit is erased while it is still its author's alone."""
        here = self.place, self.is_in_the_teams_scope
        is_owner = self.laptop is self.team.lead or not self.is_in_the_teams_scope
        listed = self.keepwell("list", "-n", 500).out + self.keepwell("history", "-n", 500).out
        found = [each for each in self.mine("entry") if is_owner and each.name and each.name[1:] == here]
        found += [
            each for each in self.mine("commit") if not each.is_shared and self.repository is not self.laptop.shop
        ]
        if found := [words for marker, words in self.words.items() if marker in listed and words in found]:
            words = self.random.choice(found)
            command = (
                ["delete", words.name[0], "--forever"] if words.kind == "entry" else ["history", "--erase", words.name]
            )
            assert self.keepwell(*command).code == 0
            words.is_removed = True

    def invite(self):
        lead, bob = self.team.lead.person, self.team.bob.person
        if self.role is None:
            membership.accept(bob.caller, lead.invite(bob.email, "writer").rpartition("/")[2])
        else:
            membership.set_role(lead.scope, bob.caller.user.id, "writer")
        self.role = "writer"

    def demote(self):
        if self.role:
            membership.set_role(self.team.lead.person.scope, self.team.bob.person.caller.user.id, "reader")
            self.role = "reader"

    def leave(self):
        if self.role:
            membership.leave(self.team.bob.person.caller.scope(self.team.scope_id))
            self.role = None

    def check(self):
        team = self.team
        folders = {each: (each.data, each.home / "keepwell", each.home / ".cache") for each in (team.lead, team.bob)}
        stored = {place: everything_in(*each) for place, each in (folders | {"server": [team.data]}).items()}
        stored = {place: set(MARKER.findall(data.decode("latin-1"))) for place, data in stored.items()}
        sent = set(MARKER.findall(b"".join(team.requests).decode()))
        read = {laptop: set(MARKER.findall(laptop.reads())) for laptop in (team.lead, team.bob)}
        for marker, words in self.words.items():
            about, held = (marker, words, self.log), {place for place in stored if marker in stored[place]}
            if words.is_removed:
                assert not held, about
            elif not (words.kind == "commit" and words.is_shared):
                assert held == words.places, about
                assert marker not in sent or "server" in held or words.kind == "entry", about
                assert words.is_shared or not any(marker in read[each] for each in read if each is not words.author), (
                    about
                )
                assert words.is_shared or "server" not in held or marker in read[words.author], about


@pytest.mark.parametrize("seed", range(2))
def test_no_marker_is_readable_where_its_author_did_not_put_it_and_no_removed_one_is_in_any_file(team, seed):
    world = World(team, seed)
    for _ in range(STEPS):
        world.step()
        world.check()

    assert any(words.is_removed for words in world.words.values())
