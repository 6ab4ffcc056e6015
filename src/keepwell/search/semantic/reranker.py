"""A cross-encoder, which reads a question together with each of a few passages."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from keepwell.search.arrays import Floats
from keepwell.search.semantic.encoder import open_session, open_tokenizer


class Reranker:
    """An ONNX cross-encoder. Safe to share between threads."""

    def __init__(self, weights: Path, tokenizer: Path) -> None:
        self._tokenizer = open_tokenizer(tokenizer)
        self._session = open_session(weights)
        self._inputs = [each.name for each in self._session.get_inputs()]
        if self._run("ready", "ready").shape not in ((1,), (2,)):
            raise NotImplementedError("it gives no single score for a pair of texts")

    def scores(self, question: str, passages: Sequence[str]) -> Floats:
        """Return the log odds that each passage answers the question."""
        rows = [self._run(question, passage) for passage in passages]
        return np.array([row[-1] - row[:-1].sum() for row in rows], np.float64)  # Of two classes, the second is "yes".

    def _run(self, question: str, passage: str) -> Floats:
        pair = self._tokenizer.encode((question, passage), encode_special_tokens=True)
        known = {"input_ids": pair.ids, "attention_mask": pair.attention_mask, "token_type_ids": pair.type_ids}
        row: Floats = self._session.run(None, {name: np.array([known[name]], np.int64) for name in self._inputs})[0][0]
        return row
