"""mem0 as a library, run by its own Python. See `benchmarks/peers.py` for what it reads and writes."""

import json
import sys
from functools import partialmethod
from pathlib import Path

from fastembed import SparseTextEmbedding, TextEmbedding
from mem0 import Memory

folder = Path(sys.argv[1])
# mem0 has no setting for a model on disk.
for kind, files in ((TextEmbedding, "model"), (SparseTextEmbedding, "stop-words")):
    kind.__init__ = partialmethod(kind.__init__, specific_model_path=str(folder / files), threads=1)

store = {"path": str(folder / "qdrant"), "on_disk": True, "embedding_model_dims": 384}
memory = Memory.from_config(
    {
        "embedder": {"provider": "fastembed", "config": {"model": "sentence-transformers/all-MiniLM-L6-v2"}},
        "vector_store": {"provider": "qdrant", "config": store},
        "llm": {"provider": "openai", "config": {"api_key": "none"}},  # never called, as nothing is inferred
    }
)
for line in sys.stdin:
    request = json.loads(line)
    for text, day in request.get("save", ()):
        memory.add(text, user_id="reader", infer=False, metadata={"created_at": f"{day}T12:00:00+00:00"})
    found = []
    if "question" in request:
        found = memory.search(request["question"], top_k=10, filters={"user_id": "reader"})["results"]
    print(json.dumps([each["memory"] for each in found]), flush=True)
