"""A client for the chat completions API that OpenAI defined, and Ollama, llama.cpp and others serve."""

import json
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any

import httpx2
import socksio

from keepwell.domain.errors import UnavailableError
from keepwell.domain.text import shortened
from keepwell.settings import LOOPBACK_HOSTS, MEGABYTE, Settings

SILENCE_SECONDS = 120  # a local model may first have to load
TOTAL_SECONDS = 600
MAX_ANSWER_LENGTH = 20_000
MAX_STREAM_BYTES = 8 * MEGABYTE

_THOUGHT_MARKS = {"<think>": "</think>", "<thinking>": "</thinking>", "[THINK]": "[/THINK]"}
_CUT_OFF = ("length", "model_length", "content_filter")


async def complete(settings: Settings, system: str, user: str) -> AsyncIterator[str]:
    """Yield the answer as it is written. Raise UnavailableError, with the reason, unless a whole answer arrives."""
    url = (settings.llm_url or "").rstrip("/").removesuffix("/chat/completions") + "/chat/completions"
    key = settings.llm_key.get_secret_value() if settings.llm_key else ""
    messages = [{"role": "system", "content": system}, {"role": "user", "content": user}]
    body = {"messages": messages, "stream": True} | ({"model": settings.llm_model} if settings.llm_model else {})
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    try:
        async with _client(url) as http, http.stream("POST", url, json=body, headers=headers) as response:
            if not response.is_success:
                reason = _reason(await anext(response.aiter_text(), ""), key)
                raise UnavailableError(
                    "The language model answered with status {status_code}: {reason}",
                    status_code=response.status_code,
                    reason=reason,
                )
            length = 0
            async for piece in _after_thinking(_pieces(response, key)):
                if (length := length + len(piece)) > MAX_ANSWER_LENGTH:
                    raise UnavailableError("The language model took too long.")
                yield piece
            if not length:
                raise UnavailableError("The language model wrote no answer.")
    except httpx2.TimeoutException:
        raise UnavailableError("The language model took too long.") from None
    except (httpx2.HTTPError, httpx2.InvalidURL, socksio.SOCKSError):
        raise UnavailableError("The language model could not be reached, or the connection broke.") from None
    except (ValueError, LookupError, TypeError, AttributeError):
        raise UnavailableError("The language model's reply was not a chat completion stream.") from None


def _client(url: str) -> httpx2.AsyncClient:
    """Return a client that follows the proxy variables, except to a model on this machine, which no proxy can reach."""
    direct = httpx2.AsyncHTTPTransport() if httpx2.URL(url).host in LOOPBACK_HOSTS else None
    try:
        return httpx2.AsyncClient(timeout=httpx2.Timeout(SILENCE_SECONDS, connect=10), transport=direct)
    except ValueError:
        raise UnavailableError(
            "The server's HTTPS_PROXY, HTTP_PROXY or ALL_PROXY must start with http://, https:// or socks5://."
        ) from None


async def _lines(response: httpx2.Response) -> AsyncIterator[str]:
    """Yield the stream's lines. They are split as bytes, since text would be split at U+2028 inside JSON too."""
    deadline, rest = time.monotonic() + TOTAL_SECONDS, b""
    async for chunk in response.aiter_bytes():
        if time.monotonic() > deadline or response.num_bytes_downloaded > MAX_STREAM_BYTES:
            raise UnavailableError("The language model took too long.")
        *lines, rest = (rest + chunk).replace(b"\r", b"\n").split(b"\n")
        for line in lines:
            yield line.decode(errors="replace")
    yield rest.decode(errors="replace")


async def _pieces(response: httpx2.Response, key: str) -> AsyncIterator[str]:
    """Yield all that the model writes, its thoughts included."""
    finished = False
    async for line in _lines(response):
        field, _, data = line.partition(":")
        if field not in ("data", "error"):
            continue
        if data.strip() == "[DONE]":
            return
        chunk = json.loads(data)
        if field == "error" or chunk.get("error"):
            raise UnavailableError("The language model stopped with an error: {reason}", reason=_reason(data, key))
        for choice in chunk.get("choices") or ():
            if piece := _text_of((choice.get("delta") or {}).get("content") or ""):
                yield piece.encode(errors="replace").decode()
            if (reason := choice.get("finish_reason")) in _CUT_OFF:
                raise UnavailableError("The language model's answer was cut off ({reason}).", reason=reason)
            finished |= bool(reason)
    if not finished:
        raise UnavailableError("The language model broke off its answer.")


def _text_of(content: str | list[dict[str, Any]]) -> str:
    """Return the text of a delta. Mistral sends a list of parts, of which some are thoughts or references."""
    return content if isinstance(content, str) else "".join(part["text"] for part in content if part["type"] == "text")


async def _after_thinking(pieces: AsyncIterator[str]) -> AsyncIterator[str]:
    """Leave out the thoughts that a reasoning model writes before its answer. A mark may span several pieces."""
    held, closing = "", None
    async for piece in pieces:
        held = (held + piece).lstrip()
        closing = closing or next((end for start, end in _THOUGHT_MARKS.items() if held.startswith(start)), None)
        if closing and closing in held:
            held, closing = held.partition(closing)[2].lstrip(), None
        if closing:
            held = held[-len(closing) :]
        elif not any(start.startswith(held) for start in _THOUGHT_MARKS):
            break
    if held and not closing:
        yield held
    async for piece in pieces:
        yield piece


def final_answer(written: str) -> str:
    """Return the answer without the model's thoughts, given all that `complete` yielded.

    Some chat templates open the thoughts in the prompt, so only a closing mark on its own line shows where they end.
    """
    thoughts, mark, answer = written.partition("\n</think>\n")
    return answer.strip() if mark and "<think>" not in thoughts else written


def _reason(body: str, key: str) -> str:
    """Return the reason in an error's body. Servers nest it in several ways, and some repeat the key in it."""
    reason: Any = body
    with suppress(ValueError):
        reason = json.loads(body)
    for name in ("error", "message"):
        reason = reason.get(name, reason) if isinstance(reason, dict) else reason
    text = str(reason).encode(errors="replace").decode()
    return shortened(text.replace(key, "…") if key else text, 300)
