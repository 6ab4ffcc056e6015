"""The routes that hooks call, whose answers are texts for an assistant."""

from typing import Annotated

from pydantic import Field

from keepwell.access import ReadScope
from keepwell.dialects.native.code import RepoId
from keepwell.dialects.native.dialect import API, native
from keepwell.operations.assist import briefing, file_context, hook_context
from keepwell.operations.assist.quoting import Recalled, hit_line, within
from keepwell.operations.entries.code_anchors import Trail
from keepwell.transport.actions.arguments import Listed, Positive, Text, at_most, text_of

DEFAULT_TOKENS = 1_500
MAX_TOKENS = 3_000  # Claude Code cuts a hook's output at 10,000 characters
MAX_PROMPT_LENGTH = 100_000
MAX_EXCLUDED = 5_000
MAX_PATHS = 100

Tokens = Annotated[Positive, at_most(MAX_TOKENS), Field(description="The budget, up to 3,000.")]
Excluded = Annotated[
    Listed[Positive],
    Field(max_length=MAX_EXCLUDED, description="Up to 5,000 ids that this conversation has been shown already."),
]


@native.route("POST", f"{API}/brief")
def get_brief(
    scope: ReadScope,
    changed_files: Listed[Text] | None = None,
    repo: Text | None = None,
    tokens: Tokens = DEFAULT_TOKENS,
    repo_id: RepoId | None = None,
    commits: Annotated[Listed[Text] | None, Field(description="The branch's latest commits.")] = None,
    branch: Annotated[Text | None, Field(description="With it, the brief says where your work on it stopped.")] = None,
) -> Recalled:
    """A brief to start work with: the scope's context, your static memories, and current decisions."""
    trail = Trail(repo=repo, repo_id=repo_id, commits=commits or ())
    return briefing.brief(scope, changed_files or (), trail, branch, tokens)


@native.prompt("Brief me")
def brief(scope: ReadScope) -> str:
    """Start with a scope's context, your static memories and its recent decisions."""
    return get_brief(scope)["text"] or f"Keepwell's scope {scope.id} holds nothing yet."


@native.route("POST", f"{API}/recall")
def recall_for_prompt(
    scope: ReadScope,
    prompt: Annotated[
        str, text_of(MAX_PROMPT_LENGTH), Field(description="Up to 100,000 characters, pasted logs included.")
    ],
    tokens: Tokens = DEFAULT_TOKENS,
    exclude: Excluded | None = None,
    conversation: Annotated[
        Text | None, Field(description="The id of this conversation. With it, history is searched too.")
    ] = None,
) -> Recalled:
    """The few entries, exchanges and commits that clearly bear on a prompt, or an empty text."""
    shown, personal = set(exclude or ()), hook_context.personal_beside(scope)
    offered = hook_context.offered_for(scope, prompt, shown, conversation)
    preferences = hook_context.offered_for(personal, prompt, shown) if personal else []
    sections = {
        "What may bear on this prompt, the best match first:": list(map(hit_line, offered)),
        "From the user's personal scope:": list(map(hit_line, preferences)),
    }
    return within(tokens, scope, sections)


@native.route("POST", f"{API}/recall/files")
def recall_for_files(
    scope: ReadScope,
    paths: Annotated[Listed[Text], Field(max_length=MAX_PATHS, description="From the repository's root.")],
    repo: Text | None = None,
    repo_id: RepoId | None = None,
    tokens: Tokens = DEFAULT_TOKENS,
    exclude: Excluded | None = None,
    with_reason: bool = True,
) -> Recalled:
    """The decisions that belong to some files and the reason for their last notable change, or an empty text."""
    trail = Trail(repo=repo, repo_id=repo_id)
    return file_context.recall(scope, paths, trail, set(exclude or ()), tokens, with_reason=with_reason)
