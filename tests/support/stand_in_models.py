"""A stand-in for the assistants' models. It reads one file, writes another, and then says one sentence."""

import json
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler

from tests.support.servers import listening

ANSWER = "Three times, as retries.py now says."
CODE = "CARD_RETRIES = 3\n"


def next_call(request, read, written):
    """Return the id, the name and the arguments of the next call, for whichever tools the assistant offers."""
    patch = f"apply_patch <<'END'\n*** Begin Patch\n*** Add File: {written.name}\n+{CODE}*** End Patch\nEND"
    read, written = str(read), str(written)
    path = "filePath" if '"filePath"' in request else "path"
    steps = {
        "Read": [("Read", {"file_path": read}), ("Write", {"file_path": written, "content": CODE})],
        "exec_command": [("exec_command", {"cmd": f"sed -n 1,80p {read}"}), ("exec_command", {"cmd": patch})],
        "read_file": [("read_file", {"file_path": read}), ("write_file", {"file_path": written, "content": CODE})],
        "view": [("view", {"path": read}), ("create", {"path": written, "file_text": CODE})],
        "read": [("read", {path: read}), ("write", {path: written, "content": CODE})],
    }
    offered = next((calls for tool, calls in steps.items() if f'"name":"{tool}"' in request.replace('": "', '":"')), ())
    return next(
        ((id, *call) for id, call in zip(("call_read", "call_written"), offered, strict=False) if id not in request),
        None,
    )


def anthropic(call):
    if call:
        block = {"type": "tool_use", "id": call[0], "name": call[1], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[2])}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": ANSWER}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{call and call[1]}", "type": "message", "role": "assistant", "model": "any", "content": []}
    return [
        {"type": "message_start", "message": message | {"usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "tool_use" if call else "end_turn"}, "usage": usage},
        {"type": "message_stop"},
    ]


def openai_responses(call):
    item = {"type": "message", "id": "msg_1", "role": "assistant", "content": [{"type": "output_text", "text": ANSWER}]}
    if call:
        item = {"type": "function_call", "call_id": call[0], "name": call[1], "arguments": json.dumps(call[2])}
    return [
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": "r"}},
    ]


def openai_chat(call):
    delta = {"role": "assistant", "content": None if call else ANSWER}
    if call:
        function = {"name": call[1], "arguments": json.dumps(call[2])}
        delta["tool_calls"] = [{"index": 0, "id": call[0], "type": "function", "function": function}]
    choices = [
        {"delta": delta, "finish_reason": None},
        {"delta": {}, "finish_reason": "tool_calls" if call else "stop"},
    ]
    chunk = {"id": "chat_1", "object": "chat.completion.chunk", "created": 1, "model": "any"}
    return [chunk | {"choices": [choice | {"index": 0}]} for choice in choices]


def google(call):
    part = {"functionCall": {"id": call[0], "name": call[1], "args": call[2]}} if call else {"text": ANSWER}
    return [{"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}]


MAKERS = {
    "/v1/messages": anthropic,
    "/responses": openai_responses,
    "/chat/completions": openai_chat,
    ":streamGenerateContent": google,
}


@contextmanager
def stand_in(read, written):
    """Yield its URL and the requests that it gets. It is the assistants' proxy too, so that they reach nothing else."""
    sent = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            sent.append(body := self.rfile.read(int(self.headers.get("Content-Length", 0))).decode(errors="replace"))
            maker = next((maker for end, maker in MAKERS.items() if self.path.partition("?")[0].endswith(end)), None)
            if maker is None:
                return self.send_error(400)
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            for event in maker(next_call(body, read, written)):
                name = f"event: {event['type']}\n" if "type" in event else ""
                self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())
            self.wfile.write(b"data: [DONE]\n\n" * (maker is openai_chat))
            return None

    with listening(Handler) as server:
        yield f"http://127.0.0.1:{server.server_port}", sent
