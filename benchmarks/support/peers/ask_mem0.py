"""mem0 as a library, run by its own Python. See `benchmarks/peers.py` and `users.py` for what it reads and writes."""

import json
import sys
from functools import partialmethod
from pathlib import Path
from uuid import uuid4

from fastembed import SparseTextEmbedding, TextEmbedding
from mem0 import Memory
from qdrant_client import QdrantClient
from qdrant_client.models import PointStruct

folder = Path(sys.argv[1])
# mem0 has no setting for a model on disk.
for kind, files in ((TextEmbedding, "model"), (SparseTextEmbedding, "stop-words")):
    kind.__init__ = partialmethod(kind.__init__, specific_model_path=str(folder / files), threads=1)

store = {"path": str(folder / "qdrant"), "on_disk": True, "embedding_model_dims": 384}
if "--in-memory" in sys.argv:  # Qdrant's local mode searches in memory either way, and this fills much faster.
    store["client"] = QdrantClient(":memory:")
memory = Memory.from_config(
    {
        "embedder": {"provider": "fastembed", "config": {"model": "sentence-transformers/all-MiniLM-L6-v2"}},
        "vector_store": {"provider": "qdrant", "config": store},
        "llm": {"provider": "openai", "config": {"api_key": "none"}},  # never called, as nothing is inferred
    }
)


def copy_for(users: list[str], each: int) -> None:
    """Give more users copies of the stored memories, since adding 100,000 one by one would take an hour."""
    client, name = memory.vector_store.client, memory.vector_store.collection_name
    stored, _ = client.scroll(name, limit=100_000, with_vectors=True)
    for number, user in enumerate(users):
        theirs = (stored[(number * each + at) % len(stored)] for at in range(each))
        points = [PointStruct(id=str(uuid4()), vector=p.vector, payload=p.payload | {"user_id": user}) for p in theirs]
        client.upsert(name, points)


for line in sys.stdin:
    request = json.loads(line)
    user = request.get("user", "reader")
    if "copy_for" in request:
        copy_for(request["copy_for"], request["each"])
    for text, day in request.get("save", ()):
        memory.add(text, user_id=user, infer=False, metadata={"created_at": f"{day}T12:00:00+00:00"})
    found = []
    if "question" in request:
        found = memory.search(request["question"], top_k=10, filters={"user_id": user})["results"]
    print(json.dumps([each["memory"] for each in found]), flush=True)
