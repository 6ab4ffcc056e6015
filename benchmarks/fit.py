"""Fit the numbers in `search/weights.py` to labelled sets, and show how each set does when it is left out."""

import argparse
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.decisions import IDLE_PROMPTS
from benchmarks.support.sets import HeldScope, keep_encodings, stores_of
from benchmarks.support.timing import print_table
from keepwell.domain.retrieval import Query
from keepwell.search import ranking, verdict
from keepwell.search.arrays import Floats, Mask
from keepwell.search.features import features
from keepwell.search.indexes import Indexes
from keepwell.search.semantic.encoder import Encoder
from keepwell.search.semantic.model import Model
from keepwell.search.weights import Odds, Weights

KEPT = 80  # So many of each question's best candidates take part in the fit.
ASCENT_STEPS = 60
SOFTNESS = 0.1  # A candidate with this gap behind another still counts as partly ahead of it.
SHRINKAGE = 0.02  # pulls the ranking's weights towards 0,
PENALTY = 0.001  # and this does the same for the verdict's
NEWTON_STEPS = 15
FEWEST_UNANSWERED = 10  # A set with fewer questions that have no answer takes no part in the verdict's fit.
FOR_QUESTIONS = ("bias", "similarity", "detail", "background", "crowding", "coverage", "conversation")
FOR_PROMPTS = ("bias", "similarity", "detail", "background", "length", "pointing")
_LATEST = 1 + Weights._fields.index("latest_work")


class Asked(NamedTuple):
    kind: str
    has_answer: bool
    table: Floats  # a row for each candidate: its base, and then the fields of `Weights`
    right: Mask  # a row for each answer, which marks the candidates that give it
    evidence: Floats  # a row for each of the leading hits, with the fields of `Odds`


Sets = Mapping[str, Sequence[Asked]]


def ask(path: Path, encoder: Encoder, stores: int | None) -> Iterator[Asked]:
    for number, store in enumerate(stores_of(path)):
        if number == stores:
            return
        scope, indexes = HeldScope(store["entries"], encoder), Indexes(2**30)
        idle = [{"question": prompt, "kind": "routine", "answer_keys": []} for prompt in IDLE_PROMPTS if number < 3]
        for each in [*store["questions"], *idle]:
            query = Query(each["question"], date.fromisoformat(each.get("today", "2027-01-01")))
            gathered, _ = indexes.gather([scope], encoder, query)
            if not gathered or not len(gathered.candidates.ids):
                continue
            question, found = gathered.question, gathered.candidates
            known, nothing = features(question, found, {scope.scope_id: scope}), np.zeros(len(found.ids))
            scores = sum(ranking.score(question, found, known).values(), nothing)
            best = ranking.order(question, found, scores, scores > -1)[0][:KEPT]
            columns = [
                sum(known.base.values(), nothing),
                *(known.context.get(name, nothing) for name in Weights._fields),
            ]
            keys = np.array([store["entries"][id]["key"] for id in found.ids[best]])
            right = np.array([keys == key for key in each["answer_keys"]]).reshape(-1, len(best))
            evidence = verdict.evidence(gathered, known)[best[: verdict.LEADERS]]
            yield Asked(each["kind"], bool(each["answer_keys"]), np.array(columns).T[best], right, evidence)


def ranked(asked: Sequence[Asked]) -> list[Asked]:
    """Keep the questions that the weights alone can get right. A changed entry is left to `search/changes.py`."""
    return [each for each in asked if each.has_answer and (each.kind != "changed" or each.table[:, _LATEST].any())]


def fit_weights(sets: Sets, without: str = "") -> Floats:
    """Maximise a smoothed sum of nDCG and Recall@10 by Adam's gradient ascent. A set counts by the root of its size."""
    rows = [
        (each.table, answer, len(ranked(asked)) ** -0.5 / len(each.right))
        for asked in sets.values()
        for each in ranked(asked)
        for answer in each.right
        if answer.any()
    ]
    table, right = np.zeros((len(rows), KEPT, 1 + len(Weights._fields))), np.zeros((len(rows), KEPT), np.bool_)
    for at, (columns, answer, _) in enumerate(rows):
        table[at, : len(answer)], right[at, : len(answer)] = columns, answer
    share, each_row = np.array([weight for *_, weight in rows]), np.arange(len(rows))
    used = np.array([name != without for name in Weights._fields])
    weights, momentum, spread = 0.1 * used, 0.0, 0.0
    for step in range(ASCENT_STEPS):
        scores = table @ np.append(1, weights)
        best = np.where(right, scores, -np.inf).argmax(axis=1)
        # Gaps count as shares of the first candidate's lead, or weights would gain merely by stretching the scores.
        first, tenth = np.argsort(-scores, axis=1)[:, [0, 9]].T
        top = (scores[each_row, first] - scores[each_row, tenth])[:, None] + 0.01
        gaps = (scores - scores[each_row, best, None]) / top
        ahead = ~right / (1 + np.exp(-gaps / SOFTNESS))
        place = 1 + ahead.sum(axis=1)
        in_ten = 1 / (1 + np.exp((place.clip(max=50) - 10.5) / 3))
        slope = np.log(2) / (1 + place) / np.log(1 + place) ** 2 + in_ten * (1 - in_ten)
        pull = (share * slope)[:, None] * ahead * (1 - ahead) / top / SOFTNESS
        gradient = pull.sum(axis=1) @ table[each_row, best] - np.einsum("nk,nkd->d", pull, table)
        gradient += (pull * gaps).sum(axis=1) @ (table[each_row, first] - table[each_row, tenth])
        gradient = gradient[1:] / share.sum() - SHRINKAGE * weights
        momentum, spread = 0.8 * momentum + 0.2 * gradient, 0.9 * spread + 0.1 * gradient**2
        weights = (weights + 0.03 * (1 - step / ASCENT_STEPS) * momentum / (np.sqrt(spread) + 1e-9)).clip(0) * used
    return weights


def right_first(asked: Sequence[Asked], weights: Floats) -> str:
    marks = [each.right[:, np.argsort(-each.table @ np.append(1, weights))[:10]] for each in ranked(asked)]
    first, in_ten = [each[:, 0].any() for each in marks], [each.any(axis=1).sum() / (len(each) or 1) for each in marks]
    return f"{np.mean(first):.0%} / {np.mean(in_ten):.0%}" if marks else ""


def fit_odds(sets: Sets, names: Sequence[str], negative: str) -> Floats:
    """Tell the questions with an answer from those of the kind `negative`. Each side of each set weighs the same."""
    sides = ([list(filter(test, asked)) for test in _sides(negative)] for asked in sets.values())
    groups = [group for pair in sides if len(pair[1]) >= FEWEST_UNANSWERED for group in pair]
    rows = [(each, 1 / len(group)) for group in groups for each in group]
    leaders = np.array([np.resize(each.evidence, (verdict.LEADERS, len(Odds._fields))) for each, _ in rows])
    leaders *= np.isin(Odds._fields, names)
    label, share = np.array([each.has_answer for each, _ in rows]), np.array([weight for _, weight in rows])
    share /= np.where(label, share[label].sum(), share[~label].sum())

    weights, penalty = np.zeros(len(Odds._fields)), PENALTY * leaders[:, 0].var(axis=0) + 1e-9
    for _ in range(NEWTON_STEPS):
        table = leaders[np.arange(len(rows)), (leaders @ weights).argmax(axis=1)]
        chance = 1 / (1 + np.exp(-table @ weights))
        curvature = (table * (share * chance * (1 - chance))[:, None]).T @ table + np.diag(penalty)
        weights -= np.linalg.solve(curvature, table.T @ (share * (chance - label)) + penalty * weights)
    return weights


def _sides(negative: str) -> list[Callable[[Asked], bool]]:
    return [lambda each: each.has_answer, lambda each: each.kind == negative]


def matched(asked: Sequence[Asked], odds: Floats, negative: str) -> str:
    sides = ([(each.evidence @ odds).max() > 0 for each in asked if test(each)] for test in _sides(negative))
    return " / ".join(f"{np.mean(side):.0%}" if side else "-" for side in sides)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path, nargs="+", help="a file or a folder for each set; give at least two")
    parser.add_argument("--stores", type=int, help="take only the first so many stores of each set")
    parser.add_argument("--encodings", type=Path, help="a file in which to keep the encoded passages")
    parser.add_argument(
        "--ranking-only", action="append", default=[], metavar="NAME", help="keep a set from the verdict"
    )
    options = parser.parse_args()
    if options.encodings:
        keep_encodings(options.encodings)
    (model := Model("")).load()
    assert model.encoder, model.problem
    sets = {path.name.split(".")[0]: list(ask(path, model.encoder, options.stores)) for path in options.sets}
    report(sets, options.ranking_only)


def report(sets: Sets, ranking_only: Sequence[str]) -> None:
    def but(*names: str) -> Sets:
        return {name: asked for name, asked in sets.items() if name not in names}

    weights = fit_weights(sets)
    rows = [("Fitted to all sets", *(right_first(asked, weights) for asked in sets.values()))]
    rows.append(("Fitted to the others", *(right_first(sets[name], fit_weights(but(name))) for name in sets)))
    for name in Weights._fields:
        fewer = fit_weights(sets, without=name)
        rows.append((f"Without {name}", *(right_first(asked, fewer) for asked in sets.values())))
    print_table(["Right first / in ten", *sets], rows)
    print(Weights(*weights.round(2).tolist()), end="\n\n")
    for title, names, negative in (("ANSWERS", FOR_QUESTIONS, "unanswerable"), ("BEARS_ON", FOR_PROMPTS, "routine")):
        odds = fit_odds(but(*ranking_only), names, negative)
        apart = (matched(sets[name], fit_odds(but(name, *ranking_only), names, negative), negative) for name in sets)
        rows = [("Fitted to all sets", *(matched(asked, odds, negative) for asked in sets.values()))]
        print_table([f"A match, with an answer / {negative}", *sets], [*rows, ("Fitted to the others", *apart)])
        print(title, "=", Odds(*odds.round(2).tolist()), end="\n\n")


if __name__ == "__main__":
    main()
