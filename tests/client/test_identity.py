import pytest

from keepwell.domain.code.refs import Ref
from keepwell.domain.code.repositories import RepoIdentity, normal_address
from tests.support.checkout import Checkout

BILLING, SEARCH = "git@git.example.com:billing/api.git", "git@git.example.com:search/api.git"


@pytest.fixture
def billing(tmp_path):
    checkout = Checkout(tmp_path / "api")
    checkout.git("remote", "add", "origin", BILLING)
    checkout.commit("Start billing")
    checkout.commit("Go on")
    return checkout


def likeness(one, other):
    stored = one.repository.identity()
    return RepoIdentity.parse(stored.name, stored.repo_id).compare(other.repository.identity())


@pytest.mark.parametrize(
    "url",
    [
        BILLING,
        "https://git.example.com/Billing/API/",
        "https://ci:s3cr@t/x@git.example.com:8443/billing/api.git?token=s3cret",
        "ssh://git@git.example.com:22/billing/api.git",
        "git.example.com:/billing/api",
    ],
)
def test_an_address_has_one_spelling_and_no_credentials(url):
    assert normal_address(url) == "git.example.com/billing/api"


@pytest.mark.parametrize("url", ["/home/ana/api", "../api", "file:///srv/api.git", "C:\\code\\api", "api", ""])
def test_a_folder_has_no_address(url):
    assert normal_address(url) is None


def test_clones_and_working_trees_are_the_same_repository(billing):
    billing.git("worktree", "add", "--detach", "../pages")
    pages = Checkout(billing.root.parent / "pages")
    pages.git("switch", "--orphan", "pages")
    pages.commit("A second root")
    assert pages.repository.identity() == billing.repository.identity()

    fork = billing.clone("fork", origin="https://git.example.com/ana/api")
    fork.git("remote", "add", "upstream", BILLING)
    for other in (billing.clone("local"), billing.clone("shallow", "--depth=1", origin=BILLING), fork):
        assert likeness(billing, other) == likeness(other, billing) == "same"


def test_a_name_does_not_make_two_repositories_the_same(billing, tmp_path):
    search = Checkout(tmp_path / "search/api")
    assert likeness(billing, search) == "same", "with no commit and no remote, there is only the name"
    search.commit("Start search")
    assert likeness(billing, search) == "different"
    search.git("remote", "add", "origin", SEARCH)
    assert likeness(billing, search) == likeness(billing, search.clone("ci", "--depth=1", origin=SEARCH)) == "different"


def test_merging_another_project_in_changes_neither_identity(billing, checkout):
    checkout.commit("A library")
    before = billing.repository.identity()
    billing.git("pull", "--no-rebase", "--no-edit", "--allow-unrelated-histories", str(checkout.root), "main")
    assert billing.repository.identity() == billing.clone("fresh", origin=BILLING).repository.identity() == before
    assert likeness(billing, checkout) == "different"


def test_a_shared_root_or_a_shared_address_alone_leaves_doubt(billing):
    assert likeness(billing, billing.clone("copy", origin=SEARCH)) == "unsure"
    rewritten = billing.clone("rewritten", origin=BILLING)
    assert likeness(billing, rewritten) == "same"
    billing.git("switch", "--orphan", "anew")
    billing.commit("Start anew")
    billing.git("branch", "-M", "main")
    assert likeness(billing, rewritten) == "unsure"


@pytest.mark.parametrize(
    ("repo", "expected"),
    [(None, True), ("API", True), ("billing/api", True), (BILLING, True), ("search/api", False), ("web", False)],
)
def test_a_reference_with_only_a_name_is_matched_by_it(billing, repo, expected):
    assert Ref("file", "a.py", repo).belongs_to(billing.repository.identity(), billing.repository.has) is expected
