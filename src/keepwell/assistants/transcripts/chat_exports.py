"""The `conversations.json` of ChatGPT's and of Claude.ai's export."""

from collections.abc import Iterator

from keepwell.assistants.transcripts.exchanges import Exchange, Record, moment, texts


def exchanges_in(conversation: Record) -> Iterator[Exchange]:
    return _chatgpt(conversation) if "mapping" in conversation else _claude_ai(conversation)


def _chatgpt(conversation: Record) -> Iterator[Exchange]:
    """Follow the branch that the person last saw. The others are edits and retries."""
    nodes, branch = conversation["mapping"], dict[str, Record]()
    id = conversation.get("current_node") or next(reversed(nodes), "")
    while id in nodes and id not in branch:
        branch[id] = nodes[id].get("message") or {}
        id = nodes[id].get("parent")
    name, exchanges = conversation.get("conversation_id") or conversation["id"], list[Exchange]()
    for id, message in reversed(branch.items()):
        content, role = message.get("content") or {}, (message.get("author") or {}).get("role")
        is_hidden = (message.get("metadata") or {}).get("is_visually_hidden_from_conversation")
        if is_hidden or content.get("content_type") not in ("text", "multimodal_text"):
            continue
        text = "\n".join(texts(content.get("parts"))).strip()
        if role == "user" and text:
            at = moment(message.get("create_time") or conversation.get("create_time"))
            exchanges.append(Exchange("chatgpt", name, id, at, text))
        elif role == "assistant" and exchanges and message.get("recipient") in (None, "all"):
            exchanges[-1].say(text)
    yield from exchanges


def _claude_ai(conversation: Record) -> Iterator[Exchange]:
    exchanges: list[Exchange] = []
    for message in conversation["chat_messages"]:
        text = "\n\n".join(texts(message.get("content") or message.get("text"))).strip()
        if message["sender"] == "human" and text:
            at = moment(message.get("created_at") or conversation.get("created_at"))
            exchanges.append(Exchange("claude.ai", conversation["uuid"], message["uuid"], at, text))
        elif message["sender"] == "assistant" and exchanges:
            exchanges[-1].say(text)
    yield from exchanges
