"""How often search finds LoCoMo's evidence, beside each of its two signals alone."""

import argparse
import statistics
from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from benchmarks.support.data import adversarial, locomo
from benchmarks.support.server import Client, installation
from benchmarks.support.timing import print_table
from benchmarks.support.verdicts import Verdicts, unanswered
from keepwell.operations.identity import scopes

RANKINGS = {"Vectors alone": "semantic_score", "BM25 alone": "lexical_score", "Keepwell": "score"}


def candidates(client: Client, scope_id: int, question: str) -> list[dict[str, Any]]:
    """Return every candidate with its raw scores. Each signal's own best 50 are among them."""
    found: list[dict[str, Any]] = []
    while True:
        search = {"scope_id": scope_id, "question": question, "explain": True, "offset": len(found)}
        page = client.request("POST", "/api/v1/entries/search", search)
        found += page["entries"]
        if not page["has_more"]:
            return found


def marks(ranked: Sequence[str], evidence: set[str]) -> tuple[float, float, float]:
    """Recall@5, Recall@10 and the reciprocal rank within ten."""
    first = next((1 / rank for rank, turn in enumerate(ranked[:10], 1) if turn in evidence), 0)
    return (
        len(evidence.intersection(ranked[:5])) / len(evidence),
        len(evidence.intersection(ranked[:10])) / len(evidence),
        first,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("locomo", type=Path, help="a folder with one JSON file per conversation")
    parser.add_argument("--database-url")
    parser.add_argument("--reranker", metavar="MODEL", help="also measure the ranking with this cross-encoder")
    options = parser.parse_args()

    scored: dict[str, list[tuple[float, float, float]]] = defaultdict(list)
    verdicts = Verdicts()
    with ExitStack() as stack:
        store = stack.enter_context(installation(options.database_url))
        server = stack.enter_context(store.serving())
        reranking = options.reranker and stack.enter_context(store.serving(KEEPWELL_RERANKER_MODEL=options.reranker))
        for name, turns, questions in locomo(options.locomo):
            client, scope_id = server.client(), scopes.create_scope(store.owner, name)
            ids = client.save(scope_id, [{"entry_text": turn.text, "event_date": str(turn.day)} for turn in turns])
            turn_of = dict(zip(ids, (turn.id for turn in turns), strict=True))
            for question, evidence in questions:
                found = candidates(client, scope_id, question)
                for ranking, score in RANKINGS.items():
                    ranked = sorted((entry for entry in found if entry[score]), key=lambda entry: -entry[score])
                    scored[ranking].append(marks([turn_of[entry["id"]] for entry in ranked], evidence))
            asked = [("answerable", question.text) for question in questions]
            asked += [("category 5", question) for question in adversarial(options.locomo / f"{name}.json")]
            for kind, question in [*asked, *unanswered(name)]:
                verdicts.add(kind, client.verdict(scope_id, question))
            for question, evidence in questions if reranking else ():
                search = {"scope_id": scope_id, "question": question}
                page = reranking.client().request("POST", "/api/v1/entries/search", search)
                assert not page.get("notice"), page["notice"]
                scored["With the reranker"].append(marks([turn_of[entry["id"]] for entry in page["entries"]], evidence))

    rows = [
        (name, len(each), *(f"{statistics.mean(c):.3f}" for c in zip(*each, strict=True)))
        for name, each in scored.items()
    ]
    print_table(["Ranking", "Questions", "Recall@5", "Recall@10", "MRR@10"], rows)
    verdicts.print()


if __name__ == "__main__":
    main()
