"""The `conversations.json` of ChatGPT's and of Claude.ai's export."""

import re
from collections.abc import Iterator, Mapping

from keepwell.assistants.transcripts.exchanges import Exchange, Record, moment, texts

_CITATION = re.compile(" ?\ue200[^\ue200\ue201]*\ue201")  # ChatGPT marks a source with private-use characters.


def exchanges_in(conversation: Record) -> Iterator[Exchange]:
    return _chatgpt(conversation) if "mapping" in conversation else _claude_ai(conversation)


def _branch(parents: Mapping[str, str | None], last: str | None) -> list[str]:
    """Return the ids on the branch that the person last saw, in order. The other branches are edits and retries."""
    ids, id = dict[str, None](), last or next(reversed(list(parents)), None)
    while id is not None and id in parents and id not in ids:
        ids[id], id = None, parents[id]
    return list(reversed(ids))


def _chatgpt(conversation: Record) -> Iterator[Exchange]:
    nodes = conversation["mapping"]
    name, exchanges = conversation.get("conversation_id") or conversation["id"], list[Exchange]()
    for id in _branch({id: node.get("parent") for id, node in nodes.items()}, conversation.get("current_node")):
        message = nodes[id].get("message") or {}
        content, role = message.get("content") or {}, (message.get("author") or {}).get("role")
        is_hidden = (message.get("metadata") or {}).get("is_visually_hidden_from_conversation")
        if is_hidden or content.get("content_type") not in ("text", "multimodal_text"):
            continue
        text = _CITATION.sub("", "\n".join(texts(content.get("parts")))).strip()
        if role == "user" and text:
            at = moment(message.get("create_time") or conversation.get("create_time"))
            exchanges.append(Exchange("chatgpt", name, id, at, text))
        elif role == "assistant" and exchanges and message.get("recipient") in (None, "all"):
            exchanges[-1].say(text)
    yield from exchanges


def _claude_ai(conversation: Record) -> Iterator[Exchange]:
    """Older exports have no parents, so each message follows the one before it."""
    messages, exchanges = {each["uuid"]: each for each in conversation["chat_messages"]}, list[Exchange]()
    in_order = zip(messages.items(), [None, *messages], strict=False)
    parents = {id: each.get("parent_message_uuid") or before for (id, each), before in in_order}
    for message in map(messages.__getitem__, _branch(parents, conversation.get("current_leaf_message_uuid"))):
        text = "\n\n".join(texts(message.get("content") or message.get("text"))).strip()
        if message["sender"] == "human" and text:
            at = moment(message.get("created_at") or conversation.get("created_at"))
            exchanges.append(Exchange("claude.ai", conversation["uuid"], message["uuid"], at, text))
        elif message["sender"] == "assistant" and exchanges:
            exchanges[-1].say(text)
    yield from exchanges
