"""mcp-memory-service as a library, run by its own Python. See `benchmarks/peers.py` for what it reads and writes."""

import asyncio
import hashlib
import json
import sys
from contextlib import redirect_stdout
from datetime import datetime
from pathlib import Path

from mcp_memory_service.models.memory import Memory
from mcp_memory_service.storage.sqlite_vec import SqliteVecMemoryStorage


async def answer(folder: Path, replies) -> None:
    cache = Path.home() / ".cache/mcp_memory/onnx_models/all-MiniLM-L6-v2/onnx"
    if not cache.exists():
        cache.parent.mkdir(parents=True)
        cache.symlink_to(folder / "model")
    storage = SqliteVecMemoryStorage(str(folder / "memories.db"))
    await storage.initialize()
    for line in sys.stdin:
        request = json.loads(line)
        for text, day in request.get("save", ()):
            moment = datetime.fromisoformat(f"{day}T12:00:00+00:00").timestamp()
            await storage.store_batch([Memory(text, hashlib.sha256(text.encode()).hexdigest(), created_at=moment)])
        found = []
        if "question" in request:
            found = (await storage.search_memories(request["question"], mode="hybrid", limit=10))["memories"]
        print(json.dumps([each["content"] for each in found]), file=replies, flush=True)


replies = sys.stdout
with redirect_stdout(sys.stderr):
    asyncio.run(answer(Path(sys.argv[1]), replies))
