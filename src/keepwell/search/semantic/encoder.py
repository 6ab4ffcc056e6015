"""Text to vectors: one pass of the model gives a pooled vector and a vector for each token."""

from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

from keepwell.domain.retrieval import Passage
from keepwell.search.arrays import Floats
from keepwell.search.semantic.calibration import Calibration
from keepwell.search.semantic.passages import cut

# Raise this when the same model would store other bytes for a text: every entry is then embedded again.
RECIPE = 1
MAX_TOKENS = 256
TITLE_TOKENS = 32
FOREIGN_SHARE = 0.3


class Encoded(NamedTuple):
    vector: NDArray[np.int8]
    token_bits: NDArray[np.uint8]  # the signs of each token's vector, a row per token
    tokens: list[str]

    @property
    def is_foreign(self) -> bool:
        """Whether much of the text is in a script that the model can only spell out, or cannot read at all."""
        unread = sum(token == "[UNK]" or (token.startswith("##") and not token.isascii()) for token in self.tokens)
        return unread > FOREIGN_SHARE * len(self.tokens)

    @property
    def is_fragmented(self) -> bool:
        """Whether the model had to piece most of the text together from parts of words, as it does gibberish."""
        pieces = sum(token.startswith("##") for token in self.tokens)
        return 2 * pieces >= len(self.tokens) - 2  # Two of the tokens are the model's own marks.


class Encoder:
    """An ONNX sentence encoder. Safe to share between threads."""

    def __init__(
        self,
        identity: str,
        weights: Path,
        tokenizer: Path,
        *,
        pool_first_token: bool = False,
        calibration: Calibration | None = None,
    ) -> None:
        self.calibration = calibration or Calibration()
        self.name = f"{identity}/r{RECIPE}"
        self._pool_first_token = pool_first_token
        editable = Tokenizer.from_file(tokenizer)
        editable.padding = None
        editable.truncation = Truncation(max_length=MAX_TOKENS)
        self._tokenizer = editable.compile()
        self._count_word = lru_cache(maxsize=8_192)(self._count)

        self._session = open_session(weights)
        self._inputs = [each.name for each in self._session.get_inputs()]
        per_token = [each.name for each in self._session.get_outputs() if len(each.shape) == 3]
        if not per_token:
            raise ValueError("the model gives no vector per token")
        self._output = per_token[:1]
        self.dimension = len(self.encode_question("ready").vector)

    def embed(self, title: str, text: str) -> list[Passage]:
        """Cover the text with passages, each read with the title in front."""
        title = title[: cut(title, self._count, TITLE_TOKENS)[0][1]].strip()
        passages = []
        # One passage per call: with int8 weights, a batch changes its members' values.
        for start, end in cut(text, self._count):
            body = text[start:end]
            titled = body.lstrip("# \n").startswith(title)
            tokens = self._run(self._ids(body if titled else f"{title}\n{body}"))
            passages.append(Passage(start, end, self._pool(tokens).tobytes(), _signs(tokens).tobytes()))
        return passages

    def encode_question(self, text: str) -> Encoded:
        ids = self._ids(text)
        tokens = self._run(ids)
        return Encoded(self._pool(tokens), _signs(tokens), self._tokenizer.decode_tokens(ids))

    def knows(self, word: str) -> bool:
        """Tell whether the model has a token for the whole word, which shows that it is spelt right."""
        return self._count_word(word) == 1

    def _count(self, text: str) -> int:
        return len(self._tokenizer.encode(text, add_special_tokens=False, encode_special_tokens=True))

    def _ids(self, text: str) -> list[int]:
        return self._tokenizer.encode(text, encode_special_tokens=True).ids or [0]

    def _run(self, ids: list[int]) -> Floats:
        row = np.array([ids], np.int64)
        known = {"input_ids": row, "attention_mask": np.ones_like(row), "token_type_ids": np.zeros_like(row)}
        tokens: Floats = self._session.run(self._output, {name: known[name] for name in self._inputs})[0][0]
        return tokens

    def _pool(self, tokens: Floats) -> NDArray[np.int8]:
        pooled = tokens[0] if self._pool_first_token else tokens.sum(axis=0)
        # Only the direction counts, so each vector can use the whole range.
        scaled: Floats = pooled * (127 / (np.abs(pooled).max() or 1))
        return scaled.round().astype(np.int8)


def open_session(weights: Path) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    # Requests already run side by side, and a pool's threads would spin between them.
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    # In the releases that Keepwell installs, the fused layer normalisation is several times slower than its parts.
    unfused = ["LayerNormFusionL1", "LayerNormFusionL2"]
    return onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"], disabled_optimizers=unfused)


def _signs(tokens: Floats) -> NDArray[np.uint8]:
    return np.packbits(tokens > 0, axis=1)
