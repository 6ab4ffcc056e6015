"""A stand-in for the models of Claude Code, Codex and Gemini CLI. It writes one file, and then says one sentence."""

import json
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler

from tests.support.servers import listening

ANSWER = "Three times, as retries.py now says."
CODE = "CARD_RETRIES = 3\n"


def anthropic(file, has_written):
    if has_written:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": ANSWER}
    else:
        block = {"type": "tool_use", "id": "call_written", "name": "Write", "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps({"file_path": str(file), "content": CODE})}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{has_written}", "type": "message", "role": "assistant", "model": "any", "content": []}
    return [
        {"type": "message_start", "message": message | {"usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn" if has_written else "tool_use"}, "usage": usage},
        {"type": "message_stop"},
    ]


def openai(file, has_written):
    patch = f"apply_patch <<'END'\n*** Begin Patch\n*** Add File: {file.name}\n+{CODE}*** End Patch\nEND"
    call = {
        "type": "function_call",
        "call_id": "call_written",
        "name": "exec_command",
        "arguments": json.dumps({"cmd": patch}),
    }
    said = {"type": "message", "id": "msg_1", "role": "assistant", "content": [{"type": "output_text", "text": ANSWER}]}
    return [
        {"type": "response.output_item.done", "item": said if has_written else call},
        {"type": "response.completed", "response": {"id": f"resp_{has_written}"}},
    ]


def google(file, has_written):
    call = {"id": "call_written", "name": "write_file", "args": {"file_path": str(file), "content": CODE}}
    part = {"text": ANSWER} if has_written else {"functionCall": call}
    return [{"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}]


@contextmanager
def stand_in(file):
    """Yield its URL and the requests that it gets. It is the assistants' proxy too, so that they reach nothing else."""
    sent = []
    makers = {"/v1/messages": anthropic, "/responses": openai, ":streamGenerateContent": google}

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            sent.append(body := self.rfile.read(int(self.headers.get("Content-Length", 0))).decode(errors="replace"))
            maker = next((maker for end, maker in makers.items() if self.path.partition("?")[0].endswith(end)), None)
            if maker is None:
                return self.send_error(400)
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            for event in maker(file, "call_written" in body):
                name = f"event: {event['type']}\n" if "type" in event else ""
                self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())
            return None

    with listening(Handler) as server:
        yield f"http://127.0.0.1:{server.server_port}", sent
