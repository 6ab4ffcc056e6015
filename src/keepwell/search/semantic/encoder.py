"""Text to vectors: one pass of the model gives a pooled vector and a vector for each token."""

import zlib
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import CompiledTokenizer, Tokenizer, Truncation

from keepwell.domain.answers import Span, worth_encoding
from keepwell.domain.history import Captured
from keepwell.domain.retrieval import Passage, titled
from keepwell.search.arrays import Floats, closest_signs
from keepwell.search.semantic.calibration import Calibration, Landmarks
from keepwell.search.semantic.passages import cut
from keepwell.search.semantic.probes import PROBES

# Raise this when the same model would store other bytes for a text: every entry is then embedded again.
RECIPE = 1
MAX_TOKENS = 256
TITLE_TOKENS = 32
FOREIGN_SHARE = 0.3
LOPSIDED = 0.3  # Where unrelated texts come this close, most of each vector is common to all, and that is taken off.


class Prefixes(NamedTuple):
    """What a model was trained to find in front of a text."""

    question: str = ""
    passage: str = ""


class Encoded(NamedTuple):
    vector: NDArray[np.int8]
    token_bits: NDArray[np.uint8]  # the signs of each token's vector, a row per token
    tokens: list[str]

    @property
    def is_foreign(self) -> bool:
        """Whether much of the text is in a script that the model can only spell out, or cannot read at all."""
        unread = sum(
            token in ("[UNK]", "<unk>") or (token.startswith("##") and not token.isascii()) for token in self.tokens
        )
        return unread > FOREIGN_SHARE * len(self.tokens)

    @property
    def is_fragmented(self) -> bool:
        """Whether the model had to piece most of the text together from parts of words, as it does gibberish."""
        pieces = sum(token.startswith("##") for token in self.tokens)
        return 2 * pieces >= len(self.tokens) - 2  # Two of the tokens are the model's own marks.


class Encoder:
    """An ONNX sentence encoder. Safe to share between threads. Without a calibration, it measures its own."""

    def __init__(
        self,
        identity: str,
        weights: Path,
        tokenizer: Path,
        *,
        pool_first_token: bool = False,
        calibration: Calibration | None = None,
        prefixes: Prefixes | None = None,
        languages: frozenset[str] | None = None,
    ) -> None:
        self._pool_first_token = pool_first_token
        self._prefixes = prefixes or Prefixes()
        self._common: Floats | None = None
        self._tokenizer = open_tokenizer(tokenizer)
        self._count_word = lru_cache(maxsize=8_192)(self._count)

        self._session = open_session(weights)
        self._inputs = [each.name for each in self._session.get_inputs()]
        per_token = [each.name for each in self._session.get_outputs() if len(each.shape) == 3]
        if not per_token:
            raise ValueError("the model gives no vector per token")
        self._output = per_token[:1]
        self.dimension = len(self.encode_question("ready").vector)
        self.calibration = calibration or self._calibrate(languages)
        prefixed = f"+{zlib.crc32(self._prefixes.passage.encode()):08x}" if self._prefixes.passage else ""
        self.name = f"{identity}{prefixed}{'' if self._common is None else '+centred'}/r{RECIPE}"

    def embed(self, title: str, text: str) -> list[Passage]:
        """Cover the text with passages, each read with the title in front."""
        title = title[: cut(title, self._count, TITLE_TOKENS)[0][1]].strip()
        spans = cut(text, self._count)
        return [Passage(start, end, *self.encode_passage(titled(title, text[start:end]))) for start, end in spans]

    def embed_record(self, said: Captured) -> list[Passage]:
        """Encode what is worth finding by meaning in an exchange or a commit. Its other words are only indexed."""
        text = said.text

        def passages_in(start: int, end: int) -> list[Span]:
            return [(start + first, start + last) for first, last in cut(text[start:end], self._count_word, overlap=0)]

        spans = worth_encoding(said, passages_in)
        return [Passage(start, end, *self.encode_passage(text[start:end])) for start, end in spans]

    def encode_passage(self, text: str) -> tuple[bytes, bytes]:
        """Return the pooled vector and the tokens' signs. With int8 weights, a batch would change their values."""
        _, tokens = self._read(self._prefixes.passage, text)
        return self._pool(tokens).tobytes(), _signs(tokens).tobytes()

    def encode_question(self, text: str) -> Encoded:
        ids, tokens = self._read(self._prefixes.question, text)
        return Encoded(self._pool(tokens), _signs(tokens), self._tokenizer.decode_tokens(ids))

    def knows(self, word: str) -> bool:
        """Tell whether the model has a token for the whole word, which shows that it is spelt right."""
        return self._count_word(word) == 1

    def _count(self, text: str) -> int:
        return len(self._tokenizer.encode(text, add_special_tokens=False, encode_special_tokens=True))

    def _read(self, prefix: str, text: str) -> tuple[list[int], Floats]:
        """Return the ids and the vectors of the text's tokens. Those of the prefix would match every other text's."""
        ids = self._tokenizer.encode(prefix + text, encode_special_tokens=True).ids or [0]
        tokens = self._run(ids)
        if prefix:
            kept = [0, *range(1 + self._count_word(prefix.strip()), len(ids))]
            ids, tokens = [ids[at] for at in kept], tokens[kept]
        return ids, tokens if self._common is None else tokens - self._common

    def _calibrate(self, languages: frozenset[str] | None) -> Calibration:
        questions = [self._read(self._prefixes.question, question)[1] for question in PROBES]
        notes = [self._read(self._prefixes.passage, note)[1] for note in PROBES.values()]
        if self._pooled_landmarks(questions, notes).unrelated > LOPSIDED:
            summaries = [tokens[0] if self._pool_first_token else tokens.mean(axis=0) for tokens in questions + notes]
            self._common = common = np.mean(summaries, axis=0)
            questions, notes = ([tokens - common for tokens in texts] for texts in (questions, notes))
        held, sizes = _signs(np.concatenate(notes)), np.array(list(map(len, notes)))
        late = np.array([closest_signs(_signs(tokens), held, sizes).mean(axis=1) for tokens in questions])
        return Calibration(self._pooled_landmarks(questions, notes), Landmarks.of(late), languages)

    def _pooled_landmarks(self, *sides: list[Floats]) -> Landmarks:
        pooled = np.array([list(map(self._pool, texts)) for texts in sides], np.float32)
        questions, notes = pooled / np.linalg.norm(pooled, axis=2, keepdims=True)
        return Landmarks.of(questions @ notes.T)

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


def open_tokenizer(file: Path) -> CompiledTokenizer:
    editable = Tokenizer.from_file(file)
    editable.padding = None
    editable.truncation = Truncation(max_length=MAX_TOKENS)
    return editable.compile()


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
