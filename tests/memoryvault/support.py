import time

from keepwell.domain.dates import DAY


class Vault:
    """MemoryVault's tools and routes, on a person's own scope unless another is named."""

    def __init__(self, person, scope_id=None, write=True):
        self.key = person.add_key(write=write, default_scope_id=scope_id or person.scope_id, toolset="memoryvault")
        self.mcp, self.http = person.mcp_with(self.key), person.http_with(self.key)

    def __getattr__(self, tool):
        return getattr(self.mcp, tool)

    def save(self, content, type="note", **fields):
        return self.memory_save(type=type, content=content, **fields)["id"]

    def link(self, start, relation, end):
        return self.memory_link(from_id=start, to_id=end, relation_type=relation)

    def send(self, strategy="merge", **data):
        return self.http.post(
            "/api/import", json={"schema": "memoryvault_export_v1", "strategy": strategy, "data": data}
        )

    def load(self, *memories, links=()):
        """Import rows, and links given as (from, relation, to)."""
        rows = [{"from_id": start, "relation_type": relation, "to_id": end} for start, relation, end in links]
        answer = self.send(memories=memories, memory_links=rows)
        assert answer.status_code == 200, answer.text
        return answer.json()["imported"]

    def export(self):
        return self.http.get("/api/export").json()["data"]


def row(id, days_old=0, **fields):
    moment = int(time.time() - days_old * DAY)
    return {"id": id, "content": f"About {id}", "created_at": moment, "updated_at": moment, **fields}


def ids(memories):
    return [] if isinstance(memories, str) else [memory["id"] for memory in memories]


def pick(shaped, *names):
    return tuple(shaped[name] for name in names)
