"""mem0's own client, pointed at the benchmark's Keepwell server. It reads and writes what `ask_mem0.py` does."""

import json
import os
import sys

from mem0 import MemoryClient

client = MemoryClient(api_key=os.environ["KEEPWELL_KEY"], host=os.environ["KEEPWELL_URL"])
for line in sys.stdin:
    request = json.loads(line)
    for text, day in request.get("save", ()):
        client.add(text, user_id=request["user"], infer=False, timestamp=f"{day}T12:00:00+00:00")
    found = []
    if "question" in request:
        found = client.search(request["question"], top_k=10, filters={"user_id": request["user"]})["results"]
    print(json.dumps([each["memory"] for each in found]), flush=True)
