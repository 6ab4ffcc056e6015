"""A client for the chat completions API that OpenAI defined, and Ollama, llama.cpp and others serve."""

import json
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any

import httpx2

from keepwell.domain.errors import UnavailableError
from keepwell.domain.text import shortened
from keepwell.settings import MEGABYTE, Settings

SILENCE_SECONDS = 120  # a local model may first have to load
TOTAL_SECONDS = 600
MAX_ANSWER_LENGTH = 20_000
MAX_STREAM_BYTES = 8 * MEGABYTE


async def complete(settings: Settings, system: str, user: str) -> AsyncIterator[str]:
    """Yield the answer as it is written. Raises UnavailableError, with the reason, unless all of one arrives."""
    url = (settings.llm_url or "").rstrip("/").removesuffix("/chat/completions") + "/chat/completions"
    key = settings.llm_key.get_secret_value() if settings.llm_key else ""
    messages = [{"role": "system", "content": system}, {"role": "user", "content": user}]
    body = {"messages": messages, "stream": True} | ({"model": settings.llm_model} if settings.llm_model else {})
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    try:
        async with (
            httpx2.AsyncClient(timeout=httpx2.Timeout(SILENCE_SECONDS, connect=10)) as http,
            http.stream("POST", url, json=body, headers=headers) as response,
        ):
            if not response.is_success:
                reason = _reason(await anext(response.aiter_text(), ""), key)
                raise UnavailableError(
                    "The language model answered with status {status_code}: {reason}",
                    status_code=response.status_code,
                    reason=reason,
                )
            async for piece in _pieces(response, key):
                yield piece
    except httpx2.TimeoutException:
        raise UnavailableError("The language model took too long.") from None
    except (httpx2.HTTPError, httpx2.InvalidURL):
        raise UnavailableError("The language model could not be reached, or the connection broke.") from None
    except (ValueError, LookupError, TypeError, AttributeError):
        raise UnavailableError("The language model's reply was not a chat completion stream.") from None


async def _pieces(response: httpx2.Response, key: str) -> AsyncIterator[str]:
    deadline, length, finished = time.monotonic() + TOTAL_SECONDS, 0, False
    async for line in response.aiter_lines():
        if (
            time.monotonic() > deadline
            or length > MAX_ANSWER_LENGTH
            or response.num_bytes_downloaded > MAX_STREAM_BYTES
        ):
            raise UnavailableError("The language model took too long.")
        field, _, data = line.partition(":")
        if field not in ("data", "error"):
            continue
        if data.strip() == "[DONE]":
            finished = True
            break
        chunk = json.loads(data)
        if field == "error" or chunk.get("error"):
            raise UnavailableError("The language model stopped with an error: {reason}", reason=_reason(data, key))
        for choice in chunk.get("choices") or ():
            finished |= bool(choice.get("finish_reason"))
            if piece := (choice.get("delta") or {}).get("content"):
                length += len(piece)
                yield piece.encode(errors="replace").decode()
    if not length:
        raise UnavailableError("The language model wrote no answer.")
    if not finished:
        raise UnavailableError("The language model broke off its answer.")


def _reason(body: str, key: str) -> str:
    """Servers nest it in several ways, and some repeat the key in it."""
    reason: Any = body
    with suppress(ValueError):
        reason = json.loads(body)
    for name in ("error", "message"):
        reason = reason.get(name, reason) if isinstance(reason, dict) else reason
    text = str(reason).encode(errors="replace").decode()
    return shortened(text.replace(key, "…") if key else text, 300)
